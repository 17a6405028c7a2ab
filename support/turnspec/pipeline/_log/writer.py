"""One write to Redis at a time for all of a worker's runs.

What arrives while a write is in flight goes into the next one, and adjacent deltas of an item become one
event. A trip to Redis costs several times what a delta does, and more with fsync. So after a write that runs
have shared, deltas wait a few milliseconds for company. A lone run never waits, nor does any other event.
"""

import asyncio
import logging
import time
from collections.abc import Callable

from redis.exceptions import RedisError

from turnspec.pipeline._log.entries import Entry, Envelope, Private, RunRecord
from turnspec.pipeline._log.feeds import Feeds
from turnspec.pipeline._log.log import Log
from turnspec.pipeline._log.trouble import is_full
from turnspec.protocol.events import Payload

_BATCH_BYTES = 4 * 1024 * 1024
_RETRY_SECONDS = 0.1
_REST_PER_TRIP, _LONGEST_REST_SECONDS = 5, 0.01

logger = logging.getLogger("turnspec")


class RunWriter:
    """A run's way into its log. Writes return at once; `flushed` waits for them."""

    def __init__(self, record: RunRecord, logged: int, wake: Callable[["RunWriter", bool], None]) -> None:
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
        self._wake(self, True)

    def write_delta(self, item_id: str, text: str) -> None:
        if not self._delta or item_id != self._delta_item:
            self._close_delta()
            self._delta_item = item_id
            self._wake(self, False)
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
    def __init__(
        self, log: Log, feeds: Feeds, owner: str, on_lost: Callable[[str], None], *, full_seconds: float
    ) -> None:
        self._feeds, self._full_seconds = feeds, full_seconds
        self._log, self._owner, self._on_lost = log, owner, on_lost
        self._waiting: dict[RunWriter, None] = {}
        self._work = asyncio.Event()
        self._resting = False
        self._rest: asyncio.TimerHandle | None = None

    def open(self, record: RunRecord, logged: int) -> RunWriter:
        return RunWriter(record, logged, self._wake)

    async def run(self) -> None:
        while True:
            await self._work.wait()
            self._work.clear()
            if self._rest:
                self._rest.cancel()
            self._resting, batch, began = True, self._next_batch(), time.monotonic()
            refused = await self._append(batch)
            for run, entries in batch:
                if run.run_id in refused:
                    self._on_lost(run.run_id)
                else:
                    self._feeds.hear_written(run.run_id, entries)
                    run.confirm(entries[-1].number)
            if len(self._waiting.keys() | (run for run, _ in batch)) > 1:
                seconds = min(_REST_PER_TRIP * (time.monotonic() - began), _LONGEST_REST_SECONDS)
                self._rest = asyncio.get_running_loop().call_later(seconds, self._end_rest)
            else:
                self._end_rest()

    def _wake(self, run: RunWriter, urgent: bool) -> None:  # noqa: FBT001 - called for every delta
        self._waiting[run] = None
        if urgent or not self._resting:
            self._work.set()

    def _end_rest(self) -> None:
        self._resting, self._rest = False, None
        if self._waiting:
            self._work.set()

    def _next_batch(self) -> list[tuple[RunWriter, list[Entry]]]:
        batch, size = [], 0
        for run in list(self._waiting):
            del self._waiting[run]
            batch.append((run, entries := run.take()))
            if (size := size + sum(len(entry.event) for entry in entries)) > _BATCH_BYTES:
                if self._waiting:
                    self._work.set()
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
