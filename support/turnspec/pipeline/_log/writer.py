"""One write to Redis at a time for all of a worker's runs.

Nothing waits to be batched. What arrives while a write is in flight goes into the next one, and adjacent
deltas of an item become one event.
"""

import asyncio
import logging
import time
from collections.abc import Callable

from redis.exceptions import RedisError

from turnspec.pipeline._log.entries import Entry, Envelope, Private, RunRecord
from turnspec.pipeline._log.log import Log
from turnspec.pipeline._log.trouble import is_full
from turnspec.protocol._events import Payload

_BATCH_BYTES = 4 * 1024 * 1024
_RETRY_SECONDS = 0.1
logger = logging.getLogger("turnspec")


class RunWriter:
    """A run's way into its log. Writes return at once; `flushed` waits for them."""

    def __init__(self, record: RunRecord, logged: int, wake: Callable[["RunWriter"], None]) -> None:
        self.run_id = record.run_id
        self._envelope = Envelope(record.run_id, record.traceparent)
        self._wake = wake
        self._count = self._logged = logged
        self._entries: list[Entry] = []
        self._delta_item = ""
        self._delta: list[str] = []
        self._progress = asyncio.Event()

    def write(self, payload: Payload, private: Private | None = None) -> None:
        self._close_delta()
        self._entries.append(self._envelope.entry(self._count + 1, payload, private))
        self._count += 1
        self._wake(self)

    def write_delta(self, item_id: str, text: str) -> None:
        if not self._delta or item_id != self._delta_item:
            self._close_delta()
            self._delta_item = item_id
            self._wake(self)
        self._delta.append(text)

    async def flushed(self) -> None:
        self._close_delta()
        wanted = self._count
        while self._logged < wanted:
            self._progress.clear()
            await self._progress.wait()

    def take(self) -> list[Entry]:
        self._close_delta()
        entries, self._entries = self._entries, []
        return entries

    def confirm(self, number: int) -> None:
        self._logged = number
        self._progress.set()

    def _close_delta(self) -> None:
        if self._delta:
            self._count += 1
            self._entries.append(self._envelope.delta(self._count, self._delta_item, "".join(self._delta)))
            self._delta.clear()


class Writer:
    def __init__(self, log: Log, owner: str, on_lost: Callable[[str], None], *, full_seconds: float) -> None:
        self._full_seconds = full_seconds
        self._log, self._owner, self._on_lost = log, owner, on_lost
        self._waiting: dict[RunWriter, None] = {}
        self._work = asyncio.Event()

    def open(self, record: RunRecord, logged: int) -> RunWriter:
        return RunWriter(record, logged, self._wake)

    async def run(self) -> None:
        while True:
            await self._work.wait()
            self._work.clear()
            while batch := self._next_batch():
                refused = await self._append(batch)
                for run, entries in batch:
                    if run.run_id in refused:
                        self._on_lost(run.run_id)
                    else:
                        run.confirm(entries[-1].number)

    def _wake(self, run: RunWriter) -> None:
        self._waiting[run] = None
        self._work.set()

    def _next_batch(self) -> list[tuple[RunWriter, list[Entry]]]:
        batch, size = [], 0
        for run in list(self._waiting):
            del self._waiting[run]
            batch.append((run, entries := run.take()))
            if (size := size + sum(len(entry.event) for entry in entries)) > _BATCH_BYTES:
                break
        return batch

    async def _append(self, batch: list[tuple[RunWriter, list[Entry]]]) -> set[str]:
        rows = [(run.run_id, self._owner, entry) for run, entries in batch for entry in entries]
        failing_since, overdue = 0.0, False
        while True:
            try:
                # If running turns alone fill Redis, no room will come until one of them is let finish.
                stuck = overdue and not await self._log.awaits_storing()
                return await self._log.append(rows, even_when_full=stuck)
            except RedisError as error:
                if not failing_since:
                    logger.warning("Redis is not taking events, so they wait: %s", error)
                    failing_since = time.monotonic()
                overdue = is_full(error) and time.monotonic() - failing_since > self._full_seconds
                await asyncio.sleep(_RETRY_SECONDS)
