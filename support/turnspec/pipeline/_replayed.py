"""Everything that can be known about a run, rebuilt from its log alone."""

import logging
from dataclasses import dataclass

from turnspec.pipeline._log.entries import Private
from turnspec.pipeline._log.log import Log, LoggedRun, LogView
from turnspec.pipeline._transcriber import KeptTurn, Transcriber
from turnspec.protocol import ItemDone, ItemStart, ProtocolError, Reducer, Response, Usage, parse_event
from turnspec.protocol.api import View
from turnspec.protocol.events import Payload

logger = logging.getLogger("turnspec")


@dataclass(slots=True)
class ReplayedRun:
    run: LoggedRun
    reducer: Reducer
    length: int
    landmarks: list[tuple[Payload, Private]]  # what the transcript is made from

    def response(self) -> Response:
        if (response := self.reducer.snapshot()) is None:
            raise ProtocolError(f"The log of run {self.run.record.run_id} has no start")
        return response

    def usage(self) -> Usage | None:
        return next((private.usage for _, private in reversed(self.landmarks) if private.usage), None)

    def turn(self, prompt: str | None, max_tool_output_bytes: int) -> KeptTurn:
        transcriber = Transcriber(self.run.record, prompt, max_tool_output_bytes)
        for payload, private in self.landmarks:
            for native in private.before:
                transcriber.add_opaque(native)
            if isinstance(payload, ItemStart):
                transcriber.reserve(payload.item_id)
            elif isinstance(payload, ItemDone):
                transcriber.add(payload.final_item, private.native)
        error = self.response().error
        return transcriber.kept(error.code if error else None)


async def replay(log: Log, run_id: str, view: View = "full") -> ReplayedRun | None:
    """None if the log is gone. A damaged entry is left out, so that its run can still end and be stored."""
    if (run := await log.run(run_id)) is None:
        return None
    if view == "full" and run.state in {"ended", "stored"}:
        # An item's last event has its whole text, so the deltas matter only if that event is damaged.
        replayed = await _replay(log, run, "landmarks")
        if replayed is None or not replayed.reducer.open_items():
            return replayed
    return await _replay(log, run, "private" if view == "full" else view)


async def _replay(log: Log, run: LoggedRun, view: LogView) -> ReplayedRun | None:
    replayed, nothing, run_id = ReplayedRun(run, Reducer(), 0, []), Private(), run.record.run_id
    while page := await log.read(run_id, replayed.length, view):
        events = page.values if view == "summary" else page.values[::2]
        privates = [b""] * len(events) if view == "summary" else page.values[1::2]
        for data, private in zip(events, privates, strict=True):
            try:
                if (
                    (event := parse_event(data))
                    and replayed.reducer.apply(event)
                    and event.type != "item_delta"
                ):
                    hidden = Private.model_validate_json(private) if private else nothing
                    replayed.landmarks.append((event.payload, hidden))
            except ValueError as error:
                logger.warning("An entry of run %s is damaged: %s", run_id, type(error).__name__)
        replayed.length = page.last
        if replayed.length >= page.length:
            return replayed
    return None
