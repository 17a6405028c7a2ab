"""What plain `behave` needs beyond the shared run: finding the project, and output that can be trusted."""

import logging
import sys
import time
from pathlib import Path
from typing import Any

from behave import runner
from behave.formatter.base import Formatter
from behave.reporter.summary import SummaryReporter
from behave.runner_util import collect_feature_locations, print_undefined_step_snippets

from turnspec.common.errors import UsageError
from turnspec.common.suite_files import SUITE
from turnspec.harness import CannotTell, load_target
from turnspec.harness.backends.target_file import FILE_NAME
from turnspec.harness.secrets import hide
from turnspec.report.results import Results
from turnspec.report.text import printable
from turnspec.runner._outputs import pair_outputs
from turnspec.runner.catalogue import catalogue
from turnspec.runner.project import load_steps
from turnspec.runner.reading import locations_of
from turnspec.runner.suite import SuiteRunner


class PlainRunner(SuiteRunner):
    """Checks the backend of the project's turnspec.toml, or without one the reference pipeline."""

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        pair_outputs(config)
        sys.stdout, sys.stderr = _Hiding(sys.stdout), _Hiding(sys.stderr)
        for output in config.outputs:
            output.stream = output.stream and _Hiding(output.stream)
        logging.getLogger("httpx").setLevel(logging.WARNING)  # or behave shows every address, keys and all
        config.show_skipped = "--show-skipped" in sys.argv
        config.reporters = [
            _Summary(config) if isinstance(each, SummaryReporter) else each for each in config.reporters
        ]
        self.formatters = [_WithoutTracebacks(config.outputs[0], config)]

    def run(self) -> bool:
        """Exits with 2 for a mistake in what was written, which behave has no code for."""
        try:
            failed = self._run()
        except UsageError as error:
            self.mistakes = [str(error)]
        if not self.mistakes:
            return failed
        if self.config.show_snippets:
            print_undefined_step_snippets(self.undefined_steps, colored=self.config.has_colored_mode())
        sys.stdout.flush()
        sys.stderr.write(printable("\n".join(self.mistakes)) + "\n")
        sys.exit(2)

    def _run(self) -> bool:
        paths = self.config.paths or ["features" if Path("features").is_dir() else "."]
        listed = (
            locations_of([path]) if Path(path).is_dir() else collect_feature_locations([path])
            for path in paths
        )
        locations = [each for found in listed for each in found if not self.config.exclude(each)]
        folder = _project_of(Path(locations[0].filename if locations else paths[0]).absolute())
        sys.path += [str(folder), str(Path.cwd())]
        if self.config.steps_catalog:
            load_steps(folder)
            sys.stdout.write(catalogue(folder))
            return False
        described = (folder / FILE_NAME).exists() and not folder.samefile(SUITE)
        self.read(locations, load_target(folder / FILE_NAME) if described else None, folder)
        if not self.features:
            raise UsageError(f"There is no feature in {', '.join(paths)}.")
        for part in (part for feature in self.features for part in (feature, *feature.rules)):
            if not any(scenario.should_run(self.config) for scenario in part.walk_scenarios()):
                part.mark_skipped()  # or behave prints its title and description
        failed = self.play(self.config.outputs)
        return self._concluded(self.config.turnspec_results, failed=failed)

    def _concluded(self, results: Results, *, failed: bool) -> bool:
        """Says what behave's own output cannot, and gives whether the run failed."""
        for law in results.scenarios:
            if law.status == "failed" and law.failure and law.failure.seen_in:
                sys.stderr.write(printable(f"A law was broken: {law.rule}\n  {law.failure.message}") + "\n")
        for finding in results.findings:
            sys.stderr.write(printable(f"Finding: {finding.title}  [{finding.severity}]") + "\n")
        for suggestion in results.suggestions:
            sys.stderr.write(printable(f"Suggestion: {suggestion.title}") + "\n")
        if results.cold_routes:
            sys.stderr.write(printable(f"Slow only when first used: {', '.join(results.cold_routes)}") + "\n")
        if (results.suggestions or results.cold_routes) and not (self.hook_failures or self.aborted):
            # behave has counted steps that are no fault of the backend's.
            failed = not results.counts.keys().isdisjoint({"failed", "expected_failure", "error"})
        if results.problem:
            sys.stderr.write(f"Could not tell: {printable(results.problem)}\n")
        elif results.why_inconclusive and not (failed or results.interrupted or self.mistakes):
            raise UsageError(results.why_inconclusive)
        return failed or bool(results.problem) or results.exit_code == 1


def take_over() -> None:
    """For environment.py: behave finds that from any folder, and behave.ini only in the current one."""

    def run_instead(stock: Any) -> None:
        sys.exit(PlainRunner(stock.config).run())

    runner.Runner.load_step_definitions = run_instead


def _project_of(path: Path) -> Path:
    marks = (FILE_NAME, "steps", "environment.py")
    found = (folder for folder in (path, *path.parents) if any((folder / mark).exists() for mark in marks))
    folder = next(found, Path.cwd())
    return folder.parent if folder.name == "features" and not (folder / FILE_NAME).exists() else folder


class _Hiding:
    """A stream that shows no secret, whatever a user's own steps print or log."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._stream.write(hide(text))
        return len(text)


class _Summary(SummaryReporter):  # type: ignore[misc]
    """behave's own adds up only the scenarios that are outside any Rule."""

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        self._began = time.monotonic()

    def end(self) -> None:
        self.duration = time.monotonic() - self._began
        super().end()


class _WithoutTracebacks(Formatter):  # type: ignore[misc]
    """Hears of each step before the formatters that print it."""

    def result(self, step: Any) -> None:
        if isinstance(step.exception, CannotTell) and not self.config.verbose:
            step.error_message = f"COULD NOT TELL: {printable(str(step.exception))}"
        step.error_message = step.error_message and hide(step.error_message)

    def close(self) -> None:
        """The stream is another formatter's."""
