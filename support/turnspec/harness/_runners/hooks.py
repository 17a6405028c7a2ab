"""What behave's hooks do: one harness for the run, and a verdict for each scenario."""

import signal
from collections.abc import Callable
from difflib import get_close_matches
from typing import Any

import httpx

from turnspec._errors import UsageError
from turnspec.harness._backends.target import Target
from turnspec.harness._capabilities import KNOWN, TAG_PREFIX, why_not
from turnspec.harness._errors import BrokenPromise, CannotTell, NotChecked
from turnspec.harness._harness import Harness
from turnspec.harness._record import Failure, Outcome, RunFacts
from turnspec.harness._runners.evidence import evidence_of
from turnspec.harness._runners.respelling import Respeller
from turnspec.harness._runners.verdicts import allow_for_expected, never_called, outcome_of
from turnspec.harness._stage import Stage


class Specification(Harness):
    """Scenarios reach it as `context.turnspec`, and users' own steps as `context.harness`."""

    def __init__(self, config: Any) -> None:
        target: Target | None = getattr(config, "turnspec_target", None)
        patience = config.userdata.getfloat("patience_seconds", None)
        super().__init__(target, fixtures=(), patience_seconds=patience)
        self._facts = config.turnspec_run = RunFacts(backend="", rerun=config.userdata.get("rerun", "behave"))
        self._facts.secrets = target.hidden() if target else []  # a failed start quotes the backend's log
        self._expected_failures = target.expected_failures if target else {}
        self._model_was_called = False
        self._scenario: Any = None
        self._step = 0
        self._respeller = Respeller()
        self._not_checked: dict[int, str] = {}

    def begin_run(self) -> None:
        for number in (signal.SIGTERM, signal.SIGHUP):  # behave cleans up only after Ctrl-C
            signal.signal(number, signal.default_int_handler)
        try:
            self.setup()
        except (CannotTell, UsageError) as error:
            self._facts.problem = str(error)
        else:
            backend = self._stage.backend
            self._facts.backend, self._facts.store = backend.description, backend.store
            self._facts.secrets = backend.secrets

    def end_run(self) -> None:
        if self._facts.problem:
            raise CannotTell(self._facts.problem)

    def begin_scenario(self, scenario: Any) -> None:
        self._scenario, self._not_checked = scenario, {}
        self._respeller.respell(scenario.all_steps)
        tags = sorted(tag for tag in scenario.effective_tags if tag.lower().startswith(TAG_PREFIX))
        needs = [tag.lower().removeprefix(TAG_PREFIX) for tag in tags]
        if self._facts.problem:
            _skip(scenario, Outcome(status="not_run"))
        elif unknown := next((need for need in needs if need not in KNOWN), None):
            nearest = get_close_matches(unknown, KNOWN, n=1, cutoff=0)[0]
            mistake = f"There is no capability {unknown}. The nearest tag is @{TAG_PREFIX}{nearest}."
            scenario.turnspec_outcome = Outcome(status="error", failure=Failure(message=mistake))
            raise CannotTell(mistake)  # so that plain behave fails too
        elif lacking := [need for need in needs if not self._stage.backend.offers(need)]:
            reason = why_not("reference" if "reference" in lacking else lacking[0])
            _skip(scenario, Outcome(status="unsupported", reason=reason))
        else:
            self._set_stage(self._stage.backend)  # so that its timeline starts now

    def begin_step(self, step: Any) -> None:
        """A step that another one runs is not among the scenario's, and counts as part of that one."""
        places = (index for index, each in enumerate(self._scenario.all_steps) if each is step)
        self._step = next(places, self._step)

    def perform(self, step: Callable[[Stage], object]) -> None:
        is_check = list(self._scenario.all_steps)[self._step].step_type == "then"
        try:
            step(self._stage)
        except NotChecked as lacking:
            self._not_checked[self._step] = str(lacking)
            if not is_check:
                self._scenario.skip()
        except (BrokenPromise, httpx.TransportError) as error:
            explained = self._explained(error)
            self._blame_the_cause(str(explained).splitlines()[0])
            raise explained from error
        if is_check:
            self._blame_the_cause()

    def end_scenario(self, scenario: Any) -> None:
        if self._running is None or hasattr(scenario, "turnspec_outcome"):
            return
        self._model_was_called |= bool(self.provider.calls)
        outcome = outcome_of(scenario, self._not_checked)
        outcome.evidence = evidence_of(self._stage)
        scenario.turnspec_outcome = allow_for_expected(outcome, scenario, self._expected_failures)
        if not any(isinstance(step.exception, KeyboardInterrupt) for step in scenario.all_steps):
            self._clear_stage()

    def _blame_the_cause(self, symptom: str = "") -> None:
        """A step's own complaint is only a symptom if the model refused a call, or has never had one."""
        stage = self._stage
        if refused := next((call for call in self.provider.calls if call.refusal), None):
            if "no script" not in (refused.refusal or ""):
                cause = f"The provider refused the backend's call, as the real one would: {refused.refusal}"
            elif any(not turn.script.calls for turn in stage.turns):
                raise CannotTell(f"{refused.refusal}. Say what the model will do before the reader asks.")
            else:
                cause = f"The backend made a call that the scenario does not expect. {refused.refusal}"
            raise BrokenPromise(f"{cause}\n{symptom}".strip())
        silent = not (self._model_was_called or self.provider.calls)
        if symptom and self._target and stage.asked and silent:
            self._facts.problem = never_called(self.provider.url, started=bool(self._target.command))
            raise CannotTell(symptom)

    def _explained(self, error: BrokenPromise | httpx.TransportError) -> Exception:
        crash_report = self._stage.backend.crash_report()
        if isinstance(error, BrokenPromise):
            message = f"{error.message}\n{crash_report}".strip()
            return BrokenPromise(message, expected=error.expected, seen=error.seen, event=error.event)
        request = f"{error.request.method} {error.request.url.path}"
        if isinstance(error, httpx.ReadTimeout):
            return BrokenPromise(f"The backend did not answer {request} in time.")
        return CannotTell(f"The backend could not be reached for {request}: {error}\n{crash_report}".strip())


def _skip(scenario: Any, outcome: Outcome) -> None:
    scenario.turnspec_outcome = outcome
    scenario.skip()
