"""From a stream's frames to facts, by way of its driver."""

from itertools import count

from turnspec.harness.drivers.driver import Driver, Run
from turnspec.harness.drivers.narrator import event_of
from turnspec.harness.history.facts import FrameReceived
from turnspec.protocol import ProtocolError, SSEFrame, StreamEvent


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
                events.append(event_of(found, self._run_id, self._numbers))  # noqa: PERF401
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
