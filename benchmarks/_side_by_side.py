"""The loads that every server takes. Servers alternate within each round, so drift hits them alike."""

from collections.abc import Callable
from statistics import median, quantiles

from benchmarks._bench import Bench, Cost, at_once, one_by_one
from benchmarks._figures import Figure
from benchmarks._servers import AiSdk, DurablePipeline, Pipeline, Relay, Server

_WARM_UP_ROUNDS = 2  # V8 compiles hot code, and every server opens its connections


async def long(bench: Bench) -> list[Figure]:
    return await _unpaced(bench, 1, bench.size(10_000, 200), times_as_fast=3)


async def burst(bench: Bench) -> list[Figure]:
    return await _unpaced(bench, bench.size(50, 5), 200, times_as_fast=2)


async def paced(bench: Bench) -> list[Figure]:
    count, deltas, rounds = bench.size((100, 240, 3), (5, 10, 1))
    cpu: dict[str, list[float]] = {}
    delays: dict[str, list[float]] = {}
    async with bench.servers() as servers:
        for server in servers:
            await at_once(server, bench.script(count, deltas // 4, per_second=30))
        for server in servers * rounds:
            turns = bench.script(count, deltas, per_second=30)
            # Starting over a second puts the turns out of step with each other, as real ones are.
            cost = await at_once(server, turns, over_seconds=bench.size(1, 0.1))
            cpu.setdefault(server.name, []).append(cost.cpu_seconds / (count * deltas) * 1e6)
            delays.setdefault(server.name, []).extend(
                (arrived - sent) * 1000
                for turn in turns
                for sent, arrived in zip(bench.model.sent_at(turn.prompt), turn.arrived, strict=True)
            )
    load = f"{count} turns at 30 deltas a second"
    cheap, prompt = "with fsync, within 2.3 times the relay", "with fsync, no more than the AI SDK"
    per_delta = {name: median(values) for name, values in cpu.items()}
    p50, p99 = ({name: quantiles(all_, n=100)[at] for name, all_ in delays.items()} for at in (49, 98))
    return [
        _against(
            Relay, f"{load}: CPU per delta", "µs", per_delta, cheap, lambda it: 2.3 * it, DurablePipeline
        ),
        Figure(f"{load}: model to reader, median", "ms", p50),
        _against(AiSdk, f"{load}: model to reader, p99", "ms", p99, prompt, lambda it: it, DurablePipeline),
    ]


async def idle(bench: Bench) -> list[Figure]:
    waits: dict[str, list[float]] = {}
    async with bench.servers() as servers:
        for server in servers:
            await one_by_one(server, bench.script(bench.size(100, 2), 20))
        for server in servers * bench.size(3, 1):
            await one_by_one(server, turns := bench.script(bench.size(20, 2), 20), rest_seconds=0.05)
            waits.setdefault(server.name, []).extend((it.arrived[0] - it.began) * 1000 for it in turns)
    medians = {name: median(values) for name, values in waits.items()}
    name, target = "An idle server: submit to first text", "within 10 ms of the relay"
    return [_against(Relay, name, "ms", medians, target, lambda theirs: theirs + 10)]


async def _unpaced(bench: Bench, count: int, deltas: int, *, times_as_fast: int) -> list[Figure]:
    warm_up, rounds = bench.size((_WARM_UP_ROUNDS, 7), (0, 1))
    costs: dict[str, list[Cost]] = {}
    events: dict[str, list[int]] = {}
    async with bench.servers() as servers:
        for server in servers * (warm_up + rounds):
            turns = bench.script(count, deltas)
            costs.setdefault(server.name, []).append(await at_once(server, turns))
            events.setdefault(server.name, []).extend(
                sum(bool(server.text_in(data)) for _, data in turn.frames()) for turn in turns
            )
    counted = {name: each[warm_up:] for name, each in costs.items()}
    times = {name: median(cost.seconds for cost in each) * 1000 for name, each in counted.items()}
    # The system counts CPU time in ticks of 10 ms, so the rounds are added up.
    cpu = {name: sum(cost.cpu_seconds for cost in each) for name, each in counted.items()}
    per_delta = {name: seconds / (rounds * count * deltas) * 1e6 for name, seconds in cpu.items()}
    load = f"{count} turns of {deltas} deltas at once" if count > 1 else f"One turn of {deltas:,} deltas"
    target = f"at least {times_as_fast} times as fast as the AI SDK"
    return [
        _against(AiSdk, f"{load}: time", "ms", times, target, lambda theirs: theirs / times_as_fast),
        Figure(f"{load}: CPU per delta", "µs", per_delta),
        # A server that merges deltas does far less work, so the two figures above are not like for like.
        Figure(f"{load}: events that carry a turn's text", "", {it: median(n) for it, n in events.items()}),
    ]


def _against(
    rival: type[Server],
    name: str,
    unit: str,
    values: dict[str, float],
    target: str,
    limit: Callable[[float], float],
    ours: type[Server] = Pipeline,
) -> Figure:
    if not {ours.name, rival.name} <= values.keys():
        return Figure(name, unit, values, target)
    return Figure(name, unit, values, target, values[ours.name] <= limit(values[rival.name]))
