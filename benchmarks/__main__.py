"""Measures the pipeline beside the AI SDK and a bare relay. Exits 1 on a missed target, 2 on a fault."""

import os
import platform
import resource
import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

import aiohttp
import uvloop

from benchmarks import _growth, _hydration, _side_by_side
from benchmarks._bench import Bench
from benchmarks._chart import chart
from benchmarks._figures import Figure, shown
from benchmarks._model import scripted_model
from benchmarks._servers import AiSdk, DurablePipeline, Pipeline, Relay, Server
from benchmarks._turns import Invalid
from turnspec.common.errors import UsageError
from turnspec.harness import CannotTell

_LOADS = {
    load.__name__: load
    for load in (
        *(_side_by_side.paced, _side_by_side.idle, _side_by_side.long, _side_by_side.burst),
        *(_growth.readers, _growth.deltas, _growth.turns, _growth.threads, _hydration.hydration),
    )
}
_SERVERS: dict[str, type[Server]] = {
    "turnspec": Pipeline,
    "fsync": DurablePipeline,
    "ai-sdk": AiSdk,
    "relay": Relay,
}


def _options() -> Namespace:
    parser = ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("loads", nargs="*", metavar="LOAD", help=f"of {', '.join(_LOADS)}; by default all")
    parser.add_argument("--server", action="append", choices=_SERVERS, help="compare only these")
    parser.add_argument("--quick", action="store_true", help="tiny loads: checks the text, judges no time")
    parser.add_argument("--chart", type=Path, metavar="FILE.svg", help="draw the comparison")
    options = parser.parse_args()
    if unknown := [name for name in options.loads if name not in _LOADS]:
        parser.error(f"there is no load {unknown[0]!r}: choose from {', '.join(_LOADS)}")
    if options.chart and not options.chart.parent.is_dir():
        parser.error(f"there is no folder {options.chart.parent} for the chart")
    return options


def _print(figure: Figure, *, judge: bool) -> None:
    verdict = {True: "met", False: "MISSED", None: "not judged"}[figure.met if judge else None]
    print(f"\n{figure.name}" + (f"  [{figure.target}: {verdict}]" if figure.target else ""))
    for name, value in figure.values.items():
        print(f"  {name:<16}{shown(value):>8} {figure.unit}", flush=True)


def main() -> int:
    options = _options()
    with suppress(ValueError, OSError):  # each reader takes a descriptor
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    print(f"{machine}, Python {platform.python_version()}, load average {os.getloadavg()[0]:.2f}")
    figures: list[Figure] = []
    with scripted_model() as model:
        bench = Bench(
            model, [_SERVERS[name] for name in dict.fromkeys(options.server or _SERVERS)], options.quick
        )
        for name in options.loads or _LOADS:
            try:
                measured = uvloop.run(_LOADS[name](bench))
            except (Invalid, UsageError, CannotTell, aiohttp.ClientError, TimeoutError) as error:
                print(f"\nThe load {name} has no figures. {error or 'It timed out.'}", file=sys.stderr)
                return 2
            for figure in measured:
                _print(figure, judge=not options.quick)
            figures += measured
    if options.chart:
        options.chart.write_text(chart(figures), encoding="utf-8")
    return int(not options.quick and any(figure.met is False for figure in figures))


if __name__ == "__main__":
    sys.exit(main())
