"""One scenario's world: the model, the readers and their turns, around a backend."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

import httpx

from turnspec.harness._backends.backend import Backend
from turnspec.harness._backends.reference.backend import Reference
from turnspec.harness._backends.workspace import Workspace
from turnspec.harness._capabilities import why_not
from turnspec.harness._drivers.contract import ContractDriver
from turnspec.harness._drivers.driver import Run
from turnspec.harness._errors import BrokenPromise, CannotTell, NotChecked
from turnspec.harness._model import Model, Script
from turnspec.harness._reader import Reader
from turnspec.harness._record import Measure
from turnspec.harness._timeline import Timeline
from turnspec.harness._waiting import until
from turnspec.protocol import Response, SubmitRequest, ToolSpec
from turnspec.replay import ScriptedProvider

_USUAL_MODEL = "gpt-5-mini"
_SETTLE_SECONDS = 2


@dataclass(eq=False, slots=True)
class Turn:
    run: Run
    script: Script
    reader: Reader
    others: list[Reader] = field(default_factory=list)
    stopped: bool = False
    given_up: bool = False  # deleted or damaged on purpose, so nothing more is expected of it
    stored: Response | None = None


class Stage:
    def __init__(self, backend: Backend, provider: ScriptedProvider, fixture_folder: Path) -> None:
        self.backend, self.provider = backend, provider
        self.timeline = Timeline()
        self.model = Model(provider, backend, fixture_folder)
        self.turns: list[Turn] = []
        self.conversation: list[Turn] = []  # the reader's own turns
        self.measures: list[Measure] = []
        self.cleanups = ExitStack()
        self.chosen_model: str | None = None
        self.caller_tools: list[ToolSpec] = []
        self.names_its_runs = False
        self.asked = False  # even if the backend refused the question, and there is no turn
        self._results: dict[str, Any] = {}

    @property
    def turn(self) -> Turn:
        if not self.turns:
            raise CannotTell("This step is about a turn, and no question has been asked yet.")
        return self.turns[-1]

    def need(self, capability: str) -> None:
        if not self.backend.offers(capability):
            raise NotChecked(why_not(capability))

    @property
    def api(self) -> ContractDriver:
        driver = self.backend.driver()
        if not (isinstance(driver, ContractDriver) and self.backend.offers("contract")):
            raise NotChecked(why_not("contract"))
        return driver

    @property
    def reference(self) -> Reference:
        if not isinstance(self.backend, Reference):
            raise NotChecked(why_not("reference"))
        return self.backend

    @property
    def workspace(self) -> Workspace:
        if self.backend.workspace is None:
            raise NotChecked(why_not("workspace"))
        return self.backend.workspace

    def keep(self, name: str, result: object) -> None:
        """Leaves what one step got for a later one to judge. `name` reads well after "There is no"."""
        self._results[name] = result

    def kept(self, name: str) -> Any:
        if name not in self._results:
            raise CannotTell(f"There is no {name} for this step to look at: an earlier step must make one.")
        return self._results[name]

    def model_for(self, script: Script) -> str | None:
        model = self.chosen_model or (script.fixture.model if script.fixture else _USUAL_MODEL)
        return model if self.backend.offers("model-choice") else None

    def begin(self, script: Script, earlier: Sequence[Turn] = (), **fields: Any) -> Turn:
        """Submits a turn, after `earlier` in their conversation, and starts to watch it."""
        usual = {
            "prompt": script.prompt,
            "model": self.model_for(script),
            "thread_id": earlier[-1].run.thread_id if earlier else None,
            "run_id": str(uuid4()) if self.names_its_runs else None,
            "tools": self.caller_tools,
        }
        seen = [response for turn in earlier if (response := turn.reader.so_far())]
        run = Run(request=SubmitRequest.model_validate(usual | fields), earlier=seen)
        run.thread_id = run.request.thread_id or run.thread_id
        driver, asked = self.backend.driver(), run.request.prompt
        self.timeline.note("reader", "note", f"asks “{asked[:120]}”" if asked else "sends a tool's result")
        self.asked = True
        driver.submit(run)
        turn = Turn(run, script, Reader(self.backend, run, partial(self.timeline.note, "reader")))
        self.turns.append(turn)
        turn.reader.open(driver.stream(run))
        return turn

    def finished(self, turn: Turn | None = None) -> Response:
        """The turn as its reader ends up with it. The model carries on, unless the turn was stopped."""
        turn = turn or self.turn
        if not turn.stopped:
            self.model.release(turn.script)
        return turn.reader.finish()

    def stored(self, turn: Turn | None = None) -> Response:
        self.need("store")
        turn, driver = turn or self.turn, self.backend.driver()
        first_time, turn.stored = (
            turn.stored is None,
            until(partial(driver.stored, turn.run), self.backend.patience),
        )
        if turn.stored is None:
            raise BrokenPromise(f"The store still had no finished turn after {self.backend.patience:g} s.")
        if first_time:
            self.timeline.note("store", "ending", f"has the turn, {turn.stored.status}")
        return turn.stored

    def join(self, turn: Turn) -> Reader:
        """One more reader, from the turn's start."""
        reader = Reader(self.backend, turn.run)
        self.cleanups.callback(reader.leave)
        reader.join()
        return reader

    def clear(self) -> None:
        """Lets what is running end, so that no call to the model can stray into the next scenario."""
        with self.cleanups:
            for turn in self.turns:
                self.cleanups.callback(turn.reader.leave)
                self.model.release(turn.script)
            self.backend.heal()
            until(
                lambda: all(turn.reader.ended or not turn.reader.connected for turn in self.turns),
                _SETTLE_SECONDS,
            )
        with suppress(httpx.HTTPError):
            for run in {turn.run.thread_id: turn.run for turn in self.turns}.values():
                self.backend.driver().forget(run)
