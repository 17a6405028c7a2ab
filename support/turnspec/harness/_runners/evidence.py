"""A scenario's History, as the report shows it."""

from collections.abc import Callable, Iterator
from itertools import groupby, islice

from turnspec.harness._record import (
    Evidence,
    Measure,
    ModelCall,
    Moment,
    MomentKind,
    SeenFrame,
    SeenText,
    TurnRecord,
)
from turnspec.harness.history import (
    Asked,
    Connected,
    Fact,
    FaultInjected,
    FrameReceived,
    History,
    Measured,
    ModelCalled,
    ModelEnded,
    Noted,
    ProcessExited,
    Replied,
    StopPressed,
    StoreRead,
    StreamClosed,
    ToolRan,
    Turn,
)

_Clock = Callable[[float], float]


def evidence_of(history: History, began: float) -> Evidence:
    def ms(at: float) -> float:
        return round((at - began) * 1000, 2)

    moments = [
        Moment(at_ms=ms(fact.at), lane=fact.actor, kind=told[0], label=told[1])
        for fact in history.facts
        if (told := _told(fact, history))
    ]
    moments += [moment for turn in history.turns for moment in _progress(turn, ms)]
    outcomes = {ended.call: ended.outcome for ended in history.all(ModelEnded)}
    return Evidence(
        turns=[_record(turn, ms) for turn in history.turns],
        timeline=sorted(moments, key=lambda moment: moment.at_ms),
        model_calls=[
            ModelCall(
                at_ms=ms(call.at),
                api=call.api,
                body=call.body,
                outcome=outcomes.get(call.call, "in progress"),
            )
            for call in history.all(ModelCalled)
        ],
        measures=[
            Measure(name=each.name, measured=each.value, budget=each.budget, unit="bytes")
            for each in history.all(Measured)
            if each.budget is not None
        ],
    )


def _told(fact: Fact, history: History) -> tuple[MomentKind, str] | None:  # noqa: PLR0911 - one for each kind
    match fact:
        case Noted():
            return fact.kind, fact.label
        case Asked():
            return "note", f"asks “{fact.prompt[:120]}”" if fact.prompt else "sends a tool's result"
        case StopPressed():
            return "fault", "presses stop"
        case StreamClosed(reader=0, how="left", turn=int(turn)) if not _ended_by(
            history.turns[turn], fact.at
        ):
            return "drop", "loses the connection"
        case StoreRead(settled=True):
            return "ending", f"has the turn, {fact.response.status}"
        case Replied():
            return "note", f"{fact.request} gets {fact.status}"
        case ToolRan():
            return "note", f"the tool {fact.name} is {fact.stage}"
        case FaultInjected():
            return "fault", fact.label
        case ProcessExited():
            return "fault", "the process dies"
    return None


def _ended_by(turn: Turn, at: float) -> bool:
    return any(view.ended_at and view.ended_at <= at for view in turn.views if view.role == "asker")


def _progress(turn: Turn, ms: _Clock) -> Iterator[Moment]:
    for view in (view for view in turn.views if view.role == "asker"):
        for at, pieces in groupby(view.pieces, key=lambda piece: piece.at):
            label = "".join(piece.text[:200] for piece in islice(pieces, 40))[:200]
            yield Moment(at_ms=ms(at), lane="reader", kind="text", label=label)
        if view.ended_at and (response := view.so_far()):
            label = f"sees the turn end as {response.status}"
            yield Moment(at_ms=ms(view.ended_at), lane="reader", kind="ending", label=label)


def _record(turn: Turn, ms: _Clock) -> TurnRecord:
    frames, connection, response = [], 0, turn.view.so_far()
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
    return TurnRecord(
        prompt=turn.asked.prompt,
        response=response and response.model_dump(mode="json"),
        frames=frames,
        text=[SeenText(at_ms=ms(at), kind=kind, text=text) for at, kind, text, _ in turn.view.pieces],
    )
