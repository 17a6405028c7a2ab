"""A violation of a law is charged to the law's own scenario, once the run is over."""

from typing import Any

from turnspec.gherkin.editions import FEATURES, in_edition, prune
from turnspec.gherkin.laws import chapter_of_laws, law_of
from turnspec.harness import Target
from turnspec.harness.outcome import Outcome
from turnspec.runner.expected_failures import allow_for_expected, names_of


def charge_laws(features: list[Any], reporters: list[Any], target: Target | None) -> None:
    """Gives each law's scenario its outcome. If a broken law's scenario was not in the run, it is added."""
    cases = [case for feature in features for case in feature.walk_scenarios()]
    played = [(case, case.turnspec_outcome) for case in cases if hasattr(case, "turnspec_outcome")]
    broken: dict[str, Outcome] = {}  # with the evidence of its first violation
    shown_by: dict[str, Any] = {}
    violations = [(law, case, outcome) for case, outcome in played for law in outcome.violations]
    # The law's own scenario is the simplest that can show it.
    for law, case, outcome in sorted(violations, key=lambda each: law_of(each[1]) != each[0]):
        violation = outcome.violations[law]
        charged = outcome.model_copy(update={"status": "failed", "failure": violation, "reason": None})
        shown_by.setdefault(law, case)
        if failure := broken.setdefault(law, charged).failure:
            failure.add_occurrence(violation, f"{names_of(case)[0]} ({case.location.basename()}:{case.line})")
    own = {law: case for case in cases if (law := law_of(case))}
    if missing := broken.keys() - own.keys():
        added, edition = chapter_of_laws(), target.edition if target else None
        if prune(added, lambda part: law_of(part) in {None, *missing} and in_edition(part, edition)):
            own |= {law: case for case in added.walk_scenarios() if (law := law_of(case))}
            for reporter in reporters:
                reporter.feature(added)
    # Only a run of everything shows that a law no longer belongs among the expected failures.
    chapters = {feature.location.basename() for feature in features}
    everything = len(played) == len(cases) and {path.name for path in FEATURES.glob("*.feature")} <= chapters
    for law, case in own.items():
        outcome = getattr(case, "turnspec_outcome", None)
        if law in broken:
            steps = {"steps": outcome.steps if outcome else [], "seconds": outcome.seconds if outcome else 0}
            outcome = broken[law].model_copy(update=steps)
            case.turnspec_shown_by = shown_by[law]
        if outcome:
            expected = target.expected_failures if target else {}
            case.turnspec_outcome = allow_for_expected(outcome, case, expected, run_is_over=everything)
