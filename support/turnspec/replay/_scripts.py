"""Which scripted call answers a request."""

import re
from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import dropwhile, takewhile

from turnspec.providers import Part, PromptPart
from turnspec.replay._apis import DIALECTS
from turnspec.replay._fixture_call import FixtureCall
from turnspec.replay._reply import CallTool, Hold, ReceivedCall, Rejection, Reply

Call = Reply | FixtureCall | Rejection


@dataclass(slots=True)
class Entry:
    call: Call
    holds: list[Hold] = field(default_factory=list)
    delay: Hold | None = None  # before anything is sent

    @property
    def answer(self) -> Reply | Rejection:
        return self.call.reply if isinstance(self.call, FixtureCall) else self.call

    @property
    def is_an_outage(self) -> bool:
        return isinstance(self.call, Rejection) and self.call.outage


class Scripts:
    def __init__(self) -> None:
        self.queues: dict[str, deque[Entry]] = {}
        # These two are by a prompt and a model's name. No name stands for the model that answers.
        self.delays: dict[tuple[str | None, str | None], Hold] = {}
        self._named: dict[tuple[str | None, str | None], deque[Entry]] = {}

    def add(self, prompt: str, calls: Sequence[Call], holds: Sequence[Hold], name: str | None) -> None:
        for call in calls:
            if isinstance(call, Reply) and call.dialect not in {None, *DIALECTS}:
                raise ValueError(f"There is no dialect {call.dialect!r}. There are: {', '.join(DIALECTS)}")
        entries = [Entry(call) for call in calls]
        for hold in holds:
            entry = next((each for each in entries[hold.from_call :] if _says(each.call, hold.after)), None)
            if entry is None:
                raise ValueError(f"The model cannot pause after {hold.after!r}: it never says that")
            entry.holds.append(hold)
        self.queues[prompt] = self.queues.pop(prompt, deque())  # the newest script comes last
        (self._named.setdefault((prompt, name), deque()) if name else self.queues[prompt]).extend(entries)

    def forget(self, prompt: str) -> None:
        self.queues.pop(prompt, None)
        self.delays = {key: hold for key, hold in self.delays.items() if key[0] != prompt}
        self._named = {key: queue for key, queue in self._named.items() if key[0] != prompt}

    def queue_for(self, call: ReceivedCall) -> deque[Entry] | None:
        """The script for its name comes first. A side call meets the answer's only as an outage."""
        usual = self.queues.get(call.question) if call.question is not None else None
        if usual and usual[0].is_an_outage:
            return usual
        own = (self._named.get((call.question, name)) for name in (call.name, call.role))
        return next(filter(None, own), None if call.side_call else usual)

    def take(self, call: ReceivedCall) -> Entry | None:
        """A side call's last reply serves again, since a backend may make the call at every step."""
        if not (queue := self.queue_for(call)):
            return None
        call.steered = call.side_call or queue is not self.queues.get(call.question or "")
        repeats = call.side_call and len(queue) == 1 and not isinstance(queue[0].call, Rejection)
        return queue[0] if repeats or queue[0].is_an_outage else queue.popleft()

    def delay_for(self, call: ReceivedCall) -> Hold | None:
        names = [*filter(None, (call.name, call.role)), *[None] * (not call.side_call)]
        holds = (self.delays.get((call.question, name)) for name in names)
        return next((hold for hold in holds if hold and not hold.released.is_set()), None)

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
