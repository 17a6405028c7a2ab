"""`make test-stranger`: each defect breaks its promise, in words that name it, and no design breaks any.

Each run is a real `turnspec check`, in a process forked from this one so that the imports are paid for once.
"""

import argparse
import json
import os
import random
import signal
import sys
import tempfile
from contextlib import suppress
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import turnspec.cli
from tests.stranger.catalogue import defects, place_of, places, promise_of
from tests.stranger.designs import DESIGNS
from tests.stranger.target import write_target
from turnspec.harness.engine import replaying
from turnspec.harness.page.browser import find_browser

SHORT_PATIENCE_SECONDS = 3
MOST_FINDINGS = 2
_SOUND = {"passed", "unsupported"}


class SetUpFault(Exception):
    pass


def check(features, protocol, switches, **keys):
    """The run's results file."""
    with tempfile.TemporaryDirectory(prefix="turnspec-stranger-") as folder:
        target, console = write_target(folder, protocol, switches, **keys), Path(folder, "console")
        sys.argv = ["turnspec", "check", *features, "--config", str(target), "--report", folder]
        with console.open("w") as sys.stdout, suppress(SystemExit):
            sys.stderr = sys.stdout
            turnspec.cli.main()
        sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
        if not (file := Path(folder, "results.json")).exists():
            raise RuntimeError(console.read_text())
        results = json.loads(file.read_text())
        if results["problem"]:
            raise SetUpFault(f"{' '.join(switches)} over {protocol}: {results['problem']}")
        return results


def try_defect(defect):
    """Whether it was caught, and a report of that."""
    place = place_of(defect)
    patience = {"patience_seconds": SHORT_PATIENCE_SECONDS} if defect.waits else {}
    replaying._SECONDS_IN_A_RUN = 0  # to fail once is enough. This process is for this defect alone.
    try:
        results = check(
            [place.location], defect.protocol, [defect.switch], unclaimed=defect.unclaimed.split(), **patience
        )
    except SetUpFault as fault:
        caught = defect.stops_the_run and defect.says in str(fault)
        return caught, f"{'caught' if caught else 'MISSED'}  {fault!s:.1000}", None
    return _judge(defect, results)


def try_page_defects(together):
    """A browser is costly, so they share one, and no failure is played again."""
    replaying._SECONDS_IN_A_RUN = 0
    locations = [place_of(defect).location for defect in together]
    results = check(locations, "page", [defect.switch for defect in together])
    verdicts = []
    for defect, location in zip(together, locations, strict=True):
        own = [each for each in results["scenarios"] if each["location"] == location]
        caught, report, _ = _judge(defect, results | {"scenarios": own})
        if not own[0]["evidence"]["screenshots"]:
            caught, report = False, f"{report}\n        MISSED its screenshot"
        verdicts.append((caught, report))
    return all(caught for caught, _ in verdicts), "\n".join(report for _, report in verdicts), None


def _judge(defect, results):
    place, promise = place_of(defect), promise_of(defect)
    titles = [each["title"] for each in results["findings"]]
    judged = [
        each for each in results["scenarios"] if each["rule"] == promise and each["status"] != "not_run"
    ]
    caught = any(each["status"] == "failed" and defect.says in _said(each) for each in judged)
    caught &= not defect.finding or [defect.finding in title for title in titles] == [True]
    lines = [f"{'caught' if caught else 'MISSED'}  {defect.switch} over {defect.protocol}: {promise}"]
    if not caught:
        lines.append(f"{place.location} should have led to: {defect.says} {defect.finding}. It gave {titles}")
    lines += [f"{each['status']}: {_said(each):.300}" for each in judged]
    return caught, "\n        ".join(lines), None


def count_findings(defect):
    """Whether a whole run gives few enough findings, each of which its rerun command gives again."""
    run = partial(
        check, protocol=defect.protocol, switches=[defect.switch], patience_seconds=SHORT_PATIENCE_SECONDS
    )
    try:
        findings = run([])["findings"]
    except SetUpFault as fault:
        return defect.stops_the_run, f"set-up  {fault!s:.300}", None
    right = 1 <= len(findings) <= MOST_FINDINGS and defect.finding in "".join(
        each["title"] for each in findings
    )
    lines = [f"{len(findings)} found {defect.switch} over {defect.protocol}"]
    for finding in findings:
        again = run(finding["rerun"].split()[-1:])["findings"]
        repeats = finding["title"] in [each["title"] for each in again]
        right &= repeats or finding["intermittent"]
        notes = [f"{len(finding['scenarios'])} scenarios", *["intermittent"] * finding["intermittent"]]
        notes += [] if repeats else [f"NOT REPEATED by {finding['rerun'].split()[-1]}"]
        lines.append(f"{finding['title']} ({', '.join(notes)}): {finding['seen']!r:.160}")
    return right, "\n        ".join(lines), None


def try_design(design):
    """Whether it was left unblamed, a report of that, and what became of each scenario."""
    results = check(design.features, design.protocol, design.switches, unclaimed=design.unclaimed)
    scenarios = results["scenarios"]
    blamed = [each for each in scenarios if each["status"] not in _SOUND]
    passed = sum(each["status"] == "passed" for each in scenarios)
    lines = [
        f"{'BLAMED' if blamed else 'sound '}  {design.name} over {design.protocol}: {passed} scenarios passed"
    ]
    lines += [line for each in blamed for line in _details(each)]
    outcomes = {
        each["location"]: (each["status"], *(step["status"] for step in each["steps"])) for each in scenarios
    }
    return not blamed, "\n        ".join(lines), outcomes


def _said(scenario):
    return (scenario["failure"] or {}).get("message") or scenario["reason"] or ""


def _details(scenario):
    failure = scenario["failure"] or {}
    yield f"{scenario['location']} {scenario['status']}: {_said(scenario):.300}"
    yield from (
        f"  {key}: {failure[key]!r:.300}" for key in ("expected", "seen", "seen_in") if failure.get(key)
    )


def _try(subject):
    if isinstance(subject, list):
        return try_page_defects(subject)
    return (try_design if subject in DESIGNS else try_defect)(subject)


def _differences(runs):
    """Each scenario whose outcome was not the same in every run of a design."""
    for design, outcomes in runs.items():
        for location in sorted(set().union(*outcomes)):
            if len(seen := {each.get(location) for each in outcomes}) > 1:
                yield f"VARIED  {design.name} over {design.protocol}: {location} gave {seen}"


def _never_played(runs):
    """Between them, the designs claim and do all that they can, so one passes each portable scenario."""
    if all(design in runs for design in DESIGNS):
        passed = {
            where
            for design in DESIGNS
            for where, (status, *_) in runs[design][0].items()
            if status == "passed"
        }
        # A stream of either protocol has no cursors.
        for place in (
            each for each in places() if each.location not in passed and "needs.cursors" not in each.tags
        ):
            yield f"UNTRIED {place.location} {place.scenario}"


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.stranger.run", description=__doc__)
    parser.add_argument("words", nargs="*", help="only the defects and designs that mention one of these")
    parser.add_argument("--repeat", type=int, metavar="N", help="run each design N times, and compare")
    parser.add_argument("--findings", action="store_true", help="count each defect's findings in a whole run")
    parser.add_argument("--sample", type=int, metavar="N", help="only N of them, the same ones each time")
    options = parser.parse_args()
    subjects = DESIGNS * options.repeat if options.repeat else [*DESIGNS, *defects()]
    if options.findings:
        subjects = [*{each.switch: each for each in reversed(defects())}.values()][::-1]
    chosen = [each for each in subjects if any(word in repr(each) for word in options.words or [""])]
    if not (find_browser() or os.environ.get("CI")):
        print("Without Chromium, the page's design and its defects are skipped.")
        chosen = [each for each in chosen if each.protocol != "page"]
    chosen = random.Random(1).sample(chosen, options.sample) if options.sample else chosen
    on_the_page = [each for each in chosen if each.protocol == "page" and each not in DESIGNS]
    together = [each for each in on_the_page if not each.freezes]
    if together and not options.findings:
        chosen = [together, *(each for each in chosen if each not in together)]
    check([places()[0].location], "ai-sdk", [])  # whatever this imports and compiles, each fork has
    signal.signal(
        signal.SIGTERM, signal.SIG_DFL
    )  # that run made it Ctrl-C, and the pool ends its forks with it
    right, runs = 0, {}
    # Much of a run is waiting, so there are more of them than cores.
    with get_context("fork").Pool(2 * os.cpu_count(), maxtasksperchild=1) as pool:
        verdicts = pool.imap(count_findings if options.findings else _try, chosen)
        for subject, (was_right, report, outcomes) in zip(chosen, verdicts, strict=True):
            print(report, flush=True)
            right += was_right
            if outcomes:
                runs.setdefault(subject, []).append(outcomes)
    complaints = [*_differences(runs), *_never_played(runs)]
    print(*complaints, f"{right} of {len(chosen)} verdicts were right", sep="\n")
    return not chosen or right < len(chosen) or bool(complaints)


if __name__ == "__main__":
    sys.exit(main())
