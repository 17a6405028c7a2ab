"""A backend with a scripted model behind it, for behave's hooks and for anyone's own tests."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self, cast

from turnspec.client import StreamHydrator
from turnspec.common.suite_files import SUITE
from turnspec.harness._scenario import ending
from turnspec.harness._scenario.beginning import begin_turn
from turnspec.harness._scenario.model import Script
from turnspec.harness._scenario.scenario import LiveTurn, Scenario
from turnspec.harness.backends.backend import Backend
from turnspec.harness.backends.external import External
from turnspec.harness.backends.model_provider import provider_for, start_provider
from turnspec.harness.backends.reference.backend import Reference
from turnspec.harness.backends.target import Target
from turnspec.harness.contract.api import api_of
from turnspec.harness.discovery.before_a_run import get_to_know
from turnspec.harness.errors import CannotTell
from turnspec.harness.outcome import MomentKind
from turnspec.protocol import Response, StreamEvent, Submission, ThreadList
from turnspec.replay import Fixture, ScriptedProvider
from turnspec.replay.fixture import load_fixtures


class Harness:
    """Starts the reference pipeline, or with a `target`, stands around someone else's backend.

    The model answers the prompts of `fixtures`, by default the packaged ones, and whatever is scripted
    through `provider`. `tools` and `model_factory` are `module:attribute` names for the pipeline to load,
    and `settings` are more of its environment variables. `patience_seconds` bounds every wait.
    """

    def __init__(
        self,
        target: Target | None = None,
        *,
        fixtures: Iterable[Fixture] | None = None,
        tools: str | None = None,
        model_factory: str | None = None,
        settings: Mapping[str, str] | None = None,
        patience_seconds: float | None = None,
    ) -> None:
        named = {"TURNSPEC_TOOLS": tools, "TURNSPEC_MODEL_FACTORY": model_factory}
        self._settings = {name: value for name, value in named.items() if value}
        self._settings |= {name.upper(): value for name, value in (settings or {}).items()}
        if target and self._settings:
            raise ValueError("tools, model_factory and settings are for the reference pipeline, not a target")
        self._target, self._patience = target, patience_seconds
        self._running: Scenario | None = None
        self._cleanups = ExitStack()
        self._setup_fault: str | None = None
        fixtures = load_fixtures(SUITE / "fixtures") if fixtures is None else fixtures
        self.provider = (
            provider_for(target, self._note, fixtures)
            if target
            else ScriptedProvider(on_moment=self._note, fixtures=fixtures)
        )

    def __enter__(self) -> Self:
        self.setup()
        return self

    def __exit__(self, *_: object) -> None:
        self.cleanup()

    @property
    def url(self) -> str:
        return str(self.scenario.backend.driver().http.base_url).rstrip("/")

    def setup(self) -> None:
        if self._running:
            return
        with ExitStack() as started:
            started.callback(self.provider.stop)
            backend: Backend
            if target := self._target:
                start_provider(self.provider, target)
                backend = External(target, self.provider)
            else:
                self.provider.start()
                backend = Reference(self.provider.url, self._settings)
            backend.patience = self._patience or backend.patience
            started.callback(backend.close)
            backend.start()
            if isinstance(backend, External):
                self._setup_fault = get_to_know(backend, self.provider)
            self._begin_afresh(backend)
            self._cleanups = started.pop_all()

    def cleanup(self) -> None:
        """Stops every process that `setup` started, and removes what they stored."""
        scenario, self._running = self._running, None
        with self._cleanups:
            if scenario and self._target:  # its backend lives on, and should not keep our conversations
                ending.wind_down(scenario)
                ending.clear(scenario)
            elif scenario:
                scenario.cleanups.close()

    def reset(self) -> None:
        """Removes every conversation and script. On a target, only the conversations of `submit`."""
        if self._target is None:
            api = api_of(self.scenario)
            while threads := api.body_of(api.http.get(api.path("threads")), ThreadList).threads:
                for thread in threads:
                    api.succeeded(api.http.delete(f"{api.path('threads')}/{thread.id}"))
        try:
            ending.wind_down(self.scenario)
        finally:
            self._clear()

    def submit(self, prompt: str | None = None, **options: Any) -> Submission:
        """`options` are the other fields of SubmitRequest, such as `model` and `thread_id`."""
        scenario = self.scenario
        earlier = [turn for turn in scenario.turns if turn.run.thread_id == options.get("thread_id")]
        script = scenario.model.script(prompt) if prompt else Script("")
        turn = begin_turn(scenario, script, earlier, **{"prompt": prompt, "model": None, **options})
        turn.reader.expect(turn.reader.view.so_far, "the start of the turn")
        run, started = turn.run, cast("Response", turn.reader.view.so_far())
        url = str(scenario.backend.driver().stream(run).url)
        return Submission(run_id=run.run_id, thread_id=run.thread_id, turn_id=started.turn_id, stream_url=url)

    def consume_sse(self, run: Submission | str | None = None) -> list[StreamEvent]:
        """Every event of a turn, once it has ended. A turn is its Submission, its id, or else the latest."""
        return list(self.scenario.settled_turn(self._turn(run)).view.events)

    def hydrate(self, run: Submission | str | Iterable[StreamEvent] | None = None) -> Response:
        """The Response that a turn's events, or the events given, come to."""
        events = self.consume_sse(run) if isinstance(run, Submission | str | None) else run
        return StreamHydrator().hydrate_from_events(events)

    def get_persisted_response(self, run: Submission | str | None = None) -> Response:
        """The turn from the backend's store, as soon as it is there."""
        return self.scenario.read_store(self._turn(run))

    @property
    def scenario(self) -> Scenario:
        """What is being played now, with its History."""
        if self._running is None:
            raise CannotTell("The harness is not running: call setup(), or use it in a `with` statement.")
        return self._running

    def _clear(self) -> None:
        scenario = self.scenario
        try:
            ending.clear(scenario)
        finally:
            scenario.backend.reset()
            self.provider.reset()
            if scenario.backend.tools:
                scenario.backend.tools.reset()
            self._begin_afresh(scenario.backend)

    def _begin_afresh(self, backend: Backend) -> None:
        folder = (self._target and self._target.folder) or Path.cwd()
        self._running = Scenario(backend, self.provider, folder / "fixtures")

    def _turn(self, run: Submission | str | None) -> LiveTurn:
        if run is None:
            return self.scenario.turn
        run_id = run if isinstance(run, str) else run.run_id
        if turn := next((turn for turn in self.scenario.turns if turn.run.run_id == run_id), None):
            return turn
        raise CannotTell(f"This harness has not submitted a run {run_id} since it was last reset.")

    def _note(self, kind: str, label: str) -> None:
        if self._running:
            self._running.note("model", cast("MomentKind", kind), label)
