"""Cuts each scenario's evidence down to its share of the report."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import accumulate, groupby, islice
from math import ceil
from typing import Any, TypeVar

from turnspec.harness.backends.logs import around_errors
from turnspec.harness.outcome import Failure, ModelCall, Moment, Outcome, SeenFrame, SeenText, TurnRecord
from turnspec.report._requests import RequestWriter
from turnspec.report.diagnoses import FOR_DIAGNOSIS
from turnspec.report.results import Excerpt, Gap, Item, LogLine, Scenario, TurnExcerpt
from turnspec.report.text import CUT_MARK, Censor, count_of, cut_mark

Whole = TypeVar("Whole")
Cut = TypeVar("Cut")

_TEXT_FIELDS = ("content", "arguments", "output", "message", "reason", "media_type")
_USAGE_FIELDS = ("prompt_tokens", "completion_tokens", "total_tokens")
_DEEPEST = 12
# Characters of conversation for each share. As much again goes to frames and to what the model was sent.
_ROOM_IN_ALL, _LEAST_ROOM, _MOST_ROOM = 6_000_000, 12_000, 60_000
_SHARES_OF_A_FAILURE = 8
# These three stay within what `engine.compacting` has kept.
_LONGEST_TEXT, _MOST_ROOM_FOR_FRAMES, _MOST_ENTRIES = 12_000, 24_000, 200
_COST_OF_AN_ENTRY = 60  # beyond its text
_MOST_RUNS, _MOST_PIECES = 48, 120  # of one turn's streamed text
_MOST_SCREENSHOTS, _ROOM_FOR_SCREENSHOTS = 100, 3_000_000
_HAPPY_PATH = "happy_path.feature"
_ROUTINE = {"text": 3, "note": 2, "ending": 1}


def excerpts_of(outcomes: list[Outcome], censor: Censor) -> list[Excerpt]:
    """Cuts each outcome's evidence to its share of the report. A short scenario's always fits."""
    shares = [_SHARES_OF_A_FAILURE if each.failure else int(bool(each.steps)) for each in outcomes]
    room = min(max(_ROOM_IN_ALL // (sum(shares) or 1), _LEAST_ROOM), _MOST_ROOM)
    excerpts = []
    for outcome, share in zip(outcomes, shares, strict=True):
        try:
            excerpts.append(_Cutter(censor, room * (share or 1)).excerpt(outcome))
        except (AttributeError, LookupError, TypeError, ValueError) as error:  # the report matters more
            excerpts.append(Excerpt(log=censor.excerpt(f"turnspec could not show this evidence: {error!r}")))
    return excerpts


def thin_out_screenshots(scenarios: list[Scenario]) -> None:
    """Failures come first, then the happy path, then one scenario for each promise that was kept."""
    count, characters, pictured = 0, 0, set()
    for scenario in sorted(scenarios, key=lambda each: not each.failure):
        evidence, promise = scenario.evidence, (scenario.feature, scenario.rule)
        is_wanted = scenario.failure or promise not in pictured or _HAPPY_PATH in scenario.location
        more, longer = count + len(evidence.screenshots), characters + sum(map(len, evidence.screenshots))
        if not is_wanted or more > _MOST_SCREENSHOTS or longer > _ROOM_FOR_SCREENSHOTS:
            evidence.screenshots = []
        elif evidence.screenshots:
            count, characters = more, longer
            pictured.add(promise)


def failure_excerpt(failure: Failure, censor: Censor) -> Failure:
    if failure.expected is not None and failure.seen is not None:
        expected, seen = censor.compared(failure.expected, failure.seen)
        compared = {"expected": expected, "seen": seen}
    else:
        sides = {"expected": failure.expected, "seen": failure.seen}
        compared = {side: censor.excerpt(text) for side, text in sides.items() if text is not None}
    faults = {"fault": failure.fault, "like": failure.like}
    texts = {name: censor.excerpt(text, 300) for name, text in faults.items() if text not in FOR_DIAGNOSIS}
    request = [part.model_copy(update={"text": censor.excerpt(part.text, 300)}) for part in failure.request]
    return Failure(
        **failure.model_dump(include={"cause", "kind", "replays", "repeats", *faults}) | texts | compared,
        message=censor.excerpt(failure.message),
        seen_in=list(map(censor.hide, failure.seen_in)),
        request=request,
        event=censor.optional(failure.event, 1500),
        traceback=censor.optional(failure.traceback),
    )


def log_errors(log: str, censor: Censor) -> list[LogLine | Gap]:
    return [
        Gap(cut=entry)
        if isinstance(entry, int)
        else LogLine(text=censor.excerpt(entry[0], 240), error=entry[1])
        for entry in around_errors(log)
    ]


class _Cutter:
    """Goes through one scenario's evidence once, and counts what it has kept."""

    def __init__(self, censor: Censor, room: int) -> None:
        self._censor, self._room, self._kept = censor, room, 0
        self._characters = min(room // 6, _LONGEST_TEXT)
        self._tools: dict[object, object] = {}  # names by call id. A result may come a turn after its call

    def excerpt(self, outcome: Outcome) -> Excerpt:
        evidence = outcome.whole_evidence()
        for item in (item for turn in evidence.turns for item in _items_of(turn) if "name" in item):
            self._tools[item.get("call_id")] = item["name"]
        turns = self._ends([*enumerate(evidence.turns)], self._room, lambda each: self._turn(*each))
        shown = [turn for turn in turns if isinstance(turn, TurnExcerpt)]
        for turn in shown:
            turn.frames = self._frames(
                evidence.turns[turn.number or 0], min(self._room // len(shown), _MOST_ROOM_FOR_FRAMES)
            )
        harmless = [
            each.webp
            for each in evidence.screenshots
            if not self._censor.finds_secret_in(each.words, len(each.words))
        ]
        return Excerpt(
            screenshots=harmless,
            screenshots_withheld=len(evidence.screenshots) - len(harmless),
            turns=turns,
            timeline=self._timeline(evidence.timeline),
            model_calls=self._ends(evidence.model_calls, self._room, self._call),
            requests=self._ends(evidence.requests, 24 * _COST_OF_AN_ENTRY, RequestWriter(self._censor).shown),
            measures=evidence.measures,
            log=self._censor.excerpt(evidence.log, 4 * self._characters),
            log_errors=log_errors(evidence.log, self._censor),
            in_full=self._in_full(outcome.failure) if outcome.failure else {},
        )

    def _ends(self, entries: Sequence[Whole], room: int, cut: Callable[[Whole], Cut]) -> list[Cut | Gap]:
        """The first and the last, and as many next to them as there is room for."""
        head: list[Cut] = []
        tail: list[Cut] = []
        full = self._kept + room
        for _ in range(min(len(entries), _MOST_ENTRIES)):
            if head and self._kept >= full:
                break
            self._kept += _COST_OF_AN_ENTRY
            if len(tail) > len(head):
                head.append(cut(entries[len(head)]))
            else:
                tail.append(cut(entries[-1 - len(tail)]))
        left = len(entries) - len(head) - len(tail)
        return [*head, *([Gap(cut=left)] if left else []), *reversed(tail)]

    def _text(self, value: object) -> str:
        text = self._censor.excerpt(str(value), self._characters)
        self._kept += len(text)
        return text

    def _optional(self, value: object) -> str | None:
        return None if value is None else self._text(value)

    def _in_full(self, failure: Failure) -> dict[str, str]:
        whole, short = _texts_of(failure), _texts_of(failure_excerpt(failure, self._censor))
        texts = {label: self._text(text) for label, text in whole.items() if CUT_MARK.search(short[label])}
        return {label: text for label, text in texts.items() if text != short[label]}

    def _call(self, call: ModelCall) -> ModelCall:
        return call.model_copy(update={"body": self._json(call.body), "outcome": self._text(call.outcome)})

    def _turn(self, number: int, turn: TurnRecord) -> TurnExcerpt:
        response = turn.response or {}
        error, usage = response.get("error"), response.get("usage") or {}
        return TurnExcerpt(
            number=number,
            conversation=turn.conversation,
            asked_at_ms=turn.asked_at_ms,
            ended_at_ms=turn.ended_at_ms,
            prompt=self._optional(turn.prompt),
            deeds=list(map(self._text, turn.deeds)),
            status=self._optional(response.get("status")),
            model=self._optional(response.get("model_id")),
            finish_reason=self._optional(response.get("finish_reason")),
            error=self._text(f"{error.get('message')} ({error.get('code')})") if error else None,
            usage={name: usage[name] for name in _USAGE_FIELDS if name in usage},
            items=self._ends(_items_of(turn), self._room // 2, lambda item: self._item(item, turn)),
            text=self._pieces(turn.text),
        )

    def _frames(self, turn: TurnRecord, room: int) -> list[SeenFrame | Gap]:
        """A secret that was streamed as the answer is in no one frame whole, so then none is shown."""
        streamed = "".join([piece.text for piece in turn.text])
        ends = (streamed[:room], streamed[-room:])  # no frame that is shown has words from further in
        if any(self._censor.finds_secret_in(end, room) for end in ends):
            return [Gap(cut=len(turn.frames))]
        return self._ends(turn.frames, room, self._frame)

    def _frame(self, frame: SeenFrame) -> SeenFrame:
        texts = {"id": self._censor.excerpt(frame.id, 60), "data": self._text(frame.data)}
        return frame if [*texts.values()] == [frame.id, frame.data] else frame.model_copy(update=texts)

    def _item(self, item: dict[str, Any], turn: TurnRecord) -> Item:
        return Item(
            type=self._text(item.get("type")),
            name=self._optional(item.get("name") or self._tools.get(item.get("call_id", ""))),
            text=self._text(next((item[field] for field in _TEXT_FIELDS if item.get(field)), "")),
            success=success if isinstance(success := item.get("success"), bool) else None,
            at_ms=turn.item_times.get(item.get("id", "")),
        )

    def _pieces(self, pieces: list[SeenText]) -> list[SeenText]:
        """The start of what streamed, with neighbouring deltas merged if there are many."""
        runs = [list(run) for _, run in groupby(pieces, key=lambda piece: piece.kind)]
        shown = runs[:_MOST_RUNS]
        kept = [piece for run in shown for piece in self._run(run, ceil(_MOST_PIECES / len(shown)))]
        if rest := sum(len(piece.text) for run in runs[len(shown) :] for piece in run):
            kept.append(pieces[-1].model_copy(update={"text": cut_mark(rest)}))
        self._kept += sum(len(piece.text) + _COST_OF_AN_ENTRY for piece in kept)
        return kept

    def _run(self, run: list[SeenText], most: int) -> list[SeenText]:
        whole = "".join([piece.text for piece in run])
        if self._censor.finds_secret_in(whole, self._characters):  # it may lie across two deltas
            return [run[-1].model_copy(update={"text": self._text(whole)})]
        ends = [*accumulate(len(piece.text) for piece in run)]
        kept, start = [], 0
        last = min(bisect_left(ends, self._characters), len(run) - 1)
        for index in range(last, -1, -ceil((last + 1) / most))[::-1]:
            piece, text = run[index], self._censor.hide(whole[start : min(ends[index], self._characters)])
            kept.append(piece if text == piece.text else piece.model_copy(update={"text": text}))
            start = min(ends[index], self._characters)
        if start < len(whole):
            kept.append(run[-1].model_copy(update={"text": cut_mark(len(whole) - start)}))
        return kept

    def _timeline(self, timeline: list[Moment]) -> list[Moment | Gap]:
        """Routine moments are cut first, so that a fault in the middle of a long run survives."""
        moments = sorted(timeline, key=lambda moment: moment.at_ms)
        by_worth = sorted(
            range(len(moments)),
            key=lambda index: (_ROUTINE.get(moments[index].kind, 0), min(index, len(moments) - 1 - index)),
        )
        kept = [moments[index] for index in sorted(by_worth[: self._room // 100])]
        entries: list[Moment | Gap] = []
        for moment in kept:
            label = self._censor.excerpt(moment.label, min(self._characters, 2 * self._room // len(kept)))
            entries.append(moment if label == moment.label else moment.model_copy(update={"label": label}))
        return entries + ([Gap(cut=len(moments) - len(kept))] if len(moments) > len(kept) else [])

    def _json(self, value: Any, depth: int = 0) -> Any:
        if value is None or isinstance(value, int | float):
            return value
        if depth == _DEEPEST or not isinstance(value, dict | list):
            return self._text(value)
        if isinstance(value, list):
            entries = self._ends(value, self._room // 2, lambda entry: self._json(entry, depth + 1))
            return [_values_cut(entry.cut) if isinstance(entry, Gap) else entry for entry in entries]
        most = _MOST_ENTRIES
        fields = {self._text(key): self._json(entry, depth + 1) for key, entry in islice(value.items(), most)}
        return fields | ({"…": _values_cut(len(value) - most)} if len(value) > most else {})


def _items_of(turn: TurnRecord) -> list[dict[str, Any]]:
    """Without the reader's own, which some servers echo."""
    return [item for item in (turn.response or {}).get("output_items") or [] if item.get("origin") != "user"]


def _texts_of(failure: Failure) -> dict[str, str]:
    texts = {"Fault": failure.message, "Expected": failure.expected, "Seen": failure.seen}
    texts |= {"First wrong event": failure.event} | {part.path: part.text for part in failure.request}
    return {label: text or "" for label, text in texts.items()}


def _values_cut(number: int) -> str:
    return f"[… {count_of(number, 'value')} cut …]"
