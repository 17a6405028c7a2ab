"""The targets of `turnspec explore`. Prints the figures for the manual, and exits 1 if one is missed."""

import re
import sys
import tempfile
from argparse import ArgumentParser

from tests.stranger.exploring import explore
from tests.stranger.hidden import HIDDEN
from tests.stranger.run import check

_TURNS_A_SECOND, _SECONDS_TO_FIND, _STEPS = 20, 60, 12
_PLAYED = re.compile(
    r"Played ([\d,]+) stor\w+ and ([\d,]+) turns .*?\((\d+) turns? a second\)\. (Tried .*?)\."
)


def speed(seconds: int, seed: int) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        run = explore(folder, "--seconds", seconds, "--seed", seed)
    if run.code or not (played := _PLAYED.search(run.output)):
        print(run.output)
        return False
    stories, turns, rate, pairs = played.groups()
    print(f"Reference, {seconds} s: {stories} stories, {turns} turns, {rate} turns a second. {pairs}.\n")
    return int(rate) >= _TURNS_A_SECOND


def finding(switch: str, seconds: int, seed: int, jobs: int) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        run = explore(folder, "--seconds", seconds, "--seed", seed, "--jobs", jobs, switches=[switch])
    played = _PLAYED.search(run.output)
    if not (played and run.code == 1 and run.file):
        print(f"| `{switch}` | missed | | | |\n{run.output}", flush=True)
        return False
    print(f"| `{switch}` | {played[1]} | {played[2]} | {run.seconds} s | {run.steps} |", flush=True)
    return run.seconds <= _SECONDS_TO_FIND and run.steps <= _STEPS


def show_what_the_scenarios_meet() -> None:
    scenarios = check([], "ai-sdk", [*HIDDEN])["scenarios"]
    caught = [each for each in scenarios if each["status"] not in {"passed", "unsupported"}]
    passed = sum(each["status"] == "passed" for each in scenarios)
    print(f"\nWith all ten switched on, {passed} written scenarios pass, and {len(caught)} do not.")
    for each in caught:
        print(f"{each['location']} {each['name']}: {(each['failure'] or {}).get('message')}")


def main() -> int:
    parser = ArgumentParser(prog="python -m benchmarks.explore", description=__doc__)
    parser.add_argument("words", nargs="*", help="only these: speed, written, or part of a defect's name")
    parser.add_argument("--seed", type=int, default=1, metavar="S")
    parser.add_argument("--seconds", type=int, default=_SECONDS_TO_FIND, metavar="N", help="for each defect")
    parser.add_argument("--jobs", type=int, default=3, metavar="N", help="copies of the stranger")
    options = parser.parse_args()

    def is_wanted(name: str) -> bool:
        return any(word in name for word in options.words or [""])

    met = [speed(30, options.seed)] if is_wanted("speed") else []
    if switches := [*filter(is_wanted, HIDDEN)]:
        print("| Defect | Stories | Turns | Found and shrunk in | Steps |\n|---|--:|--:|--:|--:|")
        met += [finding(switch, options.seconds, options.seed, options.jobs) for switch in switches]
    if is_wanted("written"):
        show_what_the_scenarios_meet()
    print(f"\n{sum(met)} of {len(met)} targets are met")
    return int(not (all(met) and (met or is_wanted("written"))))


if __name__ == "__main__":
    sys.exit(main())
