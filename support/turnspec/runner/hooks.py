"""What behave's hooks do: one harness for the run, and a verdict for each scenario."""

import signal
from collections.abc import Callable
from difflib import get_close_matches
from typing import Any

import httpx

from turnspec.common.errors import UsageError
from turnspec.gherkin.editions import is_packaged, notice_for
from turnspec.gherkin.missing_steps import missing_step_behind
from turnspec.harness._harness import Harness
from turnspec.harness._scenario import ending
from turnspec.harness._scenario.probing import recover_after
from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.backends.reference.backend import surroundings
from turnspec.harness.backends.session import blaming_the_driver
from turnspec.harness.backends.target import Target
from turnspec.harness.capabilities import KNOWN, TAG_PREFIX, why_not
from turnspec.harness.checks.laws.discreet import SHORTEST_KEY
from turnspec.harness.engine.blame import explained, raise_if_a_call_was_refused
from turnspec.harness.engine.compacting import collect_after, compact, drop_tracebacks
from turnspec.harness.engine.diagnosis import diagnosed
from turnspec.harness.engine.evidence import evidence_of
from turnspec.harness.engine.unclaimed import unclaimed_by
from turnspec.harness.engine.verdicts import allow_for_expected, outcome_of
from turnspec.harness.errors import BrokenPromise, CannotTell, NotChecked
from turnspec.harness.outcome import Failure, Outcome, RunFacts
from turnspec.runner.violations import judge_by_laws, law_of


class Specification(Harness):
    """Scenarios reach it as `context.turnspec`, and users' own steps as `context.harness`.

    A `case` is one of behave's scenarios, as it is written. A Scenario is one as it is played.
    """

    def __init__(self, config: Any) -> None:
        target: Target | None = getattr(config, "turnspec_target", None)
        patience = config.userdata.getfloat("patience_seconds", None)
        super().__init__(target, fixtures=(), patience_seconds=patience)
        self._facts = config.turnspec_run = RunFacts(backend="", rerun=config.userdata.get("rerun", "behave"))
        self._facts.secrets = target.hidden() if target else []  # a failed start quotes the backend's log
        self._expected_failures = target.expected_failures if target else {}
        self._case: Any = None
        self._step = self._evidence_bytes = 0
        self._not_checked: dict[int, str] = {}

    def begin_run(self) -> None:
        for number in (signal.SIGTERM, signal.SIGHUP):  # behave cleans up only after Ctrl-C
            signal.signal(number, signal.default_int_handler)
        if self._target:
            self._facts.notice = notice_for(self._target.edition)
        try:
            if not self._target and (own_tools := surroundings().get("TURNSPEC_TOOLS")):
                self._settings |= {"TURNSPEC_TOOLS": "scenario_tools:TOOLS", "SCENARIO_OWN_TOOLS": own_tools}
            self.setup()
        except (CannotTell, UsageError) as error:
            self._facts.problem = str(error)
        else:
            backend, self._facts.problem = self.scenario.backend, self._setup_fault
            self._facts.backend, self._facts.store = backend.description, backend.store
            self._facts.secrets = backend.secrets
            if self._target:
                self._facts.claims = sorted(self._target.claims())
                self._facts.unclaimed = unclaimed_by(self._target, backend.claims)
        self._note_what_the_model_was_sent()

    def begin_scenario(self, case: Any) -> None:
        self._case, self._not_checked = case, {}
        collect_after(self._evidence_bytes)
        self._evidence_bytes = 0
        tags = sorted(tag for tag in case.effective_tags if tag.lower().startswith(TAG_PREFIX))
        needs = [tag.lower().removeprefix(TAG_PREFIX) for tag in tags]
        if self._facts.problem:
            _skip(case, Outcome(status="not_run"))
        elif unknown := next((need for need in needs if need not in KNOWN), None):
            nearest = get_close_matches(unknown, KNOWN, n=1, cutoff=0)[0]
            mistake = f"There is no capability {unknown}. The nearest tag is @{TAG_PREFIX}{nearest}."
            case.turnspec_outcome = Outcome(status="error", failure=Failure(message=mistake))
            raise CannotTell(mistake)  # so that plain behave fails too
        elif lacking := [need for need in needs if not self.scenario.offers(need)]:
            reason = why_not("reference" if "reference" in lacking else lacking[0])
            _skip(case, Outcome(status="unsupported", reason=reason))
        else:
            self._begin_afresh(self.scenario.backend)  # so that its timeline starts now
            self.scenario.choices.any_model_will_do = _is_the_only_row_of_its_kind(case)

    def begin_step(self, step: Any) -> None:
        """Notes which step is running. A step that another one runs counts as part of that one."""
        places = (index for index, each in enumerate(self._case.all_steps) if each is step)
        self._step = next(places, self._step)

    def perform(self, sentence: str, step: Callable[[Scenario], object]) -> None:
        try:
            self._perform(step)
        except BrokenPromise:
            if not is_packaged(self._case) and (mistake := missing_step_behind(sentence, self.scenario)):
                raise CannotTell(mistake) from None
            raise

    def _perform(self, step: Callable[[Scenario], object]) -> None:
        is_check = list(self._case.all_steps)[self._step].step_type == "then"
        try:
            with blaming_the_driver(self._target):
                step(self.scenario)
        except NotChecked as lacking:
            self._not_checked[self._step] = str(lacking)
            if not is_check:
                self._case.skip()
        except (BrokenPromise, httpx.TransportError) as error:
            failure = explained(self.scenario, error)
            raise_if_a_call_was_refused(self.scenario, str(failure).splitlines()[0])
            raise failure from error
        if is_check:
            raise_if_a_call_was_refused(self.scenario)

    def end_scenario(self, case: Any) -> None:
        if self._running is None or hasattr(case, "turnspec_outcome"):
            return
        scenario = self.scenario
        outcome = case.turnspec_outcome = outcome_of(case, self._not_checked)
        self._note_what_the_model_was_sent()
        ending.read_log(scenario)
        outcome.evidence = evidence_of(scenario.history, scenario.began)
        outcome.failure = outcome.failure and diagnosed(outcome.failure, scenario.history)
        self._evidence_bytes = compact(outcome)
        drop_tracebacks(case)
        if outcome.status == "failed" or not law_of(case):  # a law may yet be broken in a later scenario
            case.turnspec_outcome = allow_for_expected(outcome, case, self._expected_failures)
        if any(isinstance(step.exception, KeyboardInterrupt) for step in case.all_steps):
            return
        try:
            with blaming_the_driver(self._target):
                self._wind_down(scenario, case)
        except CannotTell as error:
            self._facts.problem = self._facts.problem or str(error)

    def _wind_down(self, scenario: Scenario, case: Any) -> None:
        try:
            ending.wind_down(scenario)
            if scenario.backend.has_laws:
                ending.glance_at_store(scenario)
                ending.read_log(scenario)  # now, since recovering begins a new part of the log
            self._facts.problem = self._facts.problem or recover_after(scenario)
            if scenario.backend.has_laws:
                judge_by_laws(scenario, case)
        finally:
            self._clear()

    def _note_what_the_model_was_sent(self) -> None:
        self._facts.unserved = [*self.provider.unserved]
        secrets = self._facts.secrets
        secrets += [key for key in {*self.provider.keys} if len(key) >= SHORTEST_KEY and key not in secrets]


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
