"""What behave's hooks do: they hand each scenario to the engine, a step at a time."""

import signal
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from turnspec.common.errors import UsageError
from turnspec.gherkin.editions import is_packaged
from turnspec.gherkin.missing_steps import missing_step_behind
from turnspec.harness import BrokenPromise, CannotTell, Harness
from turnspec.harness.backends.reference.backend import pipeline_variables
from turnspec.harness.capabilities import KNOWN, TAG_PREFIX, why_not
from turnspec.harness.engine import Choices, Play, Step, suggestions
from turnspec.harness.engine.compacting import collect_after, compact, drop_traceback
from turnspec.harness.engine.play import Act
from turnspec.harness.engine.side_by_side import Plan, play_side_by_side
from turnspec.harness.engine.unclaimed import with_remedy
from turnspec.harness.outcome import Failure, Outcome
from turnspec.runner._replaying import has_only_our_steps, steps_of
from turnspec.runner.expected_failures import allow_for_expected, names_of
from turnspec.runner.project import has_scenario_hooks

_NO_AFTERMATH = "no-aftermath"
# These act on the whole backend, look at all of it, or time it.
_ALONE = {"alone", "needs.restart", "needs.crowds", "needs.contract"}
_SLOWEST = {"needs.silence-limit", "needs.proxy"}


class Specification(Harness):
    """Scenarios reach it as `context.turnspec`, and users' own steps as `context.harness`.

    A `case` is one of behave's scenarios, as it is written. A Scenario is one as it is played.
    """

    def __init__(self, config: Any) -> None:
        target, patience = config.turnspec_target, config.userdata.getfloat("patience_seconds", None)
        super().__init__(target, fixtures=(), patience_seconds=patience)
        self._engine.facts = config.turnspec_run
        self._expected_failures = target.expected_failures if target else {}
        self._can_replay = not has_scenario_hooks(Path(config.base_dir))
        self._is_debugging = bool(target and target.debug)  # when each scenario is played alone, and once
        self._case: Any = None
        self._play: Play | None = None
        self._evidence_bytes = 0
        self._cases = getattr(config, "turnspec_cases", ())  # a job does not know which it will be handed
        self._progress = getattr(config, "turnspec_progress", None)
        self._played: dict[int, Outcome] = {}  # side by side, by the id of the case

    def begin_run(self) -> None:
        for number in (signal.SIGTERM, signal.SIGHUP):  # behave cleans up only after Ctrl-C
            signal.signal(number, signal.default_int_handler)
        try:
            if not self._engine.target and (own_tools := pipeline_variables().get("TURNSPEC_TOOLS")):
                self._engine.settings["TURNSPEC_TOOLS"] = "scenario_tools:TOOLS"
                self._engine.settings["SCENARIO_OWN_TOOLS"] = own_tools
            self.setup()
            self._play_side_by_side()
        except (CannotTell, UsageError) as error:
            self._engine.facts.problem = str(error)

    def end_run(self) -> None:
        self._engine.close()

    def begin_scenario(self, case: Any) -> None:
        self._case, self._play = case, None
        collect_after(self._evidence_bytes)
        self._evidence_bytes = 0
        needs = _tagged(case, TAG_PREFIX)
        named = (
            (prefix, name)
            for prefix in (TAG_PREFIX, suggestions.TAG_PREFIX)
            for name in _tagged(case, prefix)
        )
        if self._engine.facts.problem:
            _skip(case, Outcome(status="not_run"))
        elif mistaken := next(((prefix, name) for prefix, name in named if name not in KNOWN), None):
            prefix, unknown = mistaken
            nearest = get_close_matches(unknown, KNOWN, n=1, cutoff=0)[0]
            mistake = f"There is no capability {unknown}. The nearest tag is @{prefix}{nearest}."
            case.turnspec_outcome = Outcome(status="error", failure=Failure(message=mistake))
            raise CannotTell(mistake)  # so that plain behave fails too
        elif lacking := [need for need in needs if not self.scenario.offers(need)]:
            reason = why_not("reference" if "reference" in lacking else lacking[0])
            reason = with_remedy(self._engine.target, reason, lacking)
            _skip(case, Outcome(status="unsupported", reason=reason))
        elif outcome := self._played.get(id(case)):
            case.turnspec_outcome = outcome
            if outcome.status != "passed":
                case.skip()
        else:
            self._play = self._engine.begin(self._choices_for(case))

    def begin_step(self, step: Any) -> None:
        """A step that another one runs counts as part of that one."""
        if self._play and any(each is step for each in self._case.all_steps):
            self._play.begin_step(is_check=step.step_type == "then")

    def perform(self, sentence: str, act: Act) -> None:
        if id(self._case) in self._played:
            return
        play = self._engine.current
        try:
            play.perform(act)
        except BrokenPromise:
            if not is_packaged(self._case) and (mistake := missing_step_behind(sentence, self.scenario)):
                raise CannotTell(mistake) from None
            raise
        if play.unsupported:
            self._case.skip()

    def reset(self) -> None:
        """In the middle of a scenario, the steps that were taken still count."""
        play = self._engine.current
        try:
            super().reset()
        finally:
            self._engine.current.steps = play.steps
            self._play = self._play and self._engine.current

    def end_scenario(self, case: Any) -> None:
        if self._play is None:
            return
        steps = [*case.all_steps]
        if stopped := next((step for step in steps if step.status.has_failed()), None):
            self._play.fail(stopped.exception or CannotTell(stopped.error_message))
        self._play = None
        outcome = self._engine.conclude()
        if outcome.status == "passed" and not all(step.status.is_passed() for step in steps):
            outcome.status, outcome.reason = "not_run", case.skip_reason
        self._evidence_bytes = compact(outcome)
        if stopped and isinstance(stopped.exception, Exception):
            stopped.exc_traceback = None
            drop_traceback(stopped.exception)
        if outcome.failures and not outcome.interrupted:
            collect_after(self._evidence_bytes)
            only_sets_the_scene = stopped and stopped.step_type == "given"
            protections = [] if only_sets_the_scene else _tagged(case, suggestions.TAG_PREFIX)
            outcome = self._engine.weigh(outcome, protections, self._steps_of(case), self._choices_for(case))
        case.turnspec_outcome = allow_for_expected(outcome, case, self._expected_failures)

    def _play_side_by_side(self) -> None:
        """Only packaged scenarios, since the suite cannot know what a project's own have in common."""

        def may_share(case: Any) -> bool:
            is_offered = all(map(self.scenario.offers, _tagged(case, TAG_PREFIX)))
            return is_packaged(case) and is_offered and _ALONE.isdisjoint(case.effective_tags)

        cases = [*filter(may_share, self._cases if self._engine.target else ())]
        cases.sort(key=lambda case: _SLOWEST.isdisjoint(case.effective_tags))
        plans = {
            id(case): Plan(steps, self._choices_for(case))
            for case in cases
            if (steps := self._steps_of(case))
        }
        outcomes = play_side_by_side(self._engine, [*plans.values()], self._progress)
        self._played = {key: outcomes[place] for place, key in enumerate(plans) if place in outcomes}
        self._evidence_bytes = sum(map(compact, outcomes.values()))

    def _choices_for(self, case: Any) -> Choices:
        lacking = suggestions.lacked_by(self._engine.target, _tagged(case, suggestions.TAG_PREFIX))
        return Choices(
            any_model_will_do=_is_the_only_row_of_its_kind(case),
            has_aftermath=not (lacking or _NO_AFTERMATH in map(str.lower, case.effective_tags)),
            runs_own_code=not (self._can_replay and (is_packaged(case) or has_only_our_steps(case))),
        )

    def _steps_of(self, case: Any) -> list[Step] | None:
        """None if only behave may play it, or if it is expected to fail."""
        is_expected = not self._expected_failures.keys().isdisjoint(names_of(case))
        return steps_of(case) if self._can_replay and not (is_expected or self._is_debugging) else None


def _tagged(case: Any, prefix: str) -> list[str]:
    tags = map(str.lower, case.effective_tags)
    return sorted(tag.removeprefix(prefix) for tag in tags if tag.startswith(prefix))


def _skip(case: Any, outcome: Outcome) -> None:
    case.turnspec_outcome = outcome
    case.skip()


def _is_the_only_row_of_its_kind(case: Any) -> bool:
    """Whether this row of an outline differs from every other in more than its model.

    Such a row is worth playing even on a backend that picks its own model. Any other would only repeat a row.
    """

    def rest_of(each: Any) -> list[str]:
        return [cell for heading, cell in each._row.items() if heading != "model"]  # noqa: SLF001 - not public

    rows = case.parent.scenarios if case._row else []  # noqa: SLF001
    return bool(rows) and [*map(rest_of, rows)].count(rest_of(case)) == 1
