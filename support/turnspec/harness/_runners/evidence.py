"""A scenario's stage, written down for the report."""

from turnspec.harness._record import Evidence, ModelCall, SeenFrame, SeenText, TurnRecord
from turnspec.harness._stage import Stage, Turn
from turnspec.harness._timeline import Timeline


def evidence_of(stage: Stage) -> Evidence:
    timeline = stage.timeline
    calls = [
        ModelCall(at_ms=timeline.ms(call.at), api=call.api, body=call.body, outcome=call.outcome)
        for call in stage.provider.calls
    ]
    return Evidence(
        turns=[_record(turn, timeline) for turn in stage.turns],
        timeline=sorted(timeline.moments, key=lambda moment: moment.at_ms),
        model_calls=calls,
        measures=stage.measures,
    )


def _record(turn: Turn, timeline: Timeline) -> TurnRecord:
    reader, response = turn.reader, turn.reader.so_far()
    return TurnRecord(
        prompt=turn.run.request.prompt,
        response=response and response.model_dump(mode="json"),
        frames=[
            SeenFrame(at_ms=timeline.ms(at), connection=connection, id=frame.id, data=frame.data)
            for at, connection, frame in reader.arrivals
        ],
        text=[
            SeenText(at_ms=timeline.ms(at), kind=kind, text=text)
            for at, kind, text, _ in reader.reading.pieces
        ],
    )
