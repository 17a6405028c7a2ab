"""Keeps Ctrl-C from landing between starting a process and noting it down, when nothing would stop it."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """A KeyboardInterrupt waits for the end of the block.

    A signal mask would not do: another thread would take the signal, and new processes would inherit it.
    """
    can_be_interrupted = threading.current_thread() is threading.main_thread()
    numbers = _ENDING_SIGNALS if can_be_interrupted else ()
    held = [number for number in numbers if signal.getsignal(number) is signal.default_int_handler]
    arrived: list[int] = []
    try:
        for number in held:
            signal.signal(number, lambda received, _: arrived.append(received))
        yield
    finally:
        for number in held:
            signal.signal(number, signal.default_int_handler)
        if arrived:
            raise KeyboardInterrupt
