"""The loads that the pipeline takes alone: many readers, and ten times as much of each thing."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from statistics import median
from typing import cast

from benchmarks._bench import Bench, at_once, one_by_one, timed
from benchmarks._figures import Figure
from benchmarks._servers import Pipeline
from benchmarks._turns import Invalid, Turn

_MOST_GROWTH = 1.5
_SHORT_ANSWER = 200  # deltas


async def readers(bench: Bench) -> list[Figure]:
    async with bench.servers(Pipeline) as (started,):
        server = cast("Pipeline", started)
        (turn,) = bench.script(1, bench.size(150, 10), per_second=30, pause_after="carries")
        await server.submit(turn)
        copies = [replace(turn, chunks=[]) for _ in range(bench.size(2000, 20))]
        watching = asyncio.gather(*map(server.watch, copies))
        peak = server.memory_bytes()
        while not (await asyncio.wait([watching], timeout=0.05))[0]:
            peak = max(peak, server.memory_bytes())
            if all(copy.chunks for copy in copies):  # so all are connected at once
                bench.model.carry_on()
        await watching
        connections = server.redis_connections_ever() - 1  # less the one that asks
        for copy in copies:
            server.verify(copy)
    load, megabytes = f"{len(copies):,} readers of one run", peak / 1e6
    return [
        Figure(f"{load}: Redis connections", "", {server.name: connections}, "under 20", connections < 20),
        Figure(f"{load}: memory, with Redis's", "MB", {server.name: megabytes}, "under 250", megabytes < 250),
    ]


async def deltas(bench: Bench) -> list[Figure]:
    few, rounds = bench.size((10_000, 5), (200, 1))
    async with bench.servers(Pipeline) as (server,):

        async def cost(size: int) -> float:
            spent = await one_by_one(server, bench.script(10 * few // size, size))
            return spent.cpu_seconds / (10 * few) * 1e6

        return [tenfold("Deltas in a turn: CPU per delta", "µs", await _alternately(cost, few, rounds))]


async def turns(bench: Bench) -> list[Figure]:
    few, rounds = bench.size((10, 3), (2, 1))
    async with bench.servers(Pipeline) as (server,):

        async def cost(size: int) -> float:
            spent = 0.0
            for _ in range(10 * few // size):
                thread = bench.script(size, _SHORT_ANSWER, thread_id=f"long-{time.monotonic_ns()}")
                spent += (await one_by_one(server, thread)).cpu_seconds
                await _require_thread(cast("Pipeline", server), thread)
            return spent / (10 * few) * 1000

        return [tenfold("Turns in a thread: CPU per turn", "ms", await _alternately(cost, few, rounds))]


async def threads(bench: Bench) -> list[Figure]:
    """A visit lists the threads, plays a turn in a new one, and opens that."""
    few, visits, batch = bench.size((500, 25, 50), (5, 2, 5))
    async with bench.servers(Pipeline, Pipeline) as started:
        servers = {few: cast("Pipeline", started[0]), 10 * few: cast("Pipeline", started[1])}
        for size, server in servers.items():
            for _ in range(size // batch):
                await at_once(server, bench.script(batch, 20))

        async def cost(size: int) -> float:
            server, new = servers[size], bench.script(visits, _SHORT_ANSWER)
            with timed(server) as spent:
                for turn in new:
                    await server.get("threads")
                    await server.play(turn)
                    await _require_thread(server, [turn])
            for turn in new:
                server.verify(turn)
            return spent.cpu_seconds / visits * 1000

        return [tenfold("Threads stored: CPU per visit", "ms", await _alternately(cost, few, 3))]


def tenfold(name: str, unit: str, costs: dict[int, float]) -> Figure:
    few, many = costs.values()
    values = {f"{size:,}": cost for size, cost in costs.items()}
    return Figure(name, unit, values, f"within {_MOST_GROWTH} times", many <= _MOST_GROWTH * few)


async def _alternately(cost: Callable[[int], Awaitable[float]], few: int, rounds: int) -> dict[int, float]:
    await cost(few)
    samples = [(await cost(few), await cost(10 * few)) for _ in range(rounds)]
    return dict(zip((few, 10 * few), map(median, zip(*samples, strict=True)), strict=True))


async def _require_thread(server: Pipeline, played: list[Turn]) -> None:
    runs = json.loads(await server.get(f"threads/{played[0].thread_id}?view=summary&limit=1000"))["runs"]
    if [run["id"] for run in runs] != [turn.run_id for turn in played]:
        raise Invalid(f"A thread of {len(played)} turns came back with {len(runs)}")
