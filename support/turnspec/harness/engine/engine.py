"""A backend with a scripted model behind it, and one scenario after another played on the two."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from copy import copy, deepcopy
from pathlib import Path
from typing import Self, cast

from turnspec.common.errors import UsageError
from turnspec.harness._scenario import aftermath, ending
from turnspec.harness._scenario.probing import RECOVERY_SECONDS, await_an_answer, may_be_resting
from turnspec.harness._scenario.scenario import Choices, Scenario
from turnspec.harness._transports.traffic import TRAFFIC
from turnspec.harness.backends.backend import Backend
from turnspec.harness.backends.external import External
from turnspec.harness.backends.lane import Lane, new_mark
from turnspec.harness.backends.model_provider import provider_for, start_provider
from turnspec.harness.backends.reference.backend import Reference
from turnspec.harness.backends.session import blaming_the_driver
from turnspec.harness.backends.target import Target
from turnspec.harness.discovery.setup_faults import check_setup
from turnspec.harness.engine.compacting import collect_after, compact
from turnspec.harness.engine.play import Play, Step
from turnspec.harness.engine.replaying import Replays, compare_with_one_copy
from turnspec.harness.engine.suggestions import excuse, lacked_by
from turnspec.harness.engine.unclaimed import unclaimed_by, with_remedy
from turnspec.harness.errors import CannotTell
from turnspec.harness.history.facts import FaultInjected
from turnspec.harness.outcome import Failure, MomentKind, Outcome, RunFacts
from turnspec.replay import Fixture, ScriptedProvider


class Engine:
    """Without a `target` it starts the reference pipeline, and `settings` are more of that one's variables.

    It keeps `facts` up to date. Once they hold a `problem`, no later scenario could be judged.
    """

    def __init__(
        self,
        target: Target | None = None,
        *,
        fixtures: Iterable[Fixture] = (),
        settings: Mapping[str, str] | None = None,
        patience_seconds: float | None = None,
    ) -> None:
        self.target, self.facts = target, RunFacts()
        self.settings, self._patience = dict(settings or {}), patience_seconds
        self._play: Play | None = None
        self._cleanups = ExitStack()
        self._replays = Replays()
        self._routes_used: set[str] = set()
        self.provider = (
            provider_for(target, self._note, fixtures)
            if target
            else ScriptedProvider(on_moment=self._note, fixtures=fixtures)
        )

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def is_running(self) -> bool:
        return self._play is not None

    @property
    def current(self) -> Play:
        """What is being played. Between two scenarios it is one that nobody will judge."""
        if self._play is None:
            raise CannotTell("The harness is not running: call setup(), or use it in a `with` statement.")
        return self._play

    @property
    def backend(self) -> Backend:
        return self.current.scenario.backend

    def start(self, *, ask_first: bool = True) -> None:
        """With `ask_first`, a target must get the model's words to a reader, or its set-up is at fault."""
        if self.is_running:
            return
        self.facts.problem = None
        try:
            with ExitStack() as started:
                TRAFFIC.record_to(None, self._routes_used)
                started.callback(TRAFFIC.record_to, None, set())
                backend = self._start_backend(started)
                if ask_first:
                    with backend.on_one_copy():  # what a second copy spoils is a finding
                        self._check_set_up(backend)
                self._play = Play(self._new_scenario(backend), self.target)
                self._cleanups = started.pop_all()
        except (CannotTell, UsageError) as error:
            self.facts.problem = str(error)
            raise
        self._update_facts(backend)

    def close(self) -> None:
        """Stops every process that `start` started, and removes what they stored."""
        play, self._play = self._play, None
        with self._cleanups:
            if play and self.target:  # its backend may live on, and should not keep our conversations
                ending.wind_down(play.scenario)
                ending.clear(play.scenario)
            elif play:
                play.scenario.cleanups.close()

    def begin(self, choices: Choices | None = None) -> Play:
        """A front gives the Play its steps, and then calls `end`."""
        self._play = Play(self._new_scenario(self.backend), self.target)
        self._play.scenario.choices = deepcopy(choices) or Choices()
        return self._play

    def end(self, *, with_evidence: bool = True) -> Outcome:
        """Judges what was played, and leaves the backend as the next scenario should find it."""
        play = self.current
        outcome = play.outcome(with_evidence=with_evidence)
        if outcome.interrupted:
            return outcome
        try:
            with blaming_the_driver(self.target):
                self._wind_down(play, outcome)
        except CannotTell as error:
            self.facts.problem = self.facts.problem or str(error)
        self._update_facts(play.scenario.backend)
        return outcome

    def conclude(self) -> Outcome:
        """As `end`, for a report: a scenario that the backend left unchecked says what would mend that."""
        play, outcome = self.current, self.end()
        if play.repeats_the_answer and not outcome.failure:
            outcome.status = "failed"
            outcome.failure = Failure(message=str(play.repeats_the_answer), fault="repeated answer")
        elif outcome.status == "unsupported" and outcome.reason:
            outcome.reason = with_remedy(self.target, outcome.reason)
        return outcome

    def weigh(
        self, outcome: Outcome, protections: Collection[str], steps: Sequence[Step] | None, choices: Choices
    ) -> Outcome:
        """A failure that has just come may be only a suggestion. Any other of a target's is played again."""

        def play_again() -> Outcome:
            play = self.begin(choices)
            try:
                play.run(steps or ())
            except Exception as error:  # noqa: BLE001 - a project's own step may raise anything
                play.fail(error)
            again = self.conclude()
            del play  # so that its History can go before the next is made
            collect_after(compact(again))
            return again

        excuse(outcome, protections, self.target)
        settled = self._replays.settle(outcome, play_again, self.facts) if self.target and steps else outcome
        if settled is not outcome:
            excuse(settled, protections, self.target)
        if self.target and self.target.replicas > 1 and steps and not self.facts.problem:
            with self.backend.on_one_copy():
                compare_with_one_copy(settled, play_again)
        return settled

    @contextmanager
    def lane(self, known_faults: set[str]) -> Iterator[Self]:
        """An engine for one scenario of a target's, which other threads' scenarios share the backend with."""
        lane, mark = copy(self), new_mark()
        lane.facts = RunFacts()
        with (
            self.provider.view(mark, lane._note) as lane.provider,  # noqa: SLF001 - of this class
            closing(Lane(cast("External", self.backend), lane.provider, mark, known_faults)) as backend,
        ):
            lane._play = Play(lane._new_scenario(backend), self.target)  # noqa: SLF001
            yield lane

    def recover(self, *, was_troubled: bool) -> None:
        """Once every lane has ended."""
        scenario = self.begin().scenario
        try:
            self.backend.heal()
            if was_troubled:
                self._await_an_answer(scenario)
            ending.clear(scenario)
        except CannotTell as error:
            self.facts.problem = str(error)
        self.provider.reset()
        self._update_facts(self.begin().scenario.backend)

    def _wind_down(self, play: Play, outcome: Outcome) -> None:
        scenario, backend = play.scenario, self.backend
        try:
            self._finish(scenario, outcome)
            ending.read_log(scenario)
            if self.target and may_be_resting(scenario):
                self._await_an_answer(scenario)
            play.judge_by_laws(outcome)
        finally:
            try:
                ending.clear(scenario)
            finally:
                self._update_facts(backend)
                backend.reset()
                self.provider.reset()
                if backend.tools:
                    backend.tools.reset()
                self.begin()

    def _finish(self, scenario: Scenario, outcome: Outcome) -> None:
        """The aftermath of a scenario that has failed would only show the same fault again."""
        edition = (self.target and self.target.edition) or aftermath.EDITION
        may_have_forgotten = scenario.history.has(FaultInjected) and lacked_by(self.target, ["restart"])
        is_due = outcome.status == "passed" and scenario.choices.has_aftermath and not may_have_forgotten
        if is_due and edition >= aftermath.EDITION:
            aftermath.play_aftermath(scenario)
        else:
            ending.wind_down(scenario)
            ending.glance_at_store(scenario)

    def _await_an_answer(self, scenario: Scenario) -> None:
        """So that a circuit breaker fails no later scenario. Mostly the aftermath has seen to that."""
        backend = scenario.backend
        can_restart = backend.offers("restart")
        seconds = backend.patience if can_restart else RECOVERY_SECONDS
        if self.facts.problem or await_an_answer(scenario, seconds):
            backend.heal()
        elif not can_restart:
            self.facts.problem = (
                f"The backend has not called the model for {seconds:g} s, since a call failed."
            )
        else:
            backend.restart()

    def _start_backend(self, started: ExitStack) -> Backend:
        started.callback(self.provider.stop)
        backend: Backend
        if target := self.target:
            start_provider(self.provider, target)
            backend = External(target, self.provider)
        else:
            self.provider.start()
            backend = Reference(self.provider.url, self.settings)
        backend.patience = self._patience or backend.patience
        started.callback(backend.close)
        started.callback(self._update_facts, backend)
        backend.start()
        self.facts.backend, self.facts.store = backend.description, backend.store
        if target:
            self.facts.claims = sorted(target.claims())
            self.facts.unclaimed = unclaimed_by(target, backend.claims)
        return backend

    def _check_set_up(self, backend: Backend) -> None:
        if isinstance(backend, External) and (fault := check_setup(backend, self.provider)):
            raise CannotTell(fault)

    def _new_scenario(self, backend: Backend) -> Scenario:
        backend.mark_log()
        folder = (self.target and self.target.folder) or Path.cwd()
        scenario = Scenario(backend, self.provider, folder / "fixtures")
        TRAFFIC.record_to(scenario.record, self._routes_used)
        return scenario

    def _update_facts(self, backend: Backend) -> None:
        facts = self.facts
        facts.unserved = [*self.provider.unserved]
        facts.is_guarded, facts.sends_no_history = backend.is_guarded, backend.sends_no_history
        facts.refused_hosts, facts.reached_hosts = backend.refused_hosts(), backend.reached_hosts()

    def _note(self, kind: str, label: str) -> None:
        if self._play:
            self._play.scenario.note("model", cast("MomentKind", kind), label)
