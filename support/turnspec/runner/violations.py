"""The laws judge every scenario. A violation is charged to the law's own scenario, once the run is over."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from behave import parser

from turnspec.gherkin.editions import FEATURES, is_packaged, prune
from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.checks import LAWS
from turnspec.harness.engine.compacting import compact
from turnspec.harness.engine.diagnosis import diagnosed
from turnspec.harness.engine.evidence import evidence_of
from turnspec.harness.engine.verdicts import allow_for_expected, failure_of, names_of
from turnspec.harness.errors import BrokenPromise, NotChecked
from turnspec.harness.history import History
from turnspec.harness.outcome import Evidence, Outcome

_TAG_PREFIX = "law."


def violations_in(history: History) -> Iterator[tuple[str, BrokenPromise]]:
    """The first violation of each law, with the law's name."""
    for name, law in LAWS.items():
        try:
            with suppress(NotChecked):
                law(history)
        except BrokenPromise as violation:
            yield name, violation


def law_of(part: Any) -> str | None:
    """The law that a packaged rule or scenario stands for."""
    tags = getattr(part, "effective_tags", part.tags) if is_packaged(part) else ()
    return next((tag.removeprefix(_TAG_PREFIX) for tag in tags if tag.startswith(_TAG_PREFIX)), None)


def judge_by_laws(scenario: Scenario, case: Any) -> None:
    """Leaves the violations on behave's scenario, each as the outcome that its law would have."""
    found = dict(violations_in(history := scenario.history))
    evidence = evidence_of(history, scenario.began) if found else Evidence()
    case.turnspec_violations = {
        law: Outcome(status="failed", failure=diagnosed(failure_of(violation), history), evidence=evidence)
        for law, violation in found.items()
    }
    compact(*case.turnspec_violations.values())


def charge_laws(features: list[Any], reporters: list[Any], expected: Mapping[str, str]) -> None:
    """Gives each law's scenario its outcome. If a broken law's scenario was not in the run, it is added."""
    cases = [case for feature in features for case in feature.walk_scenarios()]
    broken: dict[str, Outcome] = {}  # with the evidence of its first violation
    for case in cases:
        for law, outcome in getattr(case, "turnspec_violations", {}).items():
            if failure := broken.setdefault(law, outcome).failure:
                failure.seen_in.append(f"{names_of(case)[0]} ({case.location.basename()}:{case.line})")
    own = {law: case for case in cases if (law := law_of(case))}
    if missing := broken.keys() - own.keys():
        added = parser.parse_file(str(FEATURES / "always.feature"))
        prune(added, lambda part: law_of(part) in {None, *missing})
        own |= {law: case for case in added.walk_scenarios() if (law := law_of(case))}
        for reporter in reporters:
            reporter.feature(added)
    # Only a run of everything shows that a law no longer belongs among the expected failures.
    chapters = {feature.location.basename() for feature in features}
    everything = all(hasattr(case, "turnspec_outcome") for case in cases) and all(
        path.name in chapters for path in FEATURES.glob("*.feature")
    )
    for law, case in own.items():
        outcome = broken.get(law) or getattr(case, "turnspec_outcome", None)
        if outcome and (outcome.status != "passed" or everything):
            case.turnspec_outcome = allow_for_expected(outcome, case, expected)
