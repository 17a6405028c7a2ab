"""Lays a scenario's moments out in lanes, and lists the stops that the replay moves through."""

from dataclasses import dataclass
from itertools import groupby
from typing import get_args

from turnspec.harness.outcome import Lane, Moment
from turnspec.report.results import Excerpt, Gap, TurnExcerpt
from turnspec.report.text import printable

_CLOSED_BY = {"hold": "release", "drop": "resume"}
# A label that begins with one of these is a sentence already. Any other has its lane for a subject.
_SUBJECTS = ("the ", "a ", "an ", "every ", "someone ", "its ")
_MEANINGS = {
    "note": "something happens",
    "text": "words",
    "tool": "a tool",
    "hold": "a pause",
    "release": "carries on",
    "drop": "the connection drops",
    "resume": "comes back",
    "stop": "stop is pressed",
    "fault": "a fault",
    "ending": "an ending",
}


@dataclass
class Mark:
    at_ms: float
    lane: str
    kind: str
    caption: str
    turn: int | None = None
    stop: int = 0
    length: int = 0  # how many stops a hold or a drop lasted
    received: tuple[str, str] | None = None  # for a piece of text: the caption's opening, and the words


@dataclass
class Timeline:
    """Stops are evenly spaced: on a true scale, one long wait would crush all else into a corner."""

    marks: list[Mark]
    cut: int

    @property
    def lanes(self) -> dict[str, list[Mark]]:
        lanes = {lane: [mark for mark in self.marks if mark.lane == lane] for lane in get_args(Lane)}
        return {lane: marks for lane, marks in lanes.items() if marks}

    @property
    def key(self) -> dict[str, str]:
        kinds = {mark.kind for mark in self.marks}
        return {kind: meaning for kind, meaning in _MEANINGS.items() if kind in kinds}

    @property
    def moments(self) -> list[Mark]:
        """The marks as a list to read: pieces of text that follow one another make one entry."""
        moments = []
        for _, run in groupby(
            self.marks, lambda mark: (mark.turn, mark.received[0]) if mark.received else id(mark)
        ):
            first, *more = run
            pieces = [mark.received for mark in (first, *more) if mark.received]
            caption = _quoting(pieces[0][0], "".join(words for _, words in pieces)) if more else first.caption
            moments.append(Mark(first.at_ms, first.lane, first.kind, caption, stop=first.stop))
        return moments

    @property
    def stops(self) -> list[tuple[float, str]]:
        """The slider has one line for a caption."""
        return [(round(mark.at_ms, 3), printable(mark.caption[:200])) for mark in self.marks]


def reader_of(conversation: int) -> str:
    return {0: "the reader", 1: "someone else"}.get(conversation, f"person {conversation + 1}")


def timeline_of(evidence: Excerpt) -> Timeline:
    turns = [turn for turn in evidence.turns if isinstance(turn, TurnExcerpt)]
    readers = {turn.number: reader_of(turn.conversation) for turn in turns}
    pieces = [
        _piece(piece.at_ms, turn, piece.kind, piece.text)
        for turn in turns
        for piece in turn.text
        if piece.text
    ]
    marks = [
        Mark(each.at_ms, each.lane, each.kind, _caption(each, readers), each.turn)
        for each in evidence.timeline
        # What the reader received is drawn from its turn, and must not be listed a second time.
        if isinstance(each, Moment) and not (pieces and (each.lane, each.kind) == ("reader", "text"))
    ]
    marks = sorted(pieces + marks, key=lambda mark: mark.at_ms)
    for stop, mark in enumerate(marks):
        mark.stop = stop
        if closer := _CLOSED_BY.get(mark.kind):
            closing = (mark.lane, closer, mark.turn)
            later = enumerate(marks[stop:])
            mark.length = next((n for n, each in later if (each.lane, each.kind, each.turn) == closing), 0)
    return Timeline(marks, cut=sum(gap.cut for gap in evidence.timeline if isinstance(gap, Gap)))


def _piece(at_ms: float, turn: TurnExcerpt, kind: str, words: str) -> Mark:
    opening = f"{reader_of(turn.conversation).capitalize()} receives" + " the thought" * (kind == "reasoning")
    return Mark(at_ms, "reader", "text", _quoting(opening, words), turn.number, received=(opening, words))


def _quoting(opening: str, words: str) -> str:
    return f"{opening} “{words.strip() or words}”"


def _caption(moment: Moment, readers: dict[int | None, str]) -> str:
    label = moment.label
    if (moment.lane, moment.kind) == ("model", "text"):
        return _quoting("The model writes", label)
    if label[:1].islower() and not label.startswith(_SUBJECTS):
        known = readers.get(moment.turn) if moment.lane == "reader" and moment.turn is not None else None
        label = f"{known or f'the {moment.lane}'} {label}"
    return label[:1].upper() + label[1:]
