"""The laws judge every scenario. A violation is charged to the law's own scenario, once the run is over."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from behave import parser

from turnspec.harness._errors import BrokenPromise, NotChecked
from turnspec.harness._record import Outcome
from turnspec.harness._runners.diagnosis import diagnosed
from turnspec.harness._runners.editions import FEATURES, is_packaged, prune
from turnspec.harness._runners.evidence import evidence_of
from turnspec.harness._runners.verdicts import allow_for_expected, failure_of, names_of
from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.checks import LAWS
from turnspec.harness.history import History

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


class Violations:
    def __init__(self) -> None:
        self._outcomes: dict[str, Outcome] = {}  # by law, with the evidence of its first violation

    def judge(self, scenario: Scenario, case: Any) -> None:
        for law, violation in violations_in(history := scenario.history):
            if law not in self._outcomes:
                evidence = evidence_of(history, scenario.began)
                self._outcomes[law] = Outcome(
                    status="failed", failure=diagnosed(failure_of(violation), history), evidence=evidence
                )
            if failure := self._outcomes[law].failure:
                failure.seen_in.append(f"{names_of(case)[0]} ({case.location.basename()}:{case.line})")

    def charge(self, features: list[Any], reporters: list[Any], expected: Mapping[str, str]) -> list[str]:
        """Gives each law's scenario its outcome, even if it was not run. Says which laws are broken."""
        scenarios = {law: each for one in features for each in one.walk_scenarios() if (law := law_of(each))}
        if missing := self._outcomes.keys() - scenarios.keys():
            added = parser.parse_file(str(FEATURES / "always.feature"))
            prune(added, lambda part: law_of(part) in {None, *missing})
            scenarios |= {law: each for each in added.walk_scenarios() if (law := law_of(each))}
            for reporter in reporters:
                reporter.feature(added)
        # Only a run of everything shows that a law no longer belongs among the expected failures.
        everything = {path.name for path in FEATURES.glob("*.feature")} <= {
            one.location.basename()
            for one in features
            if all(hasattr(each, "turnspec_outcome") for each in one.walk_scenarios())
        }
        broken = []
        for law, scenario in scenarios.items():
            outcome = self._outcomes.get(law) or getattr(scenario, "turnspec_outcome", None)
            if outcome and (outcome.status != "passed" or everything):
                scenario.turnspec_outcome = outcome = allow_for_expected(outcome, scenario, expected)
                if outcome.status == "failed" and outcome.failure:
                    broken.append(f"{scenario.parent.name}: {outcome.failure.message}")
        return broken
