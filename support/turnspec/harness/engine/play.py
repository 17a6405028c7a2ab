"""One scenario as it is played: what became of each step, and from that its Outcome."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import NamedTuple, cast

import httpx

from turnspec.harness._scenario import ending
from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness._transports.allowance import RepeatsTheAnswer
from turnspec.harness.backends.session import blaming_the_driver
from turnspec.harness.backends.target import Target
from turnspec.harness.checks.laws import LAWS, SYMPTOM_OF
from turnspec.harness.engine.blame import blame, failure_of, raise_if_a_call_was_refused, violation_of
from turnspec.harness.engine.diagnosis import diagnose
from turnspec.harness.engine.evidence import evidence_of
from turnspec.harness.engine.unplayed import raise_if_unplayed
from turnspec.harness.errors import BrokenPromise, CannotTell, NotChecked
from turnspec.harness.history import History
from turnspec.harness.history.requests import Requested
from turnspec.harness.outcome import Failure, Outcome, Screenshot, StepResult
from turnspec.harness.page.driver import PageDriver
from turnspec.harness.page.screenshots import screenshots_of

Act = Callable[[Scenario], object]


class Step(NamedTuple):
    act: Act
    is_check: bool = False


class Play:
    def __init__(self, scenario: Scenario, target: Target | None = None) -> None:
        self.scenario, self._target = scenario, target
        self.unsupported: str | None = None  # why an action could not be done, so that no later step may run
        self.steps: list[StepResult] = []
        self.repeats_the_answer: RepeatsTheAnswer | None = None  # if that kept a step from being checked
        self._error: BaseException | None = None
        self._violations: dict[str, Failure] = {}

    def run(self, steps: Iterable[Step]) -> None:
        """Stops at the first step that fails, or that the backend gives no way to do."""
        for step in steps:
            self.begin_step(is_check=step.is_check)
            try:
                self.perform(step.act)
            except (BrokenPromise, CannotTell) as error:
                self.fail(error)
            if self._error or self.unsupported:
                return

    def begin_step(self, *, is_check: bool) -> None:
        self.steps.append(StepResult(is_check=is_check))

    def perform(self, act: Act) -> None:
        with self.performing():
            act(self.scenario)

    @contextmanager
    def performing(self) -> Iterator[None]:
        """Around the current step, or a part of it. What it raises has been blamed, and is for `fail`."""
        step, scenario = self.steps[-1], self.scenario
        actions_before = scenario.actions_begun
        try:
            with blaming_the_driver(self._target), _only_as_scripted(scenario):
                yield
        except NotChecked as lacking:
            step.status, step.note = "not_checked", str(lacking)
            if isinstance(lacking, RepeatsTheAnswer):
                self.repeats_the_answer = lacking
            if (
                isinstance(lacking, _Unplayable)
                or not step.is_check
                or scenario.actions_begun > actions_before
            ):
                self.unsupported = step.note
                return
        except (BrokenPromise, httpx.TransportError) as error:
            raise blame(scenario, error).with_traceback(error.__traceback__) from None
        if step.is_check:
            raise_if_a_call_was_refused(scenario)
            raise_if_unplayed(scenario)

    def fail(self, error: BaseException) -> None:
        self._error = error
        if self.steps:
            self.steps[-1].status = "stopped"

    def judge_by(self, checks: Mapping[str, Act]) -> None:
        """Each check that fails is a violation under its name. None is made of a scenario that stopped."""
        for name, check in () if self._error or self.unsupported else checks.items():
            try:
                with suppress(NotChecked), blaming_the_driver(self._target):
                    check(self.scenario)
            except (BrokenPromise, httpx.TransportError) as error:
                self._violations[name] = failure_of(blame(self.scenario, error), self.scenario.history)

    def outcome(self, *, with_evidence: bool = True) -> Outcome:
        """As its own steps tell it. The evidence stops here, before the model is let go."""
        scenario, error = self.scenario, self._error
        outcome = Outcome(status="passed", steps=self.steps, seconds=time.monotonic() - scenario.began)
        unchecked = [step.note for step in self.steps if step.is_check]
        if isinstance(error, KeyboardInterrupt):
            outcome.status, outcome.interrupted = "not_run", True
        elif error:
            outcome.status = "failed" if isinstance(error, AssertionError) else "error"
            outcome.failure = failure_of(error, scenario.history)
            outcome.cold_route = self._cold_route() if outcome.failure.kind == "timeout" else None
        elif self.unsupported or (unchecked and all(unchecked)):  # it has shown nothing
            outcome.status, outcome.reason = "unsupported", self.unsupported or unchecked[-1]
        if with_evidence or error:
            ending.read_log(scenario)
            failed = bool(error or self.repeats_the_answer)
            outcome.evidence = evidence_of(scenario.history, scenario.began, with_requests=failed)
            if outcome.status not in {"unsupported", "not_run"}:
                outcome.evidence.screenshots = self._screenshots(most=2 if error else 1)
        return outcome

    def _screenshots(self, most: int) -> list[Screenshot]:
        scenario = self.scenario
        if not (scenario.current and scenario.offers("page")):
            return []
        number = self._error.turn if isinstance(self._error, BrokenPromise) else None
        turn = scenario.current if number is None else scenario.turns[number]
        with suppress(NotChecked):  # its conversation has been given up
            tab = cast("PageDriver", scenario.backend.driver()).turn_of(turn.run).tab
            return screenshots_of(tab, most, scenario.backend.patience)
        return []

    def _cold_route(self) -> str | None:
        """One that was new to the run, and did not even begin its reply in time."""
        longest, now = 0.9 * self.scenario.backend.patience, time.monotonic()
        requests = (each for each in self.scenario.history.all(Requested) if each.is_first_use)
        return next((each.route for each in requests if (each.reply.at or now) - each.at > longest), None)

    def judge_by_laws(self, outcome: Outcome) -> None:
        """Adds the violations. The evidence of a scenario that did not fail by itself then shows those."""
        history = self.scenario.history
        outcome.violations = {law: violation_of(broken, history) for law, broken in violations_in(history)}
        outcome.violations |= self._violations
        diagnose(outcome, history)
        if outcome.violations and not outcome.failure:
            outcome.evidence = evidence_of(history, self.scenario.began, with_requests=True)
            outcome.evidence.screenshots = self._screenshots(most=2)


class _Unplayable(NotChecked):
    """The API that the backend called cannot carry what the model was to do."""


@contextmanager
def _only_as_scripted(scenario: Scenario) -> Iterator[None]:
    def raise_if_unplayable() -> None:
        if reason := next((call.unplayable for call in scenario.provider.calls if call.unplayable), None):
            raise _Unplayable(reason)

    try:
        yield
    except BrokenPromise:
        raise_if_unplayable()
        raise
    raise_if_unplayable()


def violations_in(history: History) -> Iterator[tuple[str, BrokenPromise]]:
    """The first violation of each law, with the law's name."""
    broken: set[str] = set()
    for name, law in LAWS.items():
        try:
            with suppress(NotChecked):
                if broken.isdisjoint(SYMPTOM_OF.get(name, ())):
                    law(history)
        except BrokenPromise as violation:
            broken.add(name)
            yield name, violation
