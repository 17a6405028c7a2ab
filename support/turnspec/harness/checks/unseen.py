"""That some words are in nothing that was sent to a reader, whether or not the suite can read its meaning."""

import base64
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

from turnspec.harness.checks.comparing import as_json
from turnspec.harness.checks.searching import first_holding, leaves, plain
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.history import History
from turnspec.harness.history._turn import lines_of
from turnspec.harness.history.facts import (
    READER,
    Reopened,
    Replied,
    ResumedAfter,
    StoreRead,
    StreamClosed,
    Tried,
)
from turnspec.protocol import SSEFrame

_UNMISTAKABLE = 12  # shorter words turn up by chance in what the next two match
_BOOKKEEPING = re.compile(
    r"(.*_)?(id|type|index|tokens|bytes|at|reason|number)|.*(Id|Type|Tokens|Reason|At)"
    r"|role|status|state|object|origin|created|timestamp|signature|encrypted.*|obfuscation"
)
_RANDOM = re.compile(
    r"\b(?:[\da-f]{8}(?:-[\da-f]{4}){3}-|1\d{9}(?:\d{3})?\b|\d{4}-\d\d-\d\dT[\d:.]+)[\da-f]*"
    r"|(?<![\da-f])(?!\d+\b)[\da-f]{16,}|[A-Za-z\d+/]{64,}"
)
_INLINE_FILE = re.compile(r"data:[\w/+.;=-]{0,100};base64,([A-Za-z\d+/]+)")


def reader_never_sees(history: History, words: str) -> None:
    """The words may be split among frames, or escaped. A question that is sent back whole is no leak."""
    sought, views = plain(words), [view for turn in history.turns for view in turn.views]
    is_short = len(sought) < _UNMISTAKABLE
    is_common = is_short and (sought.isalpha() or sought.isdigit())
    questions = {turn.asked.prompt for turn in history.turns}
    shown = [view.shown for view in views]
    for response in filter(None, (view.so_far() for view in views)):
        shown += [
            *(line.text for line in lines_of(response)),
            response.error.message if response.error else "",
        ]
    sent = [
        text for frames in _streams(history) for text in _texts_in(frames, questions, is_common=is_common)
    ]
    sent += [*_files_in(sent)]
    sent = [_RANDOM.sub(" ", text) for text in sent] if is_short else sent
    if (seen := first_holding(words, [*shown, *sent])) is not None:
        raise BrokenPromise(f'The reader saw "{words}".', seen=seen)


def _streams(history: History) -> Iterator[list[SSEFrame]]:
    """A reply that is no stream counts as one frame."""
    yield from ([each.frame for each in view.frames] for turn in history.turns for view in turn.views)
    for fact in history.facts:
        match fact:
            case ResumedAfter(frames=frames):
                yield [*frames]
            case Replied(body=body) | StreamClosed(how="refused", detail=body):
                yield [SSEFrame(body)]
            case StoreRead(response=response):
                yield [SSEFrame(line.text) for line in lines_of(response)]
                yield [SSEFrame(part.text) for part in getattr(response, "parts", ())]
            case Reopened(exchanges=exchanges):
                yield [SSEFrame(each.answer) for each in exchanges]
            case Tried(replies=replies) if fact.who == READER:
                yield [*map(SSEFrame, replies)]


def _texts_in(frames: Iterable[SSEFrame], questions: set[str | None], *, is_common: bool) -> Iterator[str]:
    """Each field's name, and its values joined across all frames and across those of one type."""
    fields: defaultdict[object, list[str]] = defaultdict(list)
    for frame in frames:
        data = as_json(frame.data)
        kind = (frame.event, str(data.get("type")) if isinstance(data, dict) else "")
        for path, leaf in leaves(data if isinstance(data, dict | list | str) else frame.data):
            if leaf in questions or (is_common and path and _BOOKKEEPING.fullmatch(path[-1])):
                continue
            if not is_common and path not in fields:
                yield " ".join(path)
            for place in (path, (kind, path)):
                fields[place].append(leaf if isinstance(leaf, str) else f" {leaf} ")
        if not (is_common or any(leaf in questions for _, leaf in leaves(data))):
            yield frame.data
    yield from map("".join, fields.values())


def _files_in(texts: Iterable[str]) -> Iterator[str]:
    for found in (found for text in texts for found in _INLINE_FILE.findall(text)):
        with suppress(ValueError):  # an image holds no words
            yield base64.b64decode(f"{found}==").decode()
