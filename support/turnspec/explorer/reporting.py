"""Confirms each finding as `turnspec check FILE` would run it, and writes the usual report."""

import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from behave import parser
from behave.configuration import Configuration
from behave.formatter.base import StreamOpener

from turnspec.explorer.counterexamples import CARRIES_ON, Counterexample, scenario_lines
from turnspec.explorer.judging import CRASH, Played, gist
from turnspec.explorer.story_actions import Playable
from turnspec.harness import Target
from turnspec.harness.outcome import Failure, Outcome, RunFacts, StepResult
from turnspec.harness.secrets import hide
from turnspec.report import ConsoleFormatter, Formatter
from turnspec.report.watcher import Watcher
from turnspec.runner.project import load_steps
from turnspec.runner.reading import locations_of, read_features
from turnspec.runner.suite import SuiteRunner


class Report:
    """From the moment that it is made, the folder says that a run has begun."""

    def __init__(self, folder: Path, again: Sequence[str]) -> None:
        self.facts = RunFacts(rerun=shlex.join(again))
        self._folder, self._config = folder.expanduser(), _configuration()
        self._config.userdata.update(report_dir=str(folder), console="marks")
        self._config.turnspec_run = self.facts
        self._formatters = [
            kind(StreamOpener(stream=sys.stdout), self._config) for kind in (ConsoleFormatter, Formatter)
        ]
        self._watcher = Watcher.of(self._config)

    def add_findings(
        self, files: Mapping[Path, Counterexample], target: Target | None, *, confirm: bool
    ) -> None:
        """One that does not fail again for the same reason is neither a finding nor nothing."""
        features = _checked([*files], target) if confirm else read_features(locations_of(files))
        for feature, finding in zip(features, files.values(), strict=True):
            scenario = next(iter(feature.walk_scenarios()))
            outcome = getattr(scenario, "turnspec_outcome", None)
            if not (outcome and _repeats(finding, outcome)):
                scenario.turnspec_outcome = _unconfirmed(finding, outcome)
            self._watcher.feature(feature)

    def add_coverage(self, summary: str, playable: Playable, played: Played) -> None:
        """The report shows what was covered, with one of the stories that passed."""
        lines = ["Feature: Exploration", f"  {summary}", "", "  Rule: The other stories showed no new fault"]
        lines += [
            "    This is one of them.",
            "",
            *scenario_lines(playable.story, playable.actions, CARRIES_ON),
        ]
        file = self._folder / "exploration.feature"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            file.write_text("\n".join(lines) + "\n", encoding="utf-8")
        except OSError as error:
            problem = f"The report could not be written to {file}: {error.strerror}."
            self.facts.problem = self.facts.problem or problem
            return
        feature = parser.parse_file(str(file))
        scenario = next(iter(feature.walk_scenarios()))
        steps = [StepResult() for _ in scenario.all_steps]
        scenario.turnspec_outcome = Outcome(status="passed", steps=steps, evidence=played.evidence)
        self._watcher.feature(feature)

    def close(self) -> int:
        """Returns the exit code."""
        load_steps(None)  # for the glossary
        self._watcher.results.files_left_out = []  # those of earlier explorations are no part of this one
        for formatter in self._formatters:
            formatter.close()
        self._watcher.end()
        return self._watcher.results.exit_code


def _configuration() -> Any:
    return Configuration(["--no-summary", "--logging-level=WARNING"], load_config=False)


def _checked(files: Sequence[Path], target: Target | None) -> list[Any]:
    runner = SuiteRunner(_configuration())
    runner.config.format = []
    runner.read(locations_of(files), target, (target and target.folder) or Path.cwd())
    runner.play([])
    features: list[Any] = runner.features
    return features


def _repeats(finding: Counterexample, outcome: Outcome) -> bool:
    if outcome.status not in {"failed", "expected_failure"} or outcome.failure is None:
        return False
    if finding.fault.oracle == CRASH:
        return outcome.failure.cause == "crash"
    failures = (outcome.failure, *outcome.violations.values())
    return any(gist(failure.message) == finding.fault.complaint for failure in failures)


def _unconfirmed(finding: Counterexample, outcome: Outcome | None) -> Outcome:
    if outcome is None or outcome.status == "not_run":
        fate = "was not played again"
    elif outcome.failure:
        fate = f"failed in another way when it was played again ({hide(outcome.failure.message):.300})"
    else:
        fate = "did not repeat when it was played again"
    seen = finding.occurrence.failure
    message = f"This was seen, and {fate}. The evidence is from when it was seen.\n{seen.message}"
    failure = Failure(message=message, expected=seen.expected, seen=seen.seen, event=seen.event)
    return Outcome(status="error", failure=failure, evidence=finding.occurrence.evidence)
