"""Ids for a model's calls. A decision or an output names its call by id alone, so no id is shown twice.

Some Chat Completions servers number each reply's calls from `call_0`, or give them all one id.
"""

import re
import secrets
import string
from collections.abc import Iterable

from turnspec.providers.transcript import CallPart, Turn

_RANDOM_PART = re.compile(r"(?=[A-Za-z]{0,40}\d)[A-Za-z0-9]{12}")
_ALPHABET, _LENGTH = string.ascii_letters + string.digits, 9  # the only form that Mistral takes back


class CallIds:
    def __init__(self, provider_id: str, history: Iterable[Turn], retired: Iterable[str]) -> None:
        parts = (part for turn in history for part in turn.parts)
        self._used = {part.call_id for part in parts if isinstance(part, CallPart)} | set(retired)
        self._may_count = provider_id == "openai-chat"

    def assign(self, given: str, *, needs_approval: bool) -> str:
        """The model's own id, unless the reader may have seen it on another call."""
        # A counted id may also be in a turn that was cut from the history, replaced or deleted.
        counted = needs_approval and self._may_count and not _RANDOM_PART.search(given)
        if counted or given in self._used:
            given = "".join(secrets.choice(_ALPHABET) for _ in range(_LENGTH))
        self._used.add(given)
        return given
