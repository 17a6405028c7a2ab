"""From a stream's frames to facts, by way of its driver."""

import time
from collections.abc import Iterable
from itertools import count

from turnspec.harness._drivers.driver import Driver, Run
from turnspec.harness.history import FrameReceived, View
from turnspec.protocol import Payload, ProtocolError, Response, SSEFrame, StreamEvent


class Decoder:
    """One for each stream, from its start."""

    def __init__(self, driver: Driver, run: Run, turn: int | None = None, reader: int = 0) -> None:
        self._translate, self._judge = driver.translator(run), driver.grammar(run)
        self._run_id, self._turn, self._reader = run.run_id, turn, reader
        self._numbers = count(1)

    def fact(self, frame: SSEFrame, at: float) -> FrameReceived:
        events: list[StreamEvent] = []
        unreadable = rejected = None
        try:
            for found in self._translate(frame):  # one by one, to keep the events ahead of a bad one
                whole = isinstance(found, StreamEvent)
                events.append(found if whole else _event(found, self._run_id, next(self._numbers)))  # type: ignore[arg-type]
        except ProtocolError as error:
            unreadable = str(error)
        try:
            self._judge(frame)
        except ProtocolError as error:
            rejected = str(error)
        return FrameReceived(
            at=at,
            turn=self._turn,
            reader=self._reader,
            frame=frame,
            events=tuple(events),
            unreadable=unreadable,
            rejected=rejected,
        )


def response_of(run: Run, payloads: Iterable[Payload]) -> Response | None:
    """The turn that these events tell."""
    view = View(run.run_id)
    events = tuple(_event(payload, run.run_id, number) for number, payload in enumerate(payloads, 1))
    view.take(FrameReceived(frame=SSEFrame(""), events=events))
    return view.so_far()


def _event(payload: Payload, run_id: str, number: int) -> StreamEvent:
    return StreamEvent(
        event_id=str(number),
        timestamp=int(time.time() * 1000),
        trace_context={},
        run_id=run_id,
        type=payload.type,
        payload=payload,
    )
