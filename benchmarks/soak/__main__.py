"""Runs turns through real processes under random faults. Exits 1 on a violation, 2 if it cannot tell."""

import asyncio
import signal
import sys
import threading
import time
from argparse import ArgumentParser, Namespace
from collections import Counter, defaultdict
from collections.abc import Mapping
from random import Random

import aiohttp

from benchmarks.soak._deployment import Deployment, deployed
from benchmarks.soak._judging import violations
from benchmarks.soak._levels import MIB, growth, leftovers, level_of, settled
from benchmarks.soak._plan import PlannedTurn, last_word, plan
from benchmarks.soak._users import Users
from turnspec._errors import UsageError
from turnspec.harness import CannotTell
from turnspec.replay import ReceivedCall, ScriptedProvider

_THREADS_AT_ONCE = 24
_MOST_SHOWN = 10


def _options() -> Namespace:
    parser = ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--turns", type=int, default=1000, metavar="N", help="1,000 by default")
    parser.add_argument("--seed", type=int, default=1, metavar="S", help="picks the turns and the faults")
    options = parser.parse_args()
    if options.turns < 1:
        parser.error("--turns must be at least 1")
    return options


async def _under_faults(
    deployment: Deployment, users: Users, threads: list[list[PlannedTurn]], random: Random
) -> None:
    calm = threading.Event()
    talking = asyncio.create_task(users.hold(threads, _THREADS_AT_ONCE))
    talking.add_done_callback(lambda _: calm.set())
    try:
        await asyncio.gather(talking, asyncio.to_thread(deployment.suffer, random, calm))
    finally:
        talking.cancel()


async def _soak(deployment: Deployment, provider: ScriptedProvider, turns: int, seed: int) -> list[str]:
    threads, random = plan(seed, turns), Random(f"faults {seed}")
    endings = [[last_word(thread)] for thread in threads]
    for turn in (turn for thread in threads + endings for turn in thread):
        provider.script(turn.prompt, turn.replies, turn.holds)
    levels, third = [level_of(deployment)], len(threads) // 3
    timeout, connector = aiohttp.ClientTimeout(), aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(timeout=timeout, connector=connector) as http:
        users = Users(http, deployment.urls, Random(f"servers {seed}"))
        # The rest after the first third gives the level of processes that are warm.
        for part in (threads[:third], threads[third:]):
            await _under_faults(deployment, users, part, random)
            levels.append(await asyncio.to_thread(settled, deployment, levels[0]))
        await users.hold(endings, _THREADS_AT_ONCE)
        reopened = [await users.reopen(thread[0].thread_id) for thread in threads if not users.problems]
    if users.problems:
        return users.problems
    start, warm, end = levels
    stored = [turn.stored for thread in threads for turn in thread if turn.stored]
    _show("Faults", deployment.faults + users.counts)
    _show("Endings", Counter(run.error.code if run.error else run.status for run in stored))
    print(f"Redis keys: {len(start.keys)} at the start, {len(end.keys)} at the end")
    for name, before in warm.memory.items():
        print(f"Memory, {name}: {before / MIB:.1f} MiB when warm, {end.memory[name] / MIB:.1f} at the end")
    calls: dict[str | None, list[ReceivedCall]] = defaultdict(list)
    for call in provider.calls:
        calls[call.prompt].append(call)
    found = [f"The provider could not read a call: {call.refusal}" for call in calls[None]]
    for thread, ending, runs in zip(threads, endings, reopened, strict=True):
        found += violations(thread + ending, calls, runs, deployment.exposed)
    return [*found, *leftovers(start, end), *growth(warm, end)]


def _show(title: str, counts: Mapping[str, int]) -> None:
    print(f"{title}: {', '.join(f'{count:,} {name}' for name, count in sorted(counts.items()))}")


def main() -> int:
    options, began = _options(), time.monotonic()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that its processes go with it
    try:
        with ScriptedProvider() as provider, deployed(provider.url) as deployment:
            print(f"Turns: {options.turns:,}, seed {options.seed}, stored in {deployment.store}", flush=True)
            found = asyncio.run(_soak(deployment, provider, options.turns, options.seed))
            found[:0] = deployment.complaints()
    except (CannotTell, UsageError, KeyboardInterrupt) as error:
        print(f"The soak did not finish. {error}", file=sys.stderr)
        return 2
    for violation in found[:_MOST_SHOWN]:
        print(f"\n{violation}")
    print(f"\nViolations: {len(found):,}, in {time.monotonic() - began:.0f} s")
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
