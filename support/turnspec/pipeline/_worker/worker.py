"""Taking runs, keeping their leases, and ending the runs of workers that have gone."""

import asyncio
import logging
import time
from contextlib import suppress
from typing import NamedTuple
from uuid import uuid4

from pydantic import ValidationError
from redis.exceptions import RedisError

from turnspec.pipeline._endings import take_over_and_end
from turnspec.pipeline._log.entries import RunRecord
from turnspec.pipeline._log.feeds import Feeds
from turnspec.pipeline._log.log import Claim, Log
from turnspec.pipeline._log.writer import Writer
from turnspec.pipeline._opening import Job
from turnspec.pipeline._stores.base import Store
from turnspec.pipeline._worker.history import HistoryLoader
from turnspec.pipeline._worker.lease import Lease
from turnspec.pipeline._worker.persistence import Persistence
from turnspec.pipeline._worker.runner import Runner
from turnspec.pipeline._worker.tools import Toolbox
from turnspec.pipeline.settings import Settings
from turnspec.providers.stream import ModelFactory

_LONGEST_BEAT_SECONDS = 1
_LAST_WRITES_SECONDS = 3
logger = logging.getLogger("turnspec")


class _Running(NamedTuple):
    task: asyncio.Task[None]
    cut_off: asyncio.Timeout


class Worker:
    def __init__(
        self, log: Log, feeds: Feeds, store: Store, models: ModelFactory, toolbox: Toolbox, settings: Settings
    ) -> None:
        self._log, self._feeds, self._settings = log, feeds, settings
        self._id = uuid4().hex
        self._writer = Writer(
            log, feeds, self._id, on_lost=self._abandon, full_seconds=settings.lease_seconds
        )
        self._lease, history = Lease(settings.lease_seconds), HistoryLoader(log, store, settings)
        self._runner = Runner(self._writer, self._lease, history, models, toolbox, settings)
        self._persistence = Persistence(log, store, settings)
        self._running: dict[str, _Running] = {}
        self._tasks: set[asyncio.Task[None]] = set()  # abandoned runs too, until they have cleaned up
        self._ready, self._beat_due, self._expired_due = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._claiming = asyncio.Lock()
        self._expired: list[str] = []
        self._taking = True
        self.listening = asyncio.Event()

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as loops:
                for loop in (
                    self._writer.run,
                    self._persistence.run,
                    self._take_runs,
                    self._beat,
                    self._reap,
                ):
                    loops.create_task(loop())
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    def hear(self, signal: bytes) -> None:
        if signal == b"ready":
            self._ready.set()
        elif signal == b"store":
            self._persistence.wake()
        elif signal.startswith(b"stop "):
            self._abandon(signal.removeprefix(b"stop ").decode())
        else:
            self._beat_due.set()

    async def drain(self, hurry: asyncio.Event) -> None:
        """Takes no more runs, and gives those in hand until the deadline, or until hurried, to finish."""
        self._taking = False
        self._beat_due.set()
        hurried = asyncio.create_task(hurry.wait())
        with suppress(TimeoutError):
            async with asyncio.timeout(self._settings.drain_seconds), self._claiming:
                logger.info("Draining %d running turns", len(self._running))
                while self._tasks and not hurried.done():
                    await asyncio.wait([hurried, *self._tasks], return_when=asyncio.FIRST_COMPLETED)
        hurried.cancel()
        for running in self._running.values():
            with suppress(RuntimeError):  # it is past its model, and writing its ending
                running.cut_off.reschedule(0)
        with suppress(TimeoutError):
            async with asyncio.timeout(_LAST_WRITES_SECONDS):
                await asyncio.gather(*self._tasks, return_exceptions=True)
                await self._persistence.finish()

    async def _take_runs(self) -> None:
        claims = 0
        while True:
            await self._ready.wait()
            self._ready.clear()
            async with self._claiming:
                if self._taking and (room := self._settings.max_running - len(self._running)) > 0:
                    with suppress(RedisError):
                        for claim in await self._log.claim(self._id, claims, room):
                            self._start(claim)
                        claims += 1

    def _start(self, claim: Claim) -> None:
        try:
            record, job = RunRecord.model_validate_json(claim.record), Job.model_validate_json(claim.request)
        except ValidationError:
            logger.warning("A run is damaged or of a newer format. It is left for its lease to expire.")
            return
        cut_off = asyncio.timeout(None)
        task = asyncio.create_task(self._runner.run(record, claim.position, job, cut_off))
        self._running[record.run_id] = _Running(task, cut_off)
        self._feeds.start_writing(record.run_id, claim.position)
        self._tasks.add(task)
        task.add_done_callback(lambda _: self._forget(record.run_id, task))

    def _forget(self, run_id: str, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if (running := self._running.get(run_id)) and running.task is task:
            self._abandon(run_id)

    def _abandon(self, run_id: str) -> None:
        if len(self._running) >= self._settings.max_running:
            self._ready.set()
        if running := self._running.pop(run_id, None):
            self._feeds.stop_writing(run_id)
            running.task.cancel()

    async def _beat(self) -> None:
        """Signals can be missed, so each beat also looks for whatever a signal would have announced."""
        await self._beat_due.wait()  # the first subscription
        patient_until = 0.0
        while True:
            self._beat_due.clear()
            asked_at = time.monotonic()
            try:
                lost, expired = await self._log.heartbeat(self._id, list(self._running), taking=self._taking)
            except RedisError as error:
                if time.monotonic() > patient_until:
                    logger.warning("Redis is out of reach: %s", error)
                # Nobody can renew a lease while Redis is away, so the others get one more to come back in.
                patient_until = time.monotonic() + self._settings.lease_seconds
            else:
                self._expired = expired if time.monotonic() > patient_until else []
                for run_id in lost:
                    self._abandon(run_id)
                self._lease.note_renewal(asked_at)
                self.listening.set()
                self._expired_due.set()
                self._ready.set()
                self._persistence.wake()
            with suppress(TimeoutError):
                async with asyncio.timeout(min(self._settings.lease_seconds / 4, _LONGEST_BEAT_SECONDS)):
                    await self._beat_due.wait()

    async def _reap(self) -> None:
        while True:
            await self._expired_due.wait()
            self._expired_due.clear()
            for run_id in self._expired:
                try:
                    await take_over_and_end(self._log, run_id, cancel=False)
                except (RedisError, ValueError) as error:
                    logger.warning("Run %s has lost its worker and cannot be ended yet: %s", run_id, error)
