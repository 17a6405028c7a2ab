"""`turnspec check` as a behave run: which features, which formatters, and the exit code."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from behave.configuration import Configuration
from behave.formatter.base import StreamOpener
from cucumber_tag_expressions import TagExpressionError

from turnspec.cli._feature_names import paths_named
from turnspec.common.errors import UsageError
from turnspec.harness import Target
from turnspec.report.chapters import in_reading_order
from turnspec.report.results import Scenario
from turnspec.runner.failed import keep_failed
from turnspec.runner.project import has_own_hooks
from turnspec.runner.reading import locations_of
from turnspec.runner.suite import SuiteRunner

_SCENARIOS_WORTH_A_JOB, _MOST_JOBS = 25, 8
_JOBS_A_CORE = 2  # much of a scenario is waiting
_FEW_SCENARIOS = 20  # up to here, the console gives each a line


def run_specification(
    config: Any,
    features: Sequence[str],
    target: Target | None,
    titles: Sequence[str],
    jobs: int | None,
    failed: list[Scenario] | None = None,
) -> int:
    folder = (target and target.folder) or Path.cwd()
    features = features or [*dict.fromkeys(each.location.rpartition(":")[0] for each in failed or ())]
    paths = paths_named(features, folder)
    runner = SuiteRunner(config)
    runner.read(locations_of(paths), target, folder)
    if not runner.features:
        raise UsageError(f"There is no feature in {', '.join(paths)}.")
    runner.features = in_reading_order(runner.features)
    if titles:
        runner.keep_named(titles)
    if failed:
        keep_failed([*runner.selected()], failed)
    selected = sum(1 for _ in runner.selected())
    if failed and not selected:
        raise UsageError("None of these scenarios failed in the last run. Has one been renamed?")
    config.userdata.setdefault(
        "console", "scenarios" if config.dry_run or selected <= _FEW_SCENARIOS else "marks"
    )
    runner.play([StreamOpener(stream=sys.stdout)] * 2, jobs or _usual_jobs(target, selected))
    if config.dry_run and selected and not runner.mistakes:
        return 0
    code: int = config.turnspec_results.exit_code
    return code


def _usual_jobs(target: Target | None, scenarios: int) -> int:
    """A user's command, or their own hooks, are run several times only if they ask."""
    if target or has_own_hooks(Path.cwd()):
        return 1
    return max(1, min(scenarios // _SCENARIOS_WORTH_A_JOB, _JOBS_A_CORE * (os.cpu_count() or 1), _MOST_JOBS))


def configuration(tags: Sequence[str], *, dry_run: bool) -> Any:
    formats = ["--format=turnspec.report:ConsoleFormatter", "--format=turnspec.report:Formatter"]
    options = ["--no-summary", "--logging-level=WARNING", *["--dry-run"] * dry_run]
    try:
        return Configuration([*formats, *options, *(f"--tags={each}" for each in tags)], load_config=False)
    except TagExpressionError as error:
        raise UsageError(f"--tags is not a tag expression: {' '.join(tags)}") from error
