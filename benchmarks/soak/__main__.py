"""The explorer's stories, many at once, under random faults. Exits 1 on a violation, 2 if it cannot tell."""

import signal
import sys
import threading
import time
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from random import Random

from benchmarks.soak._deployment import Deployment, deployed
from benchmarks.soak._levels import MIB, growth, leftovers, level_of, settled
from benchmarks.soak._network import leave_the_machines_network
from benchmarks.soak._player import Player, Shared, mark_of
from benchmarks.soak._playing import ending_of, violations
from turnspec.common.errors import UsageError
from turnspec.explorer.generating import stories
from turnspec.explorer.story_actions import actions_for
from turnspec.explorer.variations import variations_for
from turnspec.harness import CannotTell
from turnspec.replay import ScriptedProvider

_STORIES_AT_ONCE = 24
_MOST_SHOWN = 10
_TURNS_BETWEEN_LINES = 1000


def _options() -> Namespace:
    parser = ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--turns", type=int, default=1000, metavar="N", help="at least; 1,000 by default")
    parser.add_argument("--seed", type=int, default=1, metavar="S", help="picks the stories and the faults")
    parser.add_argument("--namespaces", action="store_true", help="also cut links between network namespaces")
    options = parser.parse_args()
    if options.turns < 1:
        parser.error("--turns must be at least 1")
    return options


class _Soak:
    def __init__(self, deployment: Deployment, provider: ScriptedProvider, seed: int) -> None:
        self.found: list[str] = []
        self.endings: Counter[str] = Counter()
        self.shared = Shared(deployment.reference, deployment.urls, provider)
        self._deployment, self._random = deployment, Random(f"faults {seed}")
        self._stories = enumerate(stories(variations_for(self.shared.claims), self.shared.claims, seed))
        self._lock, self._began = threading.Lock(), time.monotonic()

    def run_to(self, turns: int) -> None:
        calm = threading.Event()
        with ThreadPoolExecutor(_STORIES_AT_ONCE + 1) as pool:
            try:
                faults = pool.submit(self._deployment.suffer, self._random, calm)
                faults.add_done_callback(lambda _: calm.set())
                for user in [pool.submit(self._use, turns, calm) for _ in range(_STORIES_AT_ONCE)]:
                    user.result()
            finally:
                calm.set()
            faults.result()

    def _use(self, turns: int, calm: threading.Event) -> None:
        while self.endings.total() < turns and not calm.is_set():
            with self._lock:
                number, story = next(self._stories)
            player = Player(self.shared, mark_of(number))
            actions = actions_for(story, self.shared.claims, mark_of(number)).actions
            found = violations(player, actions, self._deployment.exposed)
            with self._lock:
                before = self.endings.total()
                self.endings.update(ending_of(turn) for turn in player.history.turns)
                self.report(found)
                if before // _TURNS_BETWEEN_LINES < self.endings.total() // _TURNS_BETWEEN_LINES:
                    print(
                        f"{self.endings.total():,} turns in {time.monotonic() - self._began:.0f} s",
                        flush=True,
                    )

    def report(self, found: list[str]) -> None:
        for violation in found[: max(0, _MOST_SHOWN - len(self.found))]:
            print(f"\n{violation}\n", flush=True)
        self.found += found


def _soak(deployment: Deployment, provider: ScriptedProvider, turns: int, seed: int) -> int:
    soak, levels = _Soak(deployment, provider, seed), [level_of(deployment)]
    # The rest after the first third gives the level of processes that are warm.
    try:
        for part in (turns // 3, turns):
            soak.run_to(part)
            levels.append(settled(deployment, levels[0]))
        soak.report([*leftovers(levels[0], levels[2]), *growth(levels[1], levels[2])])
    finally:  # one that is interrupted still says how far it got
        strays = [f"A call belongs to no story: {call.refusal}" for call in soak.shared.stray_calls()]
        soak.report([*deployment.complaints(), *strays])
        _show("Faults", deployment.faults + soak.shared.counts)
        _show(f"Endings of {soak.endings.total():,} turns", soak.endings)
        print(f"Violations: {len(soak.found):,}")
    start, warm, end = levels
    print(f"Redis keys: {len(start.keys)} at the start, {len(end.keys)} at the end")
    for name, before in warm.memory.items():
        print(f"Memory, {name}: {before / MIB:.1f} MiB when warm, {end.memory[name] / MIB:.1f} at the end")
    return len(soak.found)


def _show(title: str, counts: Mapping[str, int]) -> None:
    print(f"{title}: {', '.join(f'{count:,} {name}' for name, count in sorted(counts.items()))}")


def main() -> int:
    options, began = _options(), time.monotonic()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that its processes go with it
    try:
        if options.namespaces:
            leave_the_machines_network()
        with ScriptedProvider() as provider, deployed(provider.url, apart=options.namespaces) as deployment:
            print(f"Turns: {options.turns:,}, seed {options.seed}, stored in {deployment.store}", flush=True)
            found = _soak(deployment, provider, options.turns, options.seed)
    except (CannotTell, UsageError, KeyboardInterrupt) as error:
        print(f"The soak did not finish. {error}", file=sys.stderr)
        return 2
    print(f"Time: {time.monotonic() - began:.0f} s")
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
