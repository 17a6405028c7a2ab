"""Cuts each scenario's evidence down to its share of the report."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from math import ceil
from typing import Any, TypeVar

from turnspec.harness.backends.logs import around_errors
from turnspec.harness.outcome import Evidence, Failure, Moment, Outcome, SeenFrame, SeenText, TurnRecord
from turnspec.report._requests import RequestWriter
from turnspec.report.diagnoses import FOR_DIAGNOSIS
from turnspec.report.results import Excerpt, Gap, Item, LogLine, TurnExcerpt
from turnspec.report.text import Censor, count_of, cut_mark

Whole = TypeVar("Whole")
Cut = TypeVar("Cut")

_TEXT_FIELDS = ("content", "arguments", "output", "message", "reason", "media_type")
_USAGE_FIELDS = ("prompt_tokens", "completion_tokens", "total_tokens")
_DEEPEST = 12
# Bytes of evidence. With markup around it, ten scenarios stay under 1 MB and the whole suite under 5 MB.
_ROOM_IN_ALL = 2_000_000
_ROOM_FOR_ONE = 50_000
_SHARES_OF_A_FAILURE = 8


@dataclass(frozen=True)
class _Limits:
    characters: int
    turns: int
    items: int
    pieces: int
    moments: int
    frames: int
    frame_characters: int
    calls: int
    entries: int  # of one list or object in what the model was sent


# The raw material goes first, so that the conversation and the timeline stay whole for longest.
_ROOMY_TO_TIGHT = (
    _Limits(4000, 8, 24, 60, 60, 60, 1200, 8, 24),
    _Limits(1200, 6, 16, 30, 40, 16, 600, 4, 12),
    _Limits(800, 4, 12, 20, 30, 6, 450, 2, 10),
    _Limits(400, 3, 8, 12, 20, 3, 300, 2, 8),
    _Limits(160, 2, 4, 6, 12, 2, 160, 1, 4),
)


def excerpts_of(outcomes: list[Outcome], censor: Censor) -> list[Excerpt]:
    """Cuts each outcome's evidence to its share of the report. Small ones leave more room for large ones."""
    roomy, *tighter = (_Cutter(censor, limits) for limits in _ROOMY_TO_TIGHT)
    excerpts = [roomy.evidence(outcome.whole_evidence()) for outcome in outcomes]
    sizes = list(map(_size, excerpts))
    shares = [_SHARES_OF_A_FAILURE if outcome.failure else 1 for outcome in outcomes]
    room, shares_left = _ROOM_IN_ALL, sum(shares)
    for index in sorted(range(len(outcomes)), key=lambda index: sizes[index] / shares[index]):
        allowance = min(_ROOM_FOR_ONE, room * shares[index] // shares_left)
        evidence = outcomes[index].whole_evidence() if sizes[index] > allowance else Evidence()
        for cutter in tighter:
            if sizes[index] > allowance:
                excerpts[index] = cutter.evidence(evidence)
                sizes[index] = _size(excerpts[index])
        room -= sizes[index]
        shares_left -= shares[index]
    return excerpts


def _size(excerpt: Excerpt) -> int:
    """In bytes of JSON, and of what escaping adds in a page."""
    text = excerpt.model_dump_json().encode()
    return len(text) + 4 * sum(map(text.count, b"<>&"))


def failure_excerpt(failure: Failure, censor: Censor) -> Failure:
    if failure.expected is not None and failure.seen is not None:
        expected, seen = censor.compared(failure.expected, failure.seen)
        compared = {"expected": expected, "seen": seen}
    else:
        sides = {"expected": failure.expected, "seen": failure.seen}
        compared = {side: censor.excerpt(text) for side, text in sides.items() if text is not None}
    return Failure(
        message=censor.excerpt(failure.message),
        cause=failure.cause,
        kind=failure.kind,
        fault=failure.fault if failure.fault in FOR_DIAGNOSIS else censor.excerpt(failure.fault, 300),
        like=failure.like if failure.like in FOR_DIAGNOSIS else censor.excerpt(failure.like, 300),
        replays=failure.replays,
        repeats=failure.repeats,
        seen_in=list(map(censor.hide, failure.seen_in)),
        request=[
            part.model_copy(update={"text": censor.excerpt(part.text, 300)}) for part in failure.request
        ],
        event=censor.optional(failure.event, 1500),
        traceback=censor.optional(failure.traceback),
        **compared,
    )


def log_errors(log: str, censor: Censor) -> list[LogLine | Gap]:
    return [
        Gap(cut=entry)
        if isinstance(entry, int)
        else LogLine(text=censor.excerpt(entry[0], 240), error=entry[1])
        for entry in around_errors(log)
    ]


def _ends(entries: Sequence[Whole], limit: int, cut: Callable[[Whole], Cut]) -> list[Cut | Gap]:
    if len(entries) <= limit:
        return [cut(entry) for entry in entries]
    tail = ceil(limit / 2)
    return [*map(cut, entries[: limit - tail]), Gap(cut=len(entries) - limit), *map(cut, entries[-tail:])]


@dataclass(frozen=True)
class _Cutter:
    censor: Censor
    limits: _Limits

    def evidence(self, evidence: Evidence) -> Excerpt:
        try:
            return self._evidence(evidence)
        except (AttributeError, LookupError, TypeError, ValueError) as error:  # the report matters more
            return Excerpt(log=self.censor.excerpt(f"turnspec could not show this evidence: {error!r}"))

    def _evidence(self, evidence: Evidence) -> Excerpt:
        return Excerpt(
            turns=_ends([*enumerate(evidence.turns)], self.limits.turns, lambda each: self._turn(*each)),
            timeline=self._timeline(evidence.timeline),
            model_calls=_ends(
                evidence.model_calls,
                self.limits.calls,
                lambda call: call.model_copy(
                    update={"body": self._json(call.body), "outcome": self._text(call.outcome)}
                ),
            ),
            requests=_ends(
                evidence.requests, self.limits.items, RequestWriter(self.censor, self.limits.characters).shown
            ),
            measures=evidence.measures,
            log=self.censor.excerpt(evidence.log, 2 * self.limits.characters),
            log_errors=log_errors(evidence.log, self.censor),
        )

    def _text(self, value: object) -> str:
        return self.censor.excerpt(str(value), self.limits.characters)

    def _optional(self, value: object) -> str | None:
        return None if value is None else self._text(value)

    def _turn(self, number: int, turn: TurnRecord) -> TurnExcerpt:
        response = turn.response or {}
        error, usage = response.get("error"), response.get("usage") or {}
        # Older servers echo the prompt as an item.
        items = [item for item in response.get("output_items") or [] if item.get("origin") != "user"]
        names = {str(item["call_id"]): item["name"] for item in items if "call_id" in item and "name" in item}
        return TurnExcerpt(
            number=number,
            conversation=turn.conversation,
            asked_at_ms=turn.asked_at_ms,
            ended_at_ms=turn.ended_at_ms,
            prompt=self._optional(turn.prompt),
            status=self._optional(response.get("status")),
            model=self._optional(response.get("model_id")),
            finish_reason=self._optional(response.get("finish_reason")),
            error=self._text(f"{error.get('message')} ({error.get('code')})") if error else None,
            usage={name: usage[name] for name in _USAGE_FIELDS if name in usage},
            items=_ends(items, self.limits.items, lambda item: self._item(item, names, turn)),
            text=self._pieces(turn.text),
            frames=self._frames(turn),
        )

    def _frames(self, turn: TurnRecord) -> list[SeenFrame | Gap]:
        """A secret that was streamed as the answer is in no one frame whole, so then none is shown."""
        streamed = "".join([piece.text for piece in turn.text])
        starts = (0, max(len(streamed) - self.limits.characters, 0))
        if any(self.censor.finds_secret_in(streamed[start:], self.limits.characters) for start in starts):
            return [Gap(cut=len(turn.frames))]
        return _ends(
            turn.frames,
            self.limits.frames,
            lambda frame: frame.model_copy(
                update={
                    "id": self.censor.excerpt(frame.id, 60),
                    "data": self.censor.excerpt(frame.data, self.limits.frame_characters),
                }
            ),
        )

    def _item(self, item: dict[str, Any], names: dict[str, str], turn: TurnRecord) -> Item:
        return Item(
            type=self._text(item.get("type")),
            name=self._optional(item.get("name") or names.get(str(item.get("call_id")))),
            text=self._text(next((item[field] for field in _TEXT_FIELDS if item.get(field)), "")),
            success=success if isinstance(success := item.get("success"), bool) else None,
            at_ms=turn.item_times.get(item.get("id", "")),
        )

    def _pieces(self, pieces: list[SeenText]) -> list[SeenText]:
        """The start of what streamed, with neighbouring deltas merged if there are many."""
        runs = [list(run) for _, run in groupby(pieces, key=lambda piece: piece.kind)]
        shown = runs[: self.limits.items]
        kept = [piece for run in shown for piece in self._run(run, ceil(self.limits.pieces / len(shown)))]
        if rest := sum(len(piece.text) for run in runs[len(shown) :] for piece in run):
            kept.append(pieces[-1].model_copy(update={"text": cut_mark(rest)}))
        return kept

    def _run(self, run: list[SeenText], most: int) -> list[SeenText]:
        whole = "".join([piece.text for piece in run])
        if self.censor.finds_secret_in(whole, self.limits.characters):  # it may lie across two deltas
            return [run[-1].model_copy(update={"text": self._text(whole)})]
        ends, length = [], 0
        for piece in run:
            length += len(piece.text)
            ends.append((piece, min(length, self.limits.characters)))
            if length >= self.limits.characters:
                break
        kept, start = [], 0
        for piece, end in ends[:: -ceil(len(ends) / most)][::-1]:
            kept.append(piece.model_copy(update={"text": self.censor.hide(whole[start:end])}))
            start = end
        if start < len(whole):
            kept.append(run[-1].model_copy(update={"text": cut_mark(len(whole) - start)}))
        return kept

    def _timeline(self, timeline: list[Moment]) -> list[Moment | Gap]:
        """Routine moments are cut first, so that a fault in the middle of a long run survives."""
        moments = sorted(timeline, key=lambda moment: moment.at_ms)
        by_worth = sorted(
            range(len(moments)),
            key=lambda index: (
                {"text": 3, "note": 2, "ending": 1}.get(moments[index].kind, 0),
                min(index, len(moments) - 1 - index),
            ),
        )
        kept = set(by_worth[: self.limits.moments])
        entries: list[Moment | Gap] = [
            moments[index].model_copy(update={"label": self.censor.excerpt(moments[index].label, 120)})
            for index in sorted(kept)
        ]
        return entries + ([Gap(cut=len(moments) - len(kept))] if len(moments) > len(kept) else [])

    def _json(self, value: Any, depth: int = 0) -> Any:
        if value is None or isinstance(value, int | float):
            return value
        if depth == _DEEPEST or not isinstance(value, dict | list):
            return self._text(value)
        if isinstance(value, list):
            entries = _ends(value, self.limits.entries, lambda entry: self._json(entry, depth + 1))
            return [_values_cut(entry.cut) if isinstance(entry, Gap) else entry for entry in entries]
        most = self.limits.entries * 2
        fields = {self._text(key): self._json(entry, depth + 1) for key, entry in islice(value.items(), most)}
        return fields | ({"…": _values_cut(len(value) - most)} if len(value) > most else {})


def _values_cut(number: int) -> str:
    return f"[… {count_of(number, 'value')} cut …]"
