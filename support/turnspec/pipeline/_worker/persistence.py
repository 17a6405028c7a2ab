"""Moving ended runs from the log to the store. A run that fails to store waits its turn behind the others."""

import asyncio
import logging
from contextlib import suppress

from redis.exceptions import RedisError

from turnspec.pipeline._log.log import Log
from turnspec.pipeline._replayed import ReplayedRun, replay
from turnspec.pipeline._stores.base import FinishedRun, Store, StoredRun, StoreError
from turnspec.pipeline.settings import Settings
from turnspec.protocol import ProtocolError
from turnspec.protocol.items import summary_of

_SAVES_AT_ONCE = 8
logger = logging.getLogger("turnspec")


class Persistence:
    def __init__(self, log: Log, store: Store, settings: Settings) -> None:
        self._log, self._store, self._settings = log, store, settings
        self._saving: dict[str, asyncio.Task[None]] = {}
        self._due = asyncio.Event()
        self._backlog = False  # more may be due than there was room for

    def wake(self) -> None:
        self._due.set()

    async def run(self) -> None:
        try:
            while True:
                await self._due.wait()
                self._due.clear()
                await self._start_saves()
        finally:
            for save in self._saving.values():
                save.cancel()

    async def finish(self) -> None:
        """Stores what is due. What cannot be stored stays in the log for the next worker."""
        await self._start_saves()
        while self._saving:
            await asyncio.wait(list(self._saving.values()))
            await self._start_saves()

    async def _start_saves(self) -> None:
        self._backlog = True
        if (room := _SAVES_AT_ONCE - len(self._saving)) > 0:
            with suppress(RedisError):
                claimed = await self._log.claim_unstored(room)
                self._backlog = len(claimed) == room
                for run_id in claimed:
                    if run_id not in self._saving:
                        self._saving[run_id] = asyncio.create_task(self._save(run_id))

    async def _save(self, run_id: str) -> None:
        try:
            finished = self._finished(await replay(self._log, run_id))
            await self._store.save(finished)
            await self._log.mark_stored(run_id, finished.run.position)
        except Exception as error:  # noqa: BLE001 - one run's trouble must not reach the others
            refusal = str(error) if isinstance(error, StoreError) else ""
            with suppress(RedisError):
                if wait := await self._log.postpone_storing(run_id, refusal):
                    logger.warning("Run %s is not stored yet; next try in %g s: %s", run_id, wait, error)
                    asyncio.get_running_loop().call_later(wait + 0.002, self.wake)
        finally:
            del self._saving[run_id]
            if self._backlog:
                self.wake()

    def _finished(self, replayed: ReplayedRun | None) -> FinishedRun:
        if replayed is None or not replayed.reducer.ended:
            raise ProtocolError("its log is gone or has no ending")
        response, (record, position, _) = replayed.response(), replayed.run
        items = [(item, summary_of(item)) for item in response.output_items]
        summary = response.model_copy(update={"output_items": [cut for _, cut in items]})
        turn = replayed.turn(response.input, self._settings.max_tool_output_bytes)
        return FinishedRun(
            StoredRun(
                summary,
                position,
                record.fingerprint,
                record.traceparent,
                replayed.length,
                record.user,
                record.replaces_from,
            ),
            turn=turn.model_dump_json().encode(),
            bodies={item.id: item.model_dump_json().encode() for item, cut in items if cut is not item},
        )
