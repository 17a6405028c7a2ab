"""Playing turns against a server, with the clock and its CPU time running."""

import asyncio
import gc
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import TypeVar

from benchmarks._model import Model, words
from benchmarks._servers import Server, running
from benchmarks._turns import Turn

_Size = TypeVar("_Size")


@dataclass(slots=True)
class Cost:
    seconds: float = 0
    cpu_seconds: float = 0


@contextmanager
def timed(server: Server) -> Iterator[Cost]:
    cost = Cost()
    gc.disable()  # a pause in the readers would be blamed on the server
    cpu, began = server.cpu_seconds(), time.monotonic()
    try:
        yield cost
    finally:
        cost.seconds, cost.cpu_seconds = time.monotonic() - began, server.cpu_seconds() - cpu
        gc.enable()


@dataclass(slots=True)
class Bench:
    model: Model
    kinds: Sequence[type[Server]]
    quick: bool
    _numbers: Iterator[int] = field(default_factory=count)

    def size(self, full: _Size, quick: _Size) -> _Size:
        return quick if self.quick else full

    @asynccontextmanager
    async def servers(self, *kinds: type[Server]) -> AsyncIterator[list[Server]]:
        """Those named, or else all that are being compared. They stay up together and take turns."""
        async with AsyncExitStack() as stack:
            url = self.model.address()
            yield [await stack.enter_async_context(running(kind, url)) for kind in kinds or self.kinds]

    def script(
        self,
        turns: int,
        deltas: int,
        *,
        per_second: float | None = None,
        pause_after: str | None = None,
        thread_id: str | None = None,
    ) -> list[Turn]:
        numbers = [next(self._numbers) for _ in range(turns)]
        made = [Turn(f"question-{n}", words(deltas, n), thread_id or f"thread-{n}") for n in numbers]
        self.model.will_answer({turn.prompt: turn.answer for turn in made}, per_second, pause_after)
        return made


async def at_once(server: Server, turns: Sequence[Turn], *, over_seconds: float = 0) -> Cost:
    async def play(at: int, turn: Turn) -> None:
        await asyncio.sleep(over_seconds * at / len(turns))
        await _play(server, turn)

    return await _verified(server, turns, lambda: asyncio.gather(*map(play, count(), turns)))


async def one_by_one(server: Server, turns: Sequence[Turn], *, rest_seconds: float = 0) -> Cost:
    async def play() -> None:
        for turn in turns:
            await asyncio.sleep(rest_seconds)
            await _play(server, turn)

    return await _verified(server, turns, play)


async def _play(server: Server, turn: Turn) -> None:
    turn.began = time.monotonic()
    await server.play(turn)


async def _verified(server: Server, turns: Sequence[Turn], play: Callable[[], Awaitable[object]]) -> Cost:
    with timed(server) as cost:
        await play()
    for turn in turns:
        turn.arrived = server.verify(turn)
    return cost
