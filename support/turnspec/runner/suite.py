"""The run that `turnspec check` and plain `behave` share: load, read, select, proofread, play."""

import gc
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any

from behave import model, runner
from behave.formatter._registry import make_formatters
from behave.model_type import Status

from turnspec.common.errors import UsageError
from turnspec.gherkin.editions import FEATURES, is_packaged, keep_to_edition
from turnspec.gherkin.proofreading import Proofreader
from turnspec.harness import Target
from turnspec.harness.backends.target_schema import LATEST_EDITION
from turnspec.harness.outcome import Failure, Outcome, RunFacts
from turnspec.runner._context import StepsContext
from turnspec.runner.expected_failures import unknown_expected
from turnspec.runner.project import load_hooks, load_steps, own_features
from turnspec.runner.reading import locations_of, read_features
from turnspec.runner.violations import charge_laws


class SuiteRunner(runner.Runner):  # type: ignore[misc]
    """Call `read`, then `play`. Either raises UsageError for what stops the run before it begins."""

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        self.mistakes: list[str] = []
        self._mistaken: set[int] = set()

    def read(self, locations: Sequence[Any], target: Target | None, folder: Path) -> None:
        """`folder` is the project, whose own steps and hooks join ours."""
        self.config.turnspec_target = target
        self.config.base_dir = self.base_dir = str(folder)
        self.context = StepsContext(self)
        self.hooks = load_hooks(folder)
        load_steps(None if all(map(is_packaged, locations)) else folder)
        self.features = read_features(locations, self.config.lang)
        if target and target.expected_failures:
            known = [*self.features, *read_features(locations_of([FEATURES, *own_features(target.folder)]))]
            if mistake := unknown_expected(target.expected_failures, known):
                raise UsageError(mistake)
        if target and target.edition:
            had_features = bool(self.features)
            keep_to_edition(self.features, target.edition)
            if had_features and not self.features:
                raise UsageError(
                    f"That is not part of edition {target.edition}. Add --edition {LATEST_EDITION}, "
                    "or take `edition` out of turnspec.toml."
                )

    def selected(self) -> Iterator[Any]:
        scenarios = (scenario for feature in self.features for scenario in feature.walk_scenarios())
        return (scenario for scenario in scenarios if scenario.should_run(self.config))

    def keep_named(self, texts: Sequence[str]) -> None:
        """Leaves out each scenario that has none of the texts in its title or its Rule's."""
        titles = {id(scenario): _titles(scenario) for scenario in self.selected()}
        known = {title.casefold(): title for each in titles.values() for title in each}
        wanted = [" ".join(text.casefold().split()) for text in texts]
        for text, typed in zip(wanted, texts, strict=True):
            if not any(text in title for title in known):
                hint = "".join(
                    f' The nearest is "{known[near]}".' for near in get_close_matches(text, known, n=1)
                )
                raise UsageError(f'No scenario or Rule has "{typed}" in its title.{hint}')
        for scenario in list(self.selected()):
            if not any(text in title.casefold() for text in wanted for title in titles[id(scenario)]):
                scenario.mark_skipped()

    def play(self, outputs: Sequence[Any], jobs: int = 1) -> bool:
        """Whether behave counts the run as failed."""
        self.config.turnspec_run = RunFacts(rerun=self.config.userdata.get("rerun", "behave"))
        self.config.turnspec_abort = partial(setattr, self, "aborted", True)
        self._proofread()
        for feature in self.features:
            for part in feature.walk_scenarios(with_outlines=True, with_rules=True):
                if self.config.dry_run and isinstance(part, model.ScenarioOutline):
                    _leave_untested(part)
        self.formatters += make_formatters(self.config, outputs)
        target = self.config.turnspec_target
        self.context.add_cleanup(charge_laws, self.features, self.config.reporters, target)
        cases = [case for case in self.selected() if id(case) not in self._mistaken]
        if (jobs := min(jobs, len(cases))) > 1 and not self.config.dry_run:
            from turnspec.runner._jobs import share_among_jobs  # noqa: PLC0415 - most runs have one job

            share_among_jobs(self, cases, jobs, one_by_one=target is not None)
        else:
            self.config.turnspec_cases = cases
        gc.freeze()  # the features are never garbage, and each collection would go through them all
        gc.set_threshold(20_000, 20, 20)  # nor is most of a History, until its scenario is over
        return bool(self.run_model())

    def run_hook(self, hook_name: str, *args: Any) -> bool:
        if hook_name.endswith("_scenario") and id(args[0]) in self._mistaken:
            args[0].hook_failed = True  # which is how behave is told to run none of its steps, and to fail
            return False
        passed = super().run_hook(hook_name, *args)
        if hook_name == "before_all" and passed is False:  # behave gives None for Ctrl-C
            self.config.turnspec_run.problem = "A before_all hook failed, with the error that was printed."
        return bool(passed)

    def _proofread(self) -> None:
        proofreader = Proofreader()
        for scenario in self.selected():
            if mistakes := proofreader.mistakes_in(scenario):
                scenario.error_message = message = "\n".join(mistakes)
                scenario.turnspec_outcome = Outcome(status="error", failure=Failure(message=message))
                self._mistaken.add(id(scenario))
                self.mistakes += [mistake for mistake in mistakes if mistake not in self.mistakes]
        self.undefined_steps.extend(proofreader.unknown)
        if self._mistaken and all(id(scenario) in self._mistaken for scenario in self.selected()):
            self.hooks = {"before_scenario": None}  # there is nothing to start a backend for


def _titles(scenario: Any) -> list[str]:
    written = scenario.parent if isinstance(scenario.parent, model.ScenarioOutline) else scenario
    return [scenario.name, *([written.parent.name] if isinstance(written.parent, model.Rule) else [])]


def _leave_untested(outline: Any) -> None:
    """Behave says that an outline passed a dry run, and so that the rest of its feature failed."""
    computed = outline.compute_status
    outline.compute_status = lambda: Status.untested if computed() == Status.passed else computed()
