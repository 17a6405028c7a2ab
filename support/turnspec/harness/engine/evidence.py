"""A scenario's History, as the report shows it."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Any

from turnspec.harness.checks.comparing import items_in
from turnspec.harness.engine.requests import purpose_of, requests_of
from turnspec.harness.history import History, Turn
from turnspec.harness.history._view import View
from turnspec.harness.history.facts import (
    Asked,
    Connected,
    Crashed,
    Fact,
    FaultInjected,
    FrameReceived,
    Logged,
    Measured,
    ModelCalled,
    ModelEnded,
    Noted,
    Reopened,
    Replied,
    StopPressed,
    StoreRead,
    StreamClosed,
    StreamRefused,
    TimedOut,
    ToolRan,
    Tried,
)
from turnspec.harness.history.page import LookedAway
from turnspec.harness.history.parts import Part, left_with
from turnspec.harness.history.requests import Requested
from turnspec.harness.outcome import (
    Evidence,
    Measure,
    ModelCall,
    Moment,
    MomentKind,
    SeenFrame,
    SeenText,
    TurnRecord,
)
from turnspec.protocol import ApprovalRequest, FunctionCall, FunctionCallOutput, ItemDone, ItemStart, Response

_Clock = Callable[[float], float]
_DEEPEST = 32
_STATUS_WORDS = {"aborted": "stopped", "error": "ended by an error", "in_progress": "unfinished"}


def evidence_of(history: History, began: float, *, with_requests: bool = False) -> Evidence:
    def ms(at: float) -> float:
        return round((at - began) * 1000, 2)

    moments = [
        Moment(at_ms=ms(fact.at), lane=fact.actor, kind=shown[0], label=shown[1], turn=fact.turn)
        for fact in history.facts
        if (shown := _kind_and_label(fact, history))
    ]
    moments += [moment for turn in history.turns for moment in _progress(turn, ms)]
    outcomes = {ended.call: ended.outcome for ended in history.all(ModelEnded)}
    threads = list(dict.fromkeys(turn.asked.thread_id for turn in history.turns))
    return Evidence(
        log=next((each.text for each in reversed(history.all(Logged))), ""),
        turns=[_record(turn, threads.index(turn.asked.thread_id), ms) for turn in history.turns],
        timeline=sorted(moments, key=lambda moment: moment.at_ms),
        model_calls=[
            ModelCall(
                at_ms=ms(call.at),
                api=call.api,
                body=_shallow(call.body),
                outcome=outcomes.get(call.call, "in progress"),
                purpose=purpose_of(call, history),
            )
            for call in history.all(ModelCalled)
        ],
        requests=requests_of(history, ms) if with_requests else [],
        measures=[
            Measure(name=each.name, measured=each.value, budget=each.budget, unit="bytes")
            for each in history.all(Measured)
            if each.budget is not None
        ],
    )


def _shallow(value: Any, depth: int = _DEEPEST) -> Any:
    """Cuts off deep nesting in a backend's request, which could overflow Python's stack."""
    if not isinstance(value, dict | list):
        return value
    if depth == 0:
        return "…"
    if isinstance(value, list):
        return [_shallow(entry, depth - 1) for entry in value]
    return {key: _shallow(entry, depth - 1) for key, entry in value.items()}


def _kind_and_label(fact: Fact, history: History) -> tuple[MomentKind, str] | None:  # noqa: C901, PLR0911, PLR0912
    match fact:
        case Noted():
            return fact.kind, fact.label
        case Asked():
            question = [f"asks “{fact.prompt}”"] if fact.prompt else []
            return "note", " and ".join([*_deeds(history.turns[fact.turn or 0]), *question])
        case Tried():
            return "note", f"{fact.who} tries to {fact.what}"
        case Reopened():
            return "note", "gives the whole conversation"
        case Requested(purpose=purpose) if purpose and fact.body:
            return "note", f"the suite asks a question of its own, to {purpose}"
        case StopPressed():
            return "stop", "presses stop"
        case StreamClosed(reader=0, how="left" | "broken") if not _lost_nothing(fact, history):
            return "drop", "loses the connection" if fact.how == "left" else "is cut off by the backend"
        case StoreRead(settled=True):
            return "ending", f"has the turn, {_status(fact.response)}"
        case Replied():
            return "note", f"sends {fact.request}, and gets {fact.status}"
        case ToolRan():
            return "tool", f"the tool {fact.name} is {fact.stage}"
        case StreamRefused():
            return "fault", f"answers {fact.request} with {fact.status}"
        case TimedOut():
            return "fault", f"gives up waiting for {fact.waited_for}, after {fact.seconds:g} s"
        case FaultInjected():
            return "fault", fact.label
        case Crashed():
            return "fault", "the backend's process has crashed"
    return None


def _status(response: Response) -> str:
    return _STATUS_WORDS.get(response.status, response.status)


def _deeds(turn: Turn) -> list[str]:
    """What the reader did to begin a turn, besides asking."""
    asked = turn.asked
    calls = {
        item.call_id: f"{item.name} {item.arguments}"
        for earlier in (turn.earlier if asked.decisions else ())
        for item in _items(earlier)
        if isinstance(item, ApprovalRequest)
    }
    deeds = [
        f"{'allows' if is_allowed else 'denies'} {calls.get(call_id, 'a call')}"
        for call_id, is_allowed in asked.decisions.items()
    ]
    deeds += ["takes back an earlier turn"] * asked.replaces
    deeds += [f"attaches {image.name}" for image in asked.images]
    return deeds if deeds or asked.prompt is not None else ["sends a tool's result"]


def _lost_nothing(closed: StreamClosed, history: History) -> bool:
    views = _askers_views(history.turns[closed.turn or 0])
    had_ended = any(view.ended_at and view.ended_at <= closed.at for view in views)
    return had_ended or _looked_away(history, closed.turn)


def _looked_away(history: History, turn: int | None) -> bool:
    return any(each.turn == turn for each in history.all(LookedAway))


def _progress(turn: Turn, ms: _Clock) -> Iterator[Moment]:
    number = turn.asked.turn
    for view in _askers_views(turn):
        if view.ended_at and (response := view.so_far()):
            label = f"sees that the turn is {_status(response)}"
            if response.status == "completed" and items_in(response, ApprovalRequest):
                label = "is asked to allow or deny a call"
            yield Moment(at_ms=ms(view.ended_at), lane="reader", kind="ending", label=label, turn=number)
    for part in _parts(turn).values():
        label = f"is shown the {part.name if part.described else part.kind} {part.text}"
        yield Moment(at_ms=ms(part.at), lane="reader", kind="note", label=label, turn=number)
    for (at, label), count in Counter(_tool_runs(turn)).items():
        label_for_all = label + (f", {count:,} times" if count > 1 else "")
        yield Moment(at_ms=ms(at), lane="backend", kind="tool", label=label_for_all, turn=number)


def _tool_runs(turn: Turn) -> Iterator[tuple[float, str]]:
    """When each tool ran. That cannot be seen, so it is the first sign of any result from the same reply."""
    items, arrived = _items(turn), _arrivals(turn)
    names = {item.call_id: item.name for item in items if isinstance(item, FunctionCall)}
    sent: dict[str, float] = {}
    for call in reversed(turn.calls):
        sent |= {line.call_id: call.called.at for line in call.called.sent if line.kind == "result"}
    for _, round_ in groupby(items, lambda item: isinstance(item, FunctionCallOutput)):
        results = [item for item in round_ if isinstance(item, FunctionCallOutput) and item.call_id in names]
        signs = [at for each in results for at in (arrived.get(each.id), sent.get(each.call_id)) if at]
        for result in results if signs else ():
            name = names[result.call_id]
            yield min(signs), f"has run the tool {name}" if result.success else f"fails the call to {name}"


def _askers_views(turn: Turn) -> list[View]:
    return [view for view in turn.views if view.role == "asker"]


def _latest_response(turn: Turn) -> Response | None:
    """The last Response that the reader had, even if they then rejoined and were sent nothing."""
    return next(filter(None, (view.so_far() for view in reversed(_askers_views(turn)))), None)


def _items(turn: Turn) -> Sequence[Any]:
    return response.output_items if (response := _latest_response(turn)) else []


def _arrivals(turn: Turn) -> dict[str, float]:
    """When each item first reached the reader, by its id."""
    arrived: dict[str, float] = {}
    for frame in (frame for view in _askers_views(turn) for frame in view.frames):
        for event in frame.events:
            if isinstance(event.payload, ItemStart | ItemDone):
                arrived.setdefault(event.payload.item_id, frame.at)
    return arrived


def _parts(turn: Turn) -> dict[str, Part]:
    """Those that the reader was left with, and that are not among the Response's items already."""
    parts = left_with(part for fact in turn.view.frames for part in fact.parts)
    return {f"part {number}": part for number, part in enumerate(parts)}


def _with_parts(
    response: dict[str, Any], parts: dict[str, Part], arrived: dict[str, float]
) -> dict[str, Any]:
    items = response["output_items"]
    for key, part in parts.items():
        place = next((n for n, item in enumerate(items) if arrived.get(item["id"], 0) > part.at), len(items))
        kind = "part" if part.described else part.kind
        items.insert(
            place, {"id": key, "type": kind, "name": part.name * (part.name != kind), "content": part.text}
        )
    return response


def _text(turn: Turn, ms: _Clock) -> list[SeenText]:
    """A reader who starts over is sent again what they had. Only the new words are listed."""
    seen: list[SeenText] = []
    for view in _askers_views(turn):
        had = "".join(piece.text for piece in seen)
        known = len(had) if had.startswith(view.shown[: len(had)]) else 0
        for piece in view.pieces:
            if new := piece.text[known:]:
                seen.append(SeenText(at_ms=ms(piece.at), kind=piece.kind, text=new))
            known = max(known - len(piece.text), 0)
    return seen


def _record(turn: Turn, conversation: int, ms: _Clock) -> TurnRecord:
    frames, connection, response = [], 0, _latest_response(turn)
    for fact in turn.history.facts:
        if fact.turn == turn.asked.turn and isinstance(fact, Connected | FrameReceived) and fact.reader == 0:
            if isinstance(fact, Connected):
                connection += 1
            else:
                frames.append(
                    SeenFrame(
                        at_ms=ms(fact.at), connection=connection, id=fact.frame.id, data=fact.frame.data
                    )
                )
    parts = _parts(turn)
    arrived = _arrivals(turn) | {key: part.at for key, part in parts.items()}
    shown = response and _with_parts(response.model_dump(mode="json"), parts, arrived)
    if _looked_away(turn.history, turn.asked.turn):  # it is not that no ending came
        shown = (shown or {}) | {"status": "the rest was watched on the page"}
    return TurnRecord(
        prompt=turn.asked.prompt,
        deeds=_deeds(turn),
        response=shown,
        frames=frames,
        text=_text(turn, ms),
        conversation=conversation,
        asked_at_ms=ms(turn.asked.at),
        ended_at_ms=next((ms(view.ended_at) for view in _askers_views(turn) if view.ended_at), None),
        item_times={item: ms(at) for item, at in arrived.items()},
    )
