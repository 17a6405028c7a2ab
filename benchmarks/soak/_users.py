"""People who ask, watch, hang up and press stop. They try again as any client would, and judge nothing."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from random import Random
from typing import Any

import aiohttp

from benchmarks.soak._plan import PlannedTurn
from turnspec.protocol import Response, SSEFrame, ThreadPage
from turnspec.protocol._sse import SSEParser

STUCK_SECONDS = 60
_RETRY_SECONDS = 0.05
_FRAME_BYTES = 1024 * 1024


class Refused(Exception):
    """A reply that no outage explains."""


class _Unavailable(Exception):
    """A 503, which is how a server says that Redis or the store is down."""


class Users:
    def __init__(self, http: aiohttp.ClientSession, urls: Sequence[str], random: Random) -> None:
        self._http, self._urls, self._random = http, urls, random
        self.problems: list[str] = []
        self.counts: Counter[str] = Counter()

    async def hold(self, threads: Iterable[list[PlannedTurn]], at_once: int) -> None:
        """Goes through the conversations, and begins no more once one of them has gone wrong."""
        waiting = iter(threads)

        async def user() -> None:
            while not self.problems and (thread := next(waiting, None)):
                await self._converse(thread)

        await asyncio.gather(*(user() for _ in range(at_once)))

    async def reopen(self, thread_id: str) -> list[Response]:
        async with self._watched(f"Reopening {thread_id}"):
            return ThreadPage.model_validate_json(await self._call("GET", f"threads/{thread_id}")).runs
        return []

    async def _converse(self, thread: list[PlannedTurn]) -> None:
        async with asyncio.TaskGroup() as group:
            for turn in thread:
                body = {"runId": turn.run_id, "threadId": turn.thread_id, "model": turn.model}
                async with self._watched(f"Submitting {turn.run_id}"):
                    await self._call("POST", "submit", json=body | {"prompt": turn.prompt})
                if self.problems:
                    return
                group.create_task(self._cancel(turn))
                group.create_task(self._watch_and_drop(turn))
                watching = group.create_task(self._watch(turn))
                if not turn.overlaps:
                    await watching

    async def _cancel(self, turn: PlannedTurn) -> None:
        if turn.cancel_after is not None:
            await asyncio.sleep(turn.cancel_after)
            async with self._watched(f"Cancelling {turn.run_id}"):
                await self._call("POST", f"runs/{turn.run_id}/cancel")
                self.counts["cancels"] += 1

    async def _watch(self, turn: PlannedTurn) -> None:
        async with self._watched(f"Watching {turn.run_id}"):
            await self._read(turn, turn.live, [])
        async with self._watched(f"Waiting for the store to hold {turn.run_id}"):
            while not (self.problems or (turn.stored and turn.stored.ended)):
                await asyncio.sleep(_RETRY_SECONDS if turn.stored else 0)
                turn.stored = Response.model_validate_json(await self._call("GET", f"runs/{turn.run_id}"))

    async def _watch_and_drop(self, turn: PlannedTurn) -> None:
        await asyncio.sleep(turn.joins_after)
        async with self._watched(f"Resuming {turn.run_id}"):
            await self._read(turn, turn.resumed, turn.drops)

    async def _read(self, turn: PlannedTurn, frames: list[SSEFrame], drops: list[int]) -> None:
        """As EventSource does: it comes back after every close, even the ending's, until it gets a 204."""
        takes = iter(drops)
        while True:
            headers = {"last-event-id": frames[-1].id} if frames else {}
            with suppress(aiohttp.ClientError, _Unavailable):
                async with self._request("GET", f"stream/{turn.run_id}", headers=headers) as reply:
                    if reply.status == 204:
                        return
                    await self._take(reply, frames, next(takes, None))
            await asyncio.sleep(_RETRY_SECONDS)

    async def _take(self, reply: aiohttp.ClientResponse, frames: list[SSEFrame], most: int | None) -> None:
        parser, enough = SSEParser(_FRAME_BYTES), None if most is None else len(frames) + most
        async for chunk in reply.content.iter_any():
            frames += parser.feed(chunk)
            if enough is not None and len(frames) >= enough:
                del frames[enough:]
                self.counts["readers dropped"] += 1
                reply.close()
                return

    async def _call(self, method: str, path: str, **options: Any) -> bytes:
        while True:
            with suppress(aiohttp.ClientError, _Unavailable):
                async with self._request(method, path, **options) as reply:
                    return await reply.read()
            await asyncio.sleep(_RETRY_SECONDS)

    @asynccontextmanager
    async def _request(self, method: str, path: str, **options: Any) -> AsyncIterator[aiohttp.ClientResponse]:
        url = f"{self._random.choice(self._urls)}/api/v2/{path}"
        async with self._http.request(method, url, **options) as reply:
            if reply.status == 503:
                raise _Unavailable
            if not reply.ok:
                raise Refused(f"{reply.status} {await reply.text()}")
            yield reply

    @asynccontextmanager
    async def _watched(self, doing: str) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(STUCK_SECONDS):
                yield
        except TimeoutError:
            self.problems.append(f"{doing} was stuck for {STUCK_SECONDS} s.")
        except Refused as refusal:
            self.problems.append(f"{doing} was answered with {refusal}")
