"""Lays a scenario's moments out in lanes, and lists the stops that the scrubber moves through."""

from dataclasses import dataclass, field
from typing import Any, get_args

from turnspec.harness._record import Lane, Moment
from turnspec.report._results import Excerpt, Gap, Turn
from turnspec.report._text import printable

_CLOSED_BY = {"hold": "release", "drop": "resume"}


@dataclass
class Mark:
    at_ms: float
    lane: str
    kind: str
    label: str
    turn: int | None = None  # set for text that reached the reader
    stop: int = 0
    length: int = 0  # how many stops a hold or a drop lasted


@dataclass
class Timeline:
    """Stops are evenly spaced: on a true scale, one long wait would crush all else into a corner."""

    marks: list[Mark]
    cut: int
    lanes: dict[str, list[Mark]] = field(default_factory=dict)

    @property
    def moments(self) -> list[Mark]:
        return [mark for mark in self.marks if mark.kind not in {"text", "message", "reasoning"}]

    @property
    def stops(self) -> list[list[Any]]:
        """For the page's script: time, label, and for streamed text its turn and kind."""
        return [
            [round(mark.at_ms, 3), printable(mark.label)]
            + ([] if mark.turn is None else [mark.turn, mark.kind])
            for mark in self.marks
        ]


def timeline_of(evidence: Excerpt) -> Timeline:
    marks = [
        Mark(moment.at_ms, moment.lane, moment.kind, moment.label)
        for moment in evidence.timeline
        if isinstance(moment, Moment)
    ]
    turns = [turn for turn in evidence.turns if isinstance(turn, Turn)]
    for number, turn in enumerate(turns):
        marks += [Mark(piece.at_ms, "reader", piece.kind, piece.text, number) for piece in turn.text]
    marks.sort(key=lambda mark: (mark.at_ms, mark.turn is None))
    timeline = Timeline(marks, cut=sum(gap.cut for gap in evidence.timeline if isinstance(gap, Gap)))
    for stop, mark in enumerate(marks):
        mark.stop = stop
        if closer := _CLOSED_BY.get(mark.kind):
            later = enumerate(marks[stop:])
            mark.length = next((n for n, each in later if (each.lane, each.kind) == (mark.lane, closer)), 0)
    for lane in get_args(Lane):
        if in_lane := [mark for mark in marks if mark.lane == lane]:
            timeline.lanes[lane] = in_lane
    return timeline
