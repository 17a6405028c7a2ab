"""The engine for anyone's own tests, with a turn's submitting, streaming and storing as three calls."""

from collections.abc import Iterable, Mapping
from typing import Any, Self, cast

from turnspec.client import StreamHydrator
from turnspec.common.suite_files import SUITE
from turnspec.harness._scenario.beginning import begin_turn
from turnspec.harness._scenario.model import Script
from turnspec.harness._scenario.scenario import LiveTurn, Scenario
from turnspec.harness.backends.target import Target
from turnspec.harness.contract.api import api_of
from turnspec.harness.engine import Engine
from turnspec.harness.errors import BrokenPromise, CannotTell
from turnspec.protocol import Response, StreamEvent, Submission, ThreadList
from turnspec.replay import Fixture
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
        variables = {name: value for name, value in named.items() if value}
        variables |= {name.upper(): value for name, value in (settings or {}).items()}
        if target and variables:
            raise ValueError("tools, model_factory and settings are for the reference pipeline, not a target")
        fixtures = load_fixtures(SUITE / "fixtures") if fixtures is None else fixtures
        self._engine = Engine(
            target, fixtures=fixtures, settings=variables, patience_seconds=patience_seconds
        )
        self.provider = self._engine.provider

    def __enter__(self) -> Self:
        self.setup()
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if kind:  # which a broken law must not hide
            self._engine.close()
        self.cleanup()

    @property
    def url(self) -> str:
        return str(self._engine.backend.driver().http.base_url).rstrip("/")

    @property
    def scenario(self) -> Scenario:
        """What is being played now, with its History."""
        return self._engine.current.scenario

    def setup(self) -> None:
        self._engine.start()

    def cleanup(self) -> None:
        """Stops every process that `setup` started, and removes what they stored. A broken law raises."""
        try:
            if self._engine.is_running and self.scenario.turns:
                self._end_scenario()
        finally:
            self._engine.close()

    def reset(self) -> None:
        """Removes every script and conversation, or on a target those of `submit`. A broken law raises."""
        if self._engine.target is None:
            api = api_of(self.scenario)
            while threads := api.body_of(api.http.get(api.path("threads")), ThreadList).threads:
                for thread in threads:
                    api.succeeded(api.http.delete(f"{api.path('threads')}/{thread.id}"))
        self._end_scenario()

    def submit(self, prompt: str | None = None, **options: Any) -> Submission:
        """`options` are the other fields of SubmitRequest, such as `model` and `thread_id`."""
        scenario = self.scenario
        earlier = [turn for turn in scenario.turns if turn.run.thread_id == options.get("thread_id")]
        asked_before = earlier[-1].script.prompt if earlier else ""  # which a tool's output carries on from
        script = scenario.model.script(prompt) if prompt else Script(asked_before)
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

    def _end_scenario(self) -> None:
        self.scenario.choices.has_aftermath = False  # a test may have done anything at `url`
        outcome = self._engine.end(with_evidence=False)
        for law, failure in outcome.violations.items():
            message = f'The law "{law}" was broken. {failure.message}'
            raise BrokenPromise(message, expected=failure.expected, seen=failure.seen, event=failure.event)
        if problem := self._engine.facts.problem:
            raise CannotTell(problem)

    def _turn(self, run: Submission | str | None) -> LiveTurn:
        if run is None:
            return self.scenario.turn
        run_id = run if isinstance(run, str) else run.run_id
        if turn := next((turn for turn in self.scenario.turns if turn.run.run_id == run_id), None):
            return turn
        raise CannotTell(f"This harness has not submitted a run {run_id} since it was last reset.")
