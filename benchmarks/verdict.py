"""Times `turnspec check` on one copy of the stranger, beside a release. Exits 1 if it has become slower."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser
from pathlib import Path
from statistics import median
from typing import NamedTuple

_ROOT = Path(__file__).parents[1]
_RELEASE, _AIM = "f5928d4", 0.4


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float  # of the suite, and of each process that it waited for
    scenarios: int


def cost_of(tree: Path, protocol: str) -> Cost:
    """The tree's own suite, on its own stranger."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tree / "support"), str(tree)])}

    def python(*arguments: str) -> None:
        command = [sys.executable, *arguments]
        subprocess.run(command, cwd=tree, env=environment, check=True, capture_output=True, text=True)

    with tempfile.TemporaryDirectory() as folder:
        python("-m", "tests.stranger.target", folder, protocol)
        began, cpu = time.monotonic(), _cpu_seconds()
        python("-c", "from turnspec.cli import main; main()", "check", "--config", folder, "--report", folder)
        seconds, scenarios = time.monotonic() - began, json.loads(Path(folder, "results.json").read_bytes())
    return Cost(seconds, _cpu_seconds() - cpu, sum(it["status"] == "passed" for it in scenarios["scenarios"]))


def _cpu_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def _unpack(commit: str, folder: Path) -> None:
    archive = subprocess.run(["git", "archive", commit], cwd=_ROOT, check=True, capture_output=True)
    subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
    subprocess.run(
        [sys.executable, "-m", "compileall", "-q", "support", "tests/stranger"], cwd=folder, check=True
    )


def main() -> int:
    parser = ArgumentParser(prog="python -m benchmarks.verdict", description=__doc__)
    parser.add_argument("--against", default=_RELEASE, metavar="COMMIT", help=f"by default {_RELEASE}")
    parser.add_argument("--protocol", default="ai-sdk", choices=["ai-sdk", "ag-ui"])
    parser.add_argument("--rounds", type=int, default=3, choices=range(1, 10), metavar="N")
    options = parser.parse_args()
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.2f}")
    with tempfile.TemporaryDirectory() as folder:
        trees = {options.against: Path(folder), "now": _ROOT}
        costs: dict[str, list[Cost]] = {name: [] for name in trees}
        try:
            _unpack(options.against, Path(folder))
            for name in [*trees] * options.rounds:  # in turn, so that drift hits both alike
                costs[name].append(cost_of(trees[name], options.protocol))
        except subprocess.CalledProcessError as error:
            print(f"There are no figures. {error}\n{error.stdout or ''}{error.stderr or ''}", file=sys.stderr)
            return 2
    before, now = (Cost(*map(median, zip(*each, strict=True))) for each in costs.values())
    for name, cost in zip(trees, (before, now), strict=True):
        print(f"{name:<10}{cost.seconds:6.1f} s{cost.cpu_seconds:7.1f} s of CPU{cost.scenarios:6.0f} passed")
    ratio = now.seconds / before.seconds
    print(f"{ratio:.2f} times as long  [at most 1, and toward {_AIM}: {'met' if ratio <= 1 else 'MISSED'}]")
    return int(ratio > 1)


if __name__ == "__main__":
    sys.exit(main())
