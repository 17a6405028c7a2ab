"""Waiting for a condition in another process, which has no way to wake us."""

import threading
import time
from collections.abc import Callable
from typing import TypeVar

_Found = TypeVar("_Found")
_FIRST_PAUSE_SECONDS = 0.001


def until(look: Callable[[], _Found], seconds: float, longest_pause: float = 0.02) -> _Found:
    """The first true result of `look()`, or its last false one once the deadline has passed."""
    deadline, pause = time.monotonic() + seconds, _FIRST_PAUSE_SECONDS
    while not (found := look()) and time.monotonic() < deadline:
        threading.Event().wait(pause)
        pause = min(2 * pause, longest_pause)
    return found
