"""Ending a run: its own runner does, or whoever takes it over after a cancel or an expired lease."""

import logging
from collections.abc import Iterable, Iterator
from uuid import uuid4

from turnspec.pipeline._log.entries import Envelope
from turnspec.pipeline._log.log import Log
from turnspec.pipeline._replayed import replay
from turnspec.protocol import ErrorDetail, ItemCancelled, ItemDone, ResponseError, TurnAborted
from turnspec.protocol.events import Payload
from turnspec.protocol.reducer import OpenItem

logger = logging.getLogger("turnspec")
ABORT_REASON = "cancelled"
_WORKER_LOST = ErrorDetail(
    code="worker_lost", message="The worker stopped answering before the turn was over."
)


def closings(items: Iterable[OpenItem]) -> Iterator[ItemDone | ItemCancelled]:
    """Text keeps what it has. A call or an output that is not whole is cancelled."""
    for item in items:
        if (text := item.so_far()) is not None:
            yield ItemDone(item_id=item.id, final_item=text)
        else:
            what = "tool call was complete" if item.type == "function_call" else "tool finished"
            yield ItemCancelled(item_id=item.id, reason=f"The turn ended before the {what}.")


async def take_over_and_end(log: Log, run_id: str, *, cancel: bool) -> None:
    """Without `cancel`, only if the lease is over. Dying half way leaves a lease that expires in its turn."""
    owner = uuid4().hex
    cancelled = await log.seize(run_id, owner, cancel=cancel)
    if cancelled is None or (replayed := await replay(log, run_id)) is None:
        return
    record, usage = replayed.run.record, replayed.usage()
    payloads: list[Payload] = [*closings(replayed.reducer.open_items())]
    if cancelled:
        payloads.append(TurnAborted(turn_id=record.turn_id, reason=ABORT_REASON, usage=usage))
    else:
        logger.warning("Run %s is ended with worker_lost, since its lease was not renewed", run_id)
        payloads.append(ResponseError(response_id=run_id, error=_WORKER_LOST, usage=usage))
    envelope = Envelope(run_id, record.traceparent)
    numbered = enumerate(payloads, replayed.length + 1)
    entries = [(run_id, owner, envelope.entry(number, payload)) for number, payload in numbered]
    await log.append(entries, even_when_full=True)
