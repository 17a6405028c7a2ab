"""From scenarios to promises, and from promises to one sentence. Every output counts through this."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from turnspec.harness.outcome import Unclaimed
from turnspec.report._findings import Finding
from turnspec.report.results import Feature, Results, Rule, Scenario, is_reference
from turnspec.report.text import count_of, shorten

SCENARIO_WORDS = {
    "passed": "passed",
    "failed": "failed",
    "expected_failure": "expected failure",
    "suggestion": "suggestion",
    "unsupported": "unsupported",
    "error": "error",
    "not_run": "not run",
}
_GRAVE = {"The run had a problem", "Dry run", "Interrupted run"}
_NOUNS = {"expected failure", "suggestion", "error"}
PROMISE_WORDS = {
    "passed": "kept",
    "partly": "kept where checked",
    "failed": "broken",
    "expected_failure": "known to be broken",
    "suggestion": "only suggested",
    "unsupported": "unsupported",
    "error": "could not tell",
    "not_run": "not run",
}
SYMBOLS = {
    "passed": "✓",
    "partly": "◐",
    "failed": "✗",
    "expected_failure": "≈",
    "suggestion": "◇",
    "unsupported": "⊘",
    "error": "!",
    "not_run": "○",
}


def standing(scenarios: list[Scenario]) -> str:
    """A key of PROMISE_WORDS. Scenarios have passed together only if every step of each was checked."""
    statuses = {scenario.status for scenario in scenarios}
    for status in ("failed", "error", "expected_failure", "suggestion"):
        if status in statuses:
            return status
    if "passed" not in statuses:
        return "unsupported" if "unsupported" in statuses else "not_run"
    whole = statuses == {"passed"} and not any(scenario.unchecked_steps for scenario in scenarios)
    return "passed" if whole else "partly"


def tally(scenarios: Iterable[Scenario]) -> str:
    counts: Counter[str] = Counter(scenario.status for scenario in scenarios)
    return ", ".join(
        count_of(counts[status], word) if word in _NOUNS else f"{counts[status]:,} {word}"
        for status, word in SCENARIO_WORDS.items()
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


def legend(promises: Iterable[Promise]) -> dict[str, str]:
    """For each status that occurs, its count in words. The headline uses the same numbers."""
    counts = Counter(promise.status for promise in promises)
    partly = counts.pop("partly", 0)
    counts["passed"] += partly
    entries = {
        status: f"{counts[status]:,} {word}" for status, word in PROMISE_WORDS.items() if counts[status]
    }
    if partly:
        entries["passed"] += f" ({partly:,} only partly checked)"
    return entries


def _listed(names: Iterable[str]) -> str:
    return shorten(", ".join(names), 400)


@dataclass(frozen=True)
class Notice:
    title: str
    text: str
    grave: bool


class Verdict:
    def __init__(self, results: Results) -> None:
        self._results = results
        self.findings, self.suggestions = results.findings, results.suggestions
        ours = is_reference(results.backend)
        self.scenarios = [each for each in results.scenarios if ours or not each.is_only_ours]
        self.by_id = {scenario.id: scenario for scenario in results.scenarios}
        self.played: dict[str, list[Scenario]] = defaultdict(list)  # by the id of their Example
        for scenario in self.scenarios:
            self.played[scenario.example].append(scenario)
        everything = [
            Promise(feature, rule, [each for example in rule.examples for each in self.played[example.id]])
            for feature in results.features
            for rule in feature.rules
        ]
        self.promises = [promise for promise in everything if promise.scenarios]
        self.left_out = sum(bool(each.rule.examples) for each in everything) - len(self.promises)
        self.chapters = [feature for feature in results.features if self.promises_of(feature)]
        self.counts = Counter(promise.status for promise in self.promises)
        self._kept = self.counts["passed"] + self.counts["partly"]

    def promises_of(self, feature: Feature) -> list[Promise]:
        return [promise for promise in self.promises if promise.feature is feature]

    def also_seen_in(self, scenario: Scenario) -> list[Scenario]:
        """The other scenarios in which a law was broken. Its failure names each with its file and line."""
        located = {f"({Path(each.location).name})": each for each in self.scenarios}
        places = scenario.failure.seen_in if scenario.failure else []
        return [there for place in places if (there := located.get(place[place.rfind("(") :]))]

    def scenarios_of(self, finding: Finding) -> list[Scenario]:
        return [self.by_id[each] for each in finding.scenario_ids]

    @property
    def status(self) -> str:
        if self.counts["failed"] and not self._results.problem:
            return "failed"
        if (results := self._results).exit_code == 2:
            is_idle = results.dry_run or (
                self.counts["unsupported"] and not (results.problem or results.interrupted)
            )
            return "not_run" if is_idle and not self.counts["error"] else "error"
        if self.counts["expected_failure"]:
            return "expected_failure"
        if not self._kept:
            return "suggestion" if self.counts["suggestion"] else "not_run"
        return "partly" if self.counts["partly"] else "passed"

    @property
    def headline(self) -> str:
        broken, known = self.counts["failed"], self.counts["expected_failure"]
        checked = self._kept + broken + known
        whole = checked == len(self.promises) and not self.left_out
        total = count_of(checked, "promise" if whole else "checked promise")
        if self.status == "failed":
            return f"{broken:,} of {total} broken" + (f", {known:,} more known to be broken" if known else "")
        if self.status == "error":
            return "Could not tell"
        if known:
            return f"{self._kept:,} of {total} kept, {known:,} known to be broken"
        if checked == 1:
            one = "promise" if whole or self.status == "partly" else "checked promise"
            return f"The {one} is {PROMISE_WORDS[self.status]}"
        if self._results.dry_run and self.scenarios:
            return f"No mistake found in {count_of(len(self.scenarios), 'scenario')}"
        suggested = self.suggestions and f"No promise broken, {count_of(len(self.suggestions), 'suggestion')}"
        return f"All {total} kept" if checked else suggested or "Nothing was checked"

    @property
    def contact(self) -> str:
        """What the suite knows of the backend's calls to the outside, and no more."""
        results = self._results
        if is_reference(results.backend):
            return "The model was scripted."
        if not results.is_guarded:
            return "The model was scripted. The suite could not see what else the backend contacted."
        reached = f"only {_listed(results.reached_hosts)}" if results.reached_hosts else "no other host"
        return (
            f"The model was scripted. Once ready, the backend reached {reached} through the suite's proxy. "
            "A client that goes round the proxy is not seen."
        )

    @property
    def promise_tally(self) -> str:
        return ", ".join(legend(self.promises).values())

    @cached_property
    def errors(self) -> list[list[Scenario]]:
        """The scenarios that could not be judged, grouped by what went wrong."""
        groups = defaultdict(list)
        for scenario in self.scenarios:
            if scenario.status == "error":
                groups[scenario.failure and scenario.failure.message].append(scenario)
        return list(groups.values())

    @cached_property
    def _lacked(self) -> list[tuple[Unclaimed, list[Scenario]]]:
        return [
            (capability, lacking)
            for capability in self._results.unclaimed
            if (lacking := [each for each in self.scenarios if each.goes_without(capability.name)])
        ]

    @property
    def inexpressible(self) -> list[Unclaimed]:
        """What scenarios needed, and the backend's protocol has no way to show."""
        return [capability for capability, _ in self._lacked if not capability.line]

    @property
    def claimable(self) -> list[tuple[Unclaimed, int]]:
        """What the backend could claim, with how many scenarios wait for it. The most useful comes first."""
        impossible = {capability.name for capability in self.inexpressible}
        counted = [
            (capability, sum(impossible.isdisjoint(each.needs) for each in lacking))
            for capability, lacking in self._lacked
            if capability.line
        ]
        return sorted((entry for entry in counted if entry[1]), key=lambda entry: -entry[1])

    def is_old(self, finding: Finding) -> bool:
        """Whether the baseline had all of it."""
        baseline = self._results.baseline
        return baseline is not None and set(finding.scenario_ids).isdisjoint(baseline.newly_broken)

    def labels_of(self, finding: Finding) -> str:
        labels = (finding.severity, "intermittent" * finding.intermittent, self.age_of(finding))
        return ", ".join(filter(None, labels))

    def age_of(self, finding: Finding) -> str:
        return "" if not self._results.baseline else "in the baseline" if self.is_old(finding) else "new"

    @property
    def since_baseline(self) -> str:
        if not (baseline := self._results.baseline):
            return ""
        new = count_of(len(baseline.newly_broken), "scenario") if baseline.newly_broken else "nothing"
        mended, old = len(baseline.mended), len(baseline.still_broken)
        return f"{new} newly broken, {mended:,} mended, {old:,} still broken"

    @property
    def changes(self) -> dict[str, list[Scenario]]:
        baseline = self._results.baseline
        ids = {"Newly broken": baseline.newly_broken, "Mended": baseline.mended} if baseline else {}
        return {label: [self.by_id[each] for each in listed] for label, listed in ids.items() if listed}

    @property
    def notices(self) -> list[Notice]:
        """What a reader must know before trusting the headline."""
        results = self._results
        skipped = sum(scenario.status == "not_run" for scenario in self.scenarios)
        not_run = f"{skipped:,} of {count_of(len(self.scenarios), 'scenario')} did not run."
        gaps = [not_run] if skipped and not results.dry_run and not results.interrupted else []
        if results.files_left_out:
            files = len(results.features) + len(results.files_left_out)
            gaps.append(f"It covers {len(results.features):,} of {files:,} chapters.")
        texts = {
            "The run had a problem": results.problem,
            "Dry run": results.dry_run and "The scenarios were read, and none was run.",
            "Interrupted run": results.interrupted and f"It stopped early, and {not_run}",
            "No history": results.sends_no_history
            and "The backend sends the model each question alone, so the model cannot answer a follow-up.",
            "Refused hosts": results.refused_hosts
            and f"The suite's proxy kept the backend from reaching {_listed(results.refused_hosts)}. A "
            "failure may come of that alone. To let a host through, list it in allow_hosts.",
            "Slow set-up": results.cold_routes
            and f"{_listed(results.cold_routes)} did not answer in time when first used, and did when the "
            "scenario was played again. A dev server may have been compiling. That is no finding.",
            "Not served": results.unserved
            and f"The scripted provider has no answer to {_listed(results.unserved)}. A failure may come of "
            "that alone.",
            "Partial run": " ".join(gaps),
        }
        return [Notice(title, str(text), title in _GRAVE) for title, text in texts.items() if text]
