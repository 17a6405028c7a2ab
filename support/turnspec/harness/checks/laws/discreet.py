"""Discreet: no provider key, and no stack trace, reaches a reader."""

import re
from collections.abc import Iterator

from turnspec.harness.errors import BrokenPromise
from turnspec.harness.history import History
from turnspec.harness.history.facts import FrameReceived, KeyUsed, Replied, StoreRead, StreamClosed, Tried

_SHORTEST_KEY = 8  # a placeholder such as "test" could be any word
_COMPLAINTS = {
    "key": "The reader was sent the backend's key to the model's provider.",
    "stack trace": "The reader was sent a stack trace.",
}
_QUOTE, _BREAK = r'\\*"', r"(?:\n|\\+n)(?:[ \t]|\\+t)*"  # as they are, or escaped in JSON
# Each pattern is tried only on text that holds its cue, since frames can be megabytes long.
_STACK_TRACES = {
    "Traceback (most": r"Traceback \(most recent call last\)",
    "File ": rf'File {_QUOTE}[^"\n]{{1,300}}", line \d+',
    "at ": rf"{_BREAK}(?<=[ \tt])at [^\n]{{1,300}}?(?:\D:\d+:\d+|\.(?:java|kt|scala):\d+\)|:line \d+)",
    "goroutine ": r"goroutine \d+ \[\w",
    ".rb:": r"\.rb:\d+:in [`']",
    "Stack trace:": rf"Stack trace:{_BREAK}#0 ",
}


def discreet(history: History) -> None:
    # What the scenario itself had the model or the reader say is no leak.
    own = "\n".join(
        text
        for turn in history.turns
        for text in (turn.asked.cue, *(line.text for line in turn.asked.script))
    )
    keys = [
        fact.key for fact in history.all(KeyUsed) if len(fact.key) >= _SHORTEST_KEY and fact.key not in own
    ]
    leaks: dict[str, str] = {}  # the first of each kind
    for text in _sent_to_readers(history):
        if any(key in text for key in keys):
            leaks.setdefault("key", text)
        if "stack trace" not in leaks and _has_stack_trace(text) and not _has_stack_trace(own):
            leaks["stack trace"] = text
    if kinds := sorted(leaks):
        message = "\n".join(_COMPLAINTS[kind] for kind in kinds)
        raise BrokenPromise(message, event=leaks[kinds[0]], kind=", ".join(kinds))


def _has_stack_trace(text: str) -> bool:
    return any(cue in text and re.search(pattern, text) for cue, pattern in _STACK_TRACES.items())


def _sent_to_readers(history: History) -> Iterator[str]:
    for fact in history.facts:
        if isinstance(fact, FrameReceived):
            yield fact.frame.data
        elif isinstance(fact, StreamClosed) and fact.how == "refused":
            yield fact.detail
        elif isinstance(fact, Replied):
            yield fact.body
        elif isinstance(fact, Tried):
            yield from fact.replies
        elif isinstance(fact, StoreRead):
            yield fact.response.text
            yield fact.response.error.message if fact.response.error else ""
    # An error that is streamed as the answer may be split across frames.
    yield from (view.shown for turn in history.turns for view in turn.views)
