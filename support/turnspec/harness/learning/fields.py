"""Finds where a stranger's frames hold the words that the model is known to have said. No I/O.

Each finding is a JMESPath expression for `[frames]`: a test of the frame's kind, and then a path.
"""

import json
import os.path
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from turnspec.harness._transports.framing import FRAMINGS
from turnspec.harness.checks.searching import without_spaces
from turnspec.harness.drivers.searching import search, searchable
from turnspec.protocol import SSEFrame

_TAGS = ("type", "event", "kind", "event_type", "eventType", "op", "action", "role", "status")
_SPEAKERS = ("role", "type", "kind", "from", "sender", "author", "speaker")
_ENDING = re.compile(
    r"(?<![a-z])(done|end(ed)?|finish(ed)?|completed?|final|stop|eof|eos|last)(?![a-z])", re.IGNORECASE
)
_ERROR = re.compile("error|fail|exception", re.IGNORECASE)
_ANSWER = re.compile("answer|reply|response|content|text|message|output|token|delta", re.IGNORECASE)
_NO_ANSWER = re.compile("title|summary|query|question|suggest", re.IGNORECASE)
_DEEPEST = 8


class Place(NamedTuple):
    kind: str  # a test that the frame must pass, or nothing
    path: str

    def __str__(self) -> str:
        return f"{self.kind} && {self.path}" if self.kind else self.path


class Words(NamedTuple):
    place: Place
    pieces: int
    grows: bool  # whether each frame holds all the words so far


def find_transport(content_type: str, body: str) -> str:
    if content_type.startswith("text/event-stream") or re.match(r"\s*(:.*\s+)*(data|event|id|retry):", body):
        return "sse"
    if _is_json(body) and not re.search("ndjson|jsonl|json-seq", content_type):
        return "json"
    lines = [line for line in body.split("\n") if line.strip()]
    return "json-lines" if lines and all(map(_is_json, lines)) else "text"


def reframed(transport: str, body: str) -> list[SSEFrame]:
    return [frame for chunk in FRAMINGS[transport]([body.encode()]) for frame in chunk.frames]


def find_words(frames: Sequence[SSEFrame], sayings: Collection[str]) -> Words | None:
    """Where the frames show any of these sayings. If several places do, it is the likeliest answer."""
    found = []
    for place, values in _values_by_place(frames).items():
        pieces = [value for value in values if isinstance(value, str) and value]
        grows = len(pieces) > 2 and all(later.startswith(earlier) for earlier, later in pairwise(pieces))
        shown = without_spaces("".join(pieces[-1:] if grows else pieces))
        if any(without_spaces(saying) in shown for saying in sayings):
            found.append(Words(place, len(pieces), grows))
    return max(found, key=_likelihood, default=None)


def find_value(frames: Sequence[SSEFrame], wanted: Collection[object]) -> str | None:
    places = (
        place for place, values in _values_by_place(frames).items() if any(map(wanted.__contains__, values))
    )
    return next(map(str, places), None)


def find_ending(frames: Sequence[SSEFrame], words: Words) -> str | None:
    """The last frame that says it is the end. Most streams close instead, and that serves as well."""
    for frame in reversed(frames):
        document = searchable(frame)
        kind, data = _kind(document), document["data"]
        if kind != words.place.kind and _ENDING.search(_spaced(" ".join(_names(document)))):
            return kind
        if isinstance(data, dict):
            if flags := [
                name for name, value in data.items() if value is True and _ENDING.search(_spaced(name))
            ]:
                return f"data.{_name(flags[0])}"
        elif len(frame.data) < 30 and _ENDING.search(frame.data):
            return f"raw == {_literal(frame.data)}"
        if search(str(words.place), document):
            break
    return None


def last_message(frames: Sequence[SSEFrame], words: Words) -> str | None:
    """A test for the stream's last frame, to serve as the ending where the connection stays open."""
    document = searchable(frames[-1])
    if search(str(words.place), document):
        return str(words.place) if words.pieces == 1 else None
    if not isinstance(document["data"], dict):
        return f"raw == {_literal(frames[-1].data)}"
    return kind if (kind := _kind(document)) not in {"", words.place.kind} else None


def find_error(
    failures: Sequence[Sequence[SSEFrame]], success: Sequence[SSEFrame], text: str, said: str
) -> str | None:
    """An expression that finds an error's message, from comparing failed turns with one that succeeded.

    `text` is the expression for the answer, and `said` is all that the model said in the turns that failed.
    """
    usual = {place for place, values in _values_by_place(success).items() if any(values)}
    failed = _values_by_place([frame for frames in failures for frame in frames])
    new = [place for place, values in failed.items() if place not in usual and any(values)]
    if named := [place for place in new if _ERROR.search(str(place))]:
        return str(max(named, key=lambda place: _wordiness(place, failed[place])))
    # Whatever it is called, a sentence that comes with every failure and no success tells of the failure.
    each = [_values_by_place(frames) for frames in failures if frames]
    if always := [place for place in new if all(any(map(_is_sentence, one.get(place, ()))) for one in each)]:
        return str(max(always, key=lambda place: _wordiness(place, failed[place])))
    # Some backends show an error as if the model had said it.
    extras = []
    for frames in failures:
        shown = (search(text, searchable(frame)) for frame in frames)
        whole = "".join(piece for piece in shown if isinstance(piece, str))
        if (extra := whole.removeprefix(said).strip()) and not any(extra == frame.data for frame in success):
            extras.append(extra)
    if len(opening := os.path.commonprefix(extras).split("\n")[0][:30].strip()) < 4:  # noqa: RUF071 - not a path
        return None
    opening = re.split(r"(?<=[:\]])", opening)[0]
    kind, _, path = text.rpartition(" && ")
    return str(Place(kind, f"contains({path}, {_literal(opening)}) && {path}"))


def find_messages(stored: Any, questions: Sequence[str], answer: str) -> dict[str, str] | None:
    """The keys of `[store]`, from a conversation in which each of these questions got this answer."""
    for path, messages in _lists(stored, "data"):
        values = [dict(leaves(message)) for message in messages]
        first, second, said = (
            next(((each, place) for each in values for place in each if each[place] == words), None)
            for words in (*questions, answer)
        )
        if first and second and said:
            tags = (tag for tag in first[0] if tag.rpartition(".")[2] in _SPEAKERS)
            tag = next((tag for tag in tags if first[0][tag] == second[0].get(tag) != said[0].get(tag)), "")
            kinds = [tag and f"{tag} == {_literal(str(each.get(tag)))}" for each, _ in (first, said)]
            places = {"question": str(Place(kinds[0], first[1])), "answer": str(Place(kinds[1], said[1]))}
            is_reversed = values.index(second[0]) < values.index(first[0])
            if places["question"] != places["answer"]:
                return {"messages": f"reverse({path})" if is_reversed else path, **places}
    return None


def _lists(value: Any, path: str, depth: int = 0) -> Iterator[tuple[str, list[Any]]]:
    if isinstance(value, list):
        yield path, value
    for name, inner in value.items() if isinstance(value, dict) and depth < _DEEPEST else ():
        yield from _lists(inner, f"{path}.{_name(name)}", depth + 1)


def says_error(frames: Sequence[SSEFrame]) -> bool:
    return any(
        _ERROR.search(str(place)) and any(values) for place, values in _values_by_place(frames).items()
    )


def leaves(value: Any, path: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Each plain value in some JSON, with its JMESPath."""
    if isinstance(value, dict) and depth < _DEEPEST:
        for name, inner in value.items():
            yield from leaves(inner, f"{path}.{_name(name)}".removeprefix("."), depth + 1)
    elif isinstance(value, list) and depth < _DEEPEST:
        # A list of several may be the whole conversation, whose end is the only place that stays put.
        for index in (0, -1)[: len(value)]:
            yield from leaves(value[index], f"{path}[{index}]", depth + 1)
    elif not isinstance(value, dict | list):
        yield path or "@", value


def _values_by_place(frames: Sequence[SSEFrame]) -> dict[Place, list[Any]]:
    found = defaultdict(list)
    documents = [*map(searchable, frames)]
    has_names = any(frame.event for frame in frames)
    for document in documents:
        kind, data = _kind(document), document["data"]
        if isinstance(data, dict | list | str):
            for path, value in leaves(data, "data"):
                found[Place(kind, path)].append(value)
        else:
            found[Place(kind or "event == ''" * has_names, "raw")].append(document["raw"])
    return found


def _kind(document: dict[str, Any]) -> str:
    if document["event"] not in {"", "message"}:
        return f"event == {_literal(document['event'])}"
    return next((f"data.{tag} == {_literal(value)}" for tag, value in _tags(document["data"])), "")


def _names(document: dict[str, Any]) -> list[str]:
    return [document["event"], *(value for _, value in _tags(document["data"]))][:2]


def _tags(data: Any) -> Iterator[tuple[str, str]]:
    for tag in _TAGS if isinstance(data, dict) else ():
        if isinstance(value := data.get(tag), str) and re.fullmatch(r"[\w.:/-]{1,40}", value):
            yield tag, value


def _likelihood(words: Words) -> tuple[bool, ...]:
    place = str(words.place)
    is_named = bool(_ANSWER.search(place))
    return not _NO_ANSWER.search(place), words.pieces > 2, not words.grows, "[-1]" not in place, is_named


def _wordiness(place: Place, values: list[Any]) -> tuple[bool, int]:
    """An error's message is its longest string, unless a field says that it is the one."""
    return place.path.endswith("message"), max(
        (len(value) for value in values if isinstance(value, str)), default=0
    )


def _is_sentence(value: Any) -> bool:
    return isinstance(value, str) and " " in value.strip()


def _is_json(text: str) -> bool:
    return isinstance(searchable(SSEFrame(text))["data"], dict | list | str)


def _name(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) else json.dumps(name)


def _literal(text: str) -> str:
    return (
        f"'{text}'" if not re.search(r"['\\]", text) else "`{}`".format(json.dumps(text).replace("`", "\\`"))
    )


def _spaced(name: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])", " ", name)
