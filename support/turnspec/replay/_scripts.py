"""Which scripted call answers a request."""

import re
from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import dropwhile, takewhile

from turnspec.providers import Part, PromptPart
from turnspec.replay._apis import DIALECTS
from turnspec.replay._fixture_call import FixtureCall
from turnspec.replay._reply import CallTool, Hold, Rejection, Reply

Call = Reply | FixtureCall | Rejection


@dataclass(slots=True)
class Entry:
    call: Call
    holds: list[Hold] = field(default_factory=list)


class Scripts:
    def __init__(self) -> None:
        self.queues: dict[str, deque[Entry]] = {}

    def add(self, prompt: str, calls: Sequence[Call], holds: Sequence[Hold]) -> None:
        for call in calls:
            if isinstance(call, Reply) and call.dialect not in {None, *DIALECTS}:
                raise ValueError(f"There is no dialect {call.dialect!r}. There are: {', '.join(DIALECTS)}")
        entries = [Entry(call) for call in calls]
        for hold in holds:
            entry = next((entry for entry in entries if _says(entry.call, hold.after)), None)
            if entry is None:
                raise ValueError(f"The model cannot pause after {hold.after!r}: it never says that")
            entry.holds.append(hold)
        self.queues[prompt] = self.queues.pop(prompt, deque())  # the newest script comes last
        self.queues[prompt].extend(entries)

    def newest_in(self, text: str) -> str | None:
        """The prompt that was scripted last, of those that the text quotes."""
        quoted = [prompt for prompt in reversed(self.queues) if prompt in text]
        for prompt in quoted:
            longer = (other for other in quoted if prompt in other and other != prompt)
            if text.count(prompt) > sum(text.count(other) for other in longer):
                return prompt
        return None


def best_match(asked: str, known: Collection[str]) -> str | None:
    if asked in known:
        return asked
    # A backend that folds the history into its prompt puts the newest question last.
    quoted = (prompt for prompt in known if prompt in asked)
    return max(quoted, key=lambda prompt: (asked.rfind(prompt) + len(prompt), len(prompt)), default=None)


def is_masked(prompt: str, text: str) -> bool:
    """Whether the text is the prompt with its numbers and addresses masked, as a card number might be."""
    words = prompt.split()
    kept = [word for word in words if not re.search(r"[\d@]", word)]
    rest = iter(re.findall(r"\w+", text))
    return 0 < len(kept) < len(words) and all(each in rest for each in re.findall(r"\w+", " ".join(kept)))


def latest_prompts(conversation: Sequence[Part]) -> list[str]:
    """The last unbroken run of the user's texts, newest first."""
    from_latest = dropwhile(lambda part: part.kind != "prompt", reversed(conversation))
    run = takewhile(lambda part: part.kind in {"prompt", "image"}, from_latest)
    return [part.text for part in run if isinstance(part, PromptPart)]


def _says(call: Call, words: str) -> bool:
    if isinstance(call, Rejection):
        return False
    parts = (call.reply if isinstance(call, FixtureCall) else call).parts
    return not words or any(words in part.text for part in parts if not isinstance(part, CallTool))
