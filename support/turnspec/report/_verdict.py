"""From scenarios to promises, and from promises to one sentence."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from turnspec.report._results import Feature, Results, Rule, Scenario
from turnspec.report._text import count_of

SCENARIO_WORDS = {
    "passed": "passed",
    "failed": "failed",
    "expected_failure": "expected failure",
    "unsupported": "unsupported",
    "error": "error",
    "not_run": "not run",
}
_NOUNS = {"expected failure", "error"}
PROMISE_WORDS = {
    "passed": "kept",
    "partly": "kept where checked",
    "failed": "broken",
    "expected_failure": "known to be broken",
    "unsupported": "unsupported",
    "error": "could not tell",
    "not_run": "not run",
}
SYMBOLS = {
    "passed": "✓",
    "partly": "◐",
    "failed": "✗",
    "expected_failure": "≈",
    "unsupported": "⊘",
    "error": "!",
    "not_run": "○",
}


def standing(scenarios: list[Scenario]) -> str:
    """A key of PROMISE_WORDS. Scenarios have passed together only if every step of each was checked."""
    statuses = {scenario.status for scenario in scenarios}
    for status in ("failed", "error", "expected_failure"):
        if status in statuses:
            return status
    if "passed" not in statuses:
        return "unsupported" if "unsupported" in statuses else "not_run"
    whole = statuses == {"passed"} and not any(scenario.unchecked_steps for scenario in scenarios)
    return "passed" if whole else "partly"


def _tally(statuses: Iterable[str], words: dict[str, str]) -> str:
    counts = Counter(statuses)
    return ", ".join(
        count_of(counts[status], word) if word in _NOUNS else f"{counts[status]:,} {word}"
        for status, word in words.items()
        if counts[status]
    )


@dataclass(frozen=True)
class Promise:
    feature: Feature
    rule: Rule
    scenarios: list[Scenario]

    @property
    def status(self) -> str:
        return standing(self.scenarios)


@dataclass(frozen=True)
class Notice:
    title: str
    text: str
    grave: bool = True


class Verdict:
    def __init__(self, results: Results) -> None:
        self._results = results
        self.played: dict[str, list[Scenario]] = defaultdict(list)  # by the id of their Example
        for scenario in results.scenarios:
            self.played[scenario.example].append(scenario)
        self.promises = [
            Promise(feature, rule, [each for example in rule.examples for each in self.played[example.id]])
            for feature in results.features
            for rule in feature.rules
        ]
        self.counts = Counter(promise.status for promise in self.promises)

    def promises_of(self, feature: Feature) -> list[Promise]:
        return [promise for promise in self.promises if promise.feature is feature]

    def promises_that_are(self, status: str) -> list[Promise]:
        return [promise for promise in self.promises if promise.status == status]

    @property
    def status(self) -> str:
        if self._results.exit_code == 1:
            return "failed"
        if self._results.exit_code == 2:
            return "not_run" if self._results.dry_run and not self.counts["error"] else "error"
        if self.counts["passed"] == len(self.promises):
            return "passed"
        return "partly" if self.counts["passed"] or self.counts["partly"] else "not_run"

    @property
    def headline(self) -> str:
        total = count_of(len(self.promises), "promise")
        if self.status == "failed":
            return f"{self.counts['failed']:,} of {total} broken"
        if self.status == "error":
            return "Could not tell"
        if self.status == "passed":
            return f"All {total} kept" if len(self.promises) > 1 else "The promise is kept"
        if self.counts["partly"]:
            return f"{self.counts['passed'] + self.counts['partly']:,} of {total} kept where checked"
        if self.counts["passed"]:
            return f"{self.counts['passed']:,} of {total} kept"
        return "No promise was shown to be kept" if self.counts["expected_failure"] else "Nothing was checked"

    @property
    def promise_tally(self) -> str:
        return _tally((promise.status for promise in self.promises), PROMISE_WORDS)

    def tally_of(self, feature: Feature) -> str:
        return _tally((promise.status for promise in self.promises_of(feature)), PROMISE_WORDS)

    @property
    def scenario_tally(self) -> str:
        return _tally((scenario.status for scenario in self._results.scenarios), SCENARIO_WORDS)

    @property
    def notices(self) -> list[Notice]:
        """What a reader must know before trusting the headline."""
        results, notices = self._results, []
        not_run = f"{results.counts['not_run']:,} of {count_of(len(results.scenarios), 'scenario')}"
        if results.problem:
            notices.append(Notice("The run had a problem", results.problem))
        if results.dry_run:
            notices.append(Notice("Dry run", "The scenarios were read, and none was run."))
        if results.interrupted:
            notices.append(Notice("Interrupted run", f"It stopped early, and {not_run} did not run."))
        gaps = []
        if results.counts["not_run"] and not results.dry_run and not results.interrupted:
            gaps.append(f"{not_run} did not run.")
        if results.files_left_out:
            files = len(results.features) + len(results.files_left_out)
            gaps.append(f"It covers {len(results.features):,} of {files:,} chapters.")
        if gaps:
            notices.append(Notice("Partial run", " ".join(gaps), grave=False))
        return notices
