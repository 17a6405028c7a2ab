"""From a stream's frames to facts, by way of its driver."""

from collections.abc import Iterator
from itertools import count

from turnspec.harness.drivers.driver import Driver, Run, defines
from turnspec.harness.drivers.narrator import event_of
from turnspec.harness.drivers.searching import search, searchable
from turnspec.harness.history.facts import FrameReceived
from turnspec.harness.history.parts import Part
from turnspec.protocol import ProtocolError, SSEFrame, StreamEvent


class Decoder:
    """One for each stream, from its start."""

    def __init__(self, driver: Driver, run: Run, turn: int | None = None, reader: int = 0) -> None:
        self._translate, self._judge = driver.translator(run), driver.grammar(run)
        self._run_id, self._turn, self._reader = run.run_id, turn, reader
        self._numbers = count(1)
        self._driver, self._unsent = driver, {part.key: part for part in driver.first_parts(run)}
        self._has_parts = bool(driver.shows) or defines(driver, "parts_in")

    def fact(self, frame: SSEFrame, at: float) -> FrameReceived:
        events: list[StreamEvent] = []
        unreadable = rejected = None
        if (place := self._driver.cursor_at) and (cursor := search(place, searchable(frame))) is not None:
            frame = frame._replace(id=str(cursor))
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
            parts=tuple(part._replace(at=at) for part in self._parts_in(frame)) if self._has_parts else (),
            unreadable=unreadable,
            rejected=rejected,
        )

    def _parts_in(self, frame: SSEFrame) -> Iterator[Part]:
        document = searchable(frame)
        own = [*self._driver.parts_in(frame.event, document["data"])]
        for part in own:
            if (first := self._unsent.pop(part.key, None)) and part.is_patch:
                yield first
            yield part
        for name, expression in self._driver.shows.items():
            if (found := search(expression, document)) not in (None, "", [], {}):
                fields = found if isinstance(found, dict) else {}
                key = str(fields.get("id") or (name == "state" and name) or (own and own[0].key) or "")
                transient = bool(fields.get("transient")) or any(part.transient for part in own)
                yield Part("card", name, found, key, transient, described=True)
