"""Which scripted call answers a request."""

import re
from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import dropwhile, takewhile

from turnspec.providers import Part, PromptPart
from turnspec.replay._fixture_call import FixtureCall
from turnspec.replay._reply import CallTool, Hold, ReceivedCall, Rejection, Reply

Call = Reply | FixtureCall | Rejection

_CHORE = re.compile(
    r"\b(generat|creat|writ|giv|suggest|produc|provid|mak|com)\w*\b[^.\n]{0,60}"
    r"\b(title|headline|summary|tags|follow-?up questions)\b"
    r"|\b(summari[sz]e|title|name) (this|the)( following| above)? (conversation|chat|thread|message)"
    r"|\btitle( generator| for\b|:)|^\W*summari[sz]e\b",
    re.IGNORECASE,
)
_CHORE_REACH = 300  # a chore is the first thing asked; a long system prompt may mention titles in passing


@dataclass(slots=True)
class Entry:
    call: Call
    holds: list[Hold] = field(default_factory=list)


class Scripts:
    def __init__(self) -> None:
        self.queues: dict[str, deque[Entry]] = {}

    def add(self, prompt: str, calls: Sequence[Call], holds: Sequence[Hold]) -> None:
        entries = [Entry(call) for call in calls]
        for hold in holds:
            entry = next((entry for entry in entries if _says(entry.call, hold.after)), None)
            if entry is None:
                raise ValueError(f"The model cannot pause after {hold.after!r}: it never says that")
            entry.holds.append(hold)
        self.queues.setdefault(prompt, deque()).extend(entries)


def best_match(asked: str, known: Collection[str]) -> str | None:
    if asked in known:
        return asked
    # A backend that folds the history into its prompt puts the newest question last.
    quoted = (prompt for prompt in known if prompt in asked)
    return max(quoted, key=lambda prompt: (asked.rfind(prompt) + len(prompt), len(prompt)), default=None)


def latest_prompts(conversation: Sequence[Part]) -> list[str]:
    """The last unbroken run of the user's texts, newest first."""
    from_latest = dropwhile(lambda part: part.kind != "prompt", reversed(conversation))
    run = takewhile(lambda part: part.kind == "prompt", from_latest)
    return [part.text for part in run if isinstance(part, PromptPart)]


def is_chore(call: ReceivedCall, asked: str, prompt: str) -> bool:
    """Whether a call that quotes a scripted prompt wants a title or a summary of it, not an answer."""
    if not call.body.get("stream"):
        return True
    if call.tool_names:
        return False
    before, _, after = asked.partition(prompt)
    return any(_CHORE.search(text[:_CHORE_REACH]) for text in (call.instructions or "", before, after))


def _says(call: Call, words: str) -> bool:
    if isinstance(call, Rejection):
        return False
    parts = (call.reply if isinstance(call, FixtureCall) else call).parts
    return not words or any(words in part.text for part in parts if not isinstance(part, CallTool))
