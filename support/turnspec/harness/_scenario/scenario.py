"""The one object that steps talk to.

A `Given` or a `When` calls `do` with an action. A `Then` calls one of the `settled` or `stored` methods,
which wait for what it needs, and gives the result to a check, so that no check waits, fetches or releases
the model. Turns are begun in `beginning`, and a scenario is brought to its end in `ending`.
"""

import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, TypeVar

from turnspec.harness._scenario.model import Model, Script
from turnspec.harness._scenario.reader import Reader
from turnspec.harness._scenario.recording import CallRecorder
from turnspec.harness._scenario.sizing import scripted_in
from turnspec.harness._transports.allowance import UNLIMITED, Allowance, Scripted
from turnspec.harness._waiting import until
from turnspec.harness.backends.backend import Backend
from turnspec.harness.backends.workspace import Workspace
from turnspec.harness.capabilities import why_not
from turnspec.harness.checks.storing import is_meant_to_be_stored, is_still_growing, lacks_parts
from turnspec.harness.drivers.driver import Run
from turnspec.harness.errors import BrokenPromise, CannotTell, NotChecked
from turnspec.harness.history import History, Turn
from turnspec.harness.history._turn import Call
from turnspec.harness.history.facts import (
    Asked,
    Crashed,
    Fact,
    Noted,
    Replied,
    Role,
    StoreRead,
    TimedOut,
)
from turnspec.harness.outcome import Lane, MomentKind
from turnspec.protocol import Image, Response, ToolSpec
from turnspec.replay import ReceivedCall, ScriptedProvider

_Kept = TypeVar("_Kept")
SETTLE_SECONDS = 2


class Doable(Protocol):
    def perform(self, scenario: "Scenario") -> None: ...


@dataclass(eq=False, slots=True)
class LiveTurn:
    """A turn with its request, its script and its readers. Its `record` is the same turn in the History."""

    number: int
    run: Run
    script: Script
    record: Turn
    readers: list[Reader] = field(default_factory=list)

    @property
    def reader(self) -> Reader:
        return self.readers[0]

    @property
    def is_held(self) -> bool:
        """Whether its script has a pause that has not been released."""
        return any(not hold.released.is_set() for hold in self.script.holds)


def not_given_up(turns: Iterable[LiveTurn]) -> list[LiveTurn]:
    return [turn for turn in turns if not turn.record.given_up]


@dataclass(slots=True)
class Choices:
    """What the reader has chosen for the questions to come."""

    model: str | None = None
    any_model_will_do: bool = False  # the scenario names a model, and is not about which one it is
    caller_tools: list[ToolSpec] = field(default_factory=list)
    names_its_runs: bool = False
    images: list[Image] = field(default_factory=list)  # for the next question alone
    has_aftermath: bool = True
    runs_own_code: bool = True  # a project's, which may do things to the backend that the suite cannot see


class Scenario:
    """Steps may use the members that docs/public-names.txt lists. The others are for actions."""

    def __init__(self, backend: Backend, provider: ScriptedProvider, fixture_folder: Path) -> None:
        self.backend, self.provider = backend, provider
        self.model = Model(provider, backend, fixture_folder)
        self.began = time.monotonic()
        self.actions_begun = 0
        self.choices = Choices()
        self.turns: list[LiveTurn] = []
        self.conversation: list[LiveTurn] = []  # the reader's own turns
        self.current: LiveTurn | None = None  # what a step means by "the turn"
        self.cleanups = ExitStack()
        self._history = History(backend.claims, backend.opening, backend.said_before)
        self.unrecorded: set[str | None] = set()  # questions that the suite asks only to let time pass
        self.outwait: Callable[[Scenario, LiveTurn], None] | None = None  # lets a slow model answer
        self._recorder = CallRecorder(provider, self._history, self._turn_of, self.unrecorded)
        self._kept: dict[type, Any] = {}
        self.allowance = Allowance(self._scripted)

    @property
    def history(self) -> History:
        """Everything that has happened so far."""
        self._recorder.catch_up()
        self._history.add(*self.backend.tool_runs())
        return self._history

    @property
    def turn(self) -> LiveTurn:
        if self.current is None:
            raise CannotTell("This step is about a turn, and no question has been asked yet.")
        return self.current

    @property
    def readers_turn(self) -> LiveTurn:
        """The reader's own latest turn, even if someone else has asked since."""
        return self.conversation[-1] if self.conversation else self.turn

    @property
    def workspace(self) -> Workspace:
        if self.backend.workspace is None:
            raise NotChecked(why_not("workspace"))
        self.backend.reserve()
        return self.backend.workspace

    def do(self, *actions: Doable) -> None:
        for action in actions:
            self.actions_begun += 1
            action.perform(self)

    def offers(self, capability: str) -> bool:
        return self.backend.offers(capability)

    def need(self, *capabilities: str) -> None:
        """Unless the backend offers them all, the step counts as not checked."""
        for capability in capabilities:
            if not self.offers(capability):
                raise NotChecked(why_not(capability))

    def record(self, *facts: Fact) -> None:
        self._history.add(*facts)

    def note(self, actor: Lane, kind: MomentKind, label: str) -> None:
        self.record(Noted(actor=actor, kind=kind, label=label))

    def keep(self, thing: _Kept) -> _Kept:
        """Keeps a live thing, such as a process, for later steps. What has happened is recorded as a fact."""
        self._kept[type(thing)] = thing
        return thing

    def kept(self, kind: type[_Kept], name: str) -> _Kept:
        """The thing of this kind that was kept. The error for a missing one calls it `name`."""
        if kind not in self._kept:
            raise CannotTell(f"There is no {name} for this step to look at: an earlier step must make one.")
        thing: _Kept = self._kept[kind]
        return thing

    def add_turn(self, run: Run, script: Script, asked: Asked) -> LiveTurn:
        self.record(asked)
        self.current = LiveTurn(len(self.turns), run, script, self._history.turns[-1])
        self.turns.append(self.current)
        return self.current

    def add_reader(self, turn: LiveTurn, role: Role) -> Reader:
        reader = Reader(self.backend, self._history, turn.run, turn.number, len(turn.readers), role)
        turn.readers.append(reader)
        self.cleanups.callback(reader.leave)
        return reader

    def settled_turn(self, turn: LiveTurn | None = None) -> Turn:
        """The turn, once its readers have its ending. The model carries on, unless the turn was stopped."""
        turn = turn or self.turn
        if not turn.record.stopped:
            self.model.release(turn.script)
            if self.outwait:
                self.outwait(self, turn)
        for reader in turn.readers:
            if reader.view.was_left and not reader.problem:
                self._await_the_model(turn)
            else:
                reader.finish()
        return self.history.turns[turn.number]

    def settled_turn_for(self, prompt: str) -> Turn:
        turn = next((turn for turn in reversed(self.turns) if turn.script.prompt == prompt), None)
        if turn is None:
            raise CannotTell(f'Nobody has asked "{prompt}" in this scenario.')
        return self.settled_turn(turn)

    def settled_history(self) -> History:
        """The History, once every turn has ended."""
        for turn in not_given_up(self.turns or [self.turn]):
            self.settled_turn(turn)
        return self.history

    def settled_history_or_refusal(self) -> History:
        """As `settled_history`, though the backend may have refused the only question, which is no turn."""
        return self.history if not self.turns and self.history.has(Replied) else self.settled_history()

    def settled_call(self) -> Turn:
        """The turn, once its latest call to the model has ended. The model is not released."""
        number = self.turn.number
        until(
            lambda: all(call.ended for call in self.history.turns[number].calls[-1:]), self.backend.patience
        )
        return self.turn.record

    def stored_turn(self, turn: LiveTurn | None = None) -> Turn:
        """The turn, once the store has it whole. One that the backend need not store is not looked for."""
        self.need("store")
        turn = turn or self.turn
        if is_meant_to_be_stored(turn.record):
            self.read_store(turn)
        return self.history.turns[turn.number]

    def read_store(self, turn: LiveTurn) -> Response:
        """Waits until the store has the whole turn, and records what it has."""
        self.need("store")
        driver = self.backend.driver()
        reads: list[Response] = []

        def look() -> bool:
            reads[:] = filter(None, [driver.stored(turn.run)])
            return bool(reads) and not is_still_growing(turn.record, reads[0])

        if until(look, self.backend.patience) and lacks_parts(turn.record, reads[0]):
            until(lambda: look() and not lacks_parts(turn.record, reads[0]), SETTLE_SECONDS)
        if not reads:
            patience = self.backend.patience
            self.record(TimedOut(turn=turn.number, waited_for="the store", seconds=patience))
            raise BrokenPromise(f"The store still had no finished turn after {patience:g} s.", kind="timeout")
        self.record(StoreRead(turn=turn.number, response=reads[0]))
        return reads[0]

    def stored_history(self) -> History:
        """The History, once every turn has ended and is in the store."""
        self.need("store")
        self.settled_history()
        for turn in not_given_up(self.turns):
            self.stored_turn(turn)
        return self.history

    def history_at_rest(self) -> History:
        """The History once nothing more is happening, however the turns ended. It is what a law is shown."""
        for turn in not_given_up(self.turns):
            with suppress(BrokenPromise):
                self.settled_turn(turn)
                turn.reader.wait(lambda: False, SETTLE_SECONDS)
                if self.backend.offers("store") and turn.record.completed:
                    self.stored_turn(turn)
        self.look_for_crash()
        if not any(turn.calls for turn in self.history.turns):
            raise NotChecked("The model was never called, so there was nothing to judge.")
        return self.history

    def look_for_crash(self) -> Crashed | None:
        """If the backend has died, records that."""
        if (crash := self.backend.crash()) and not self._history.has(Crashed):
            self.record(crash)
        return crash

    def _await_the_model(self, turn: LiveTurn) -> None:
        """Nobody is there to see the ending, and the backend may rightly have dropped the turn."""

        def calls() -> list[Call]:
            return self.history.turns[turn.number].calls

        until(lambda: len(calls()) >= len(turn.script.calls), SETTLE_SECONDS)
        until(lambda: all(call.ended for call in calls()), self.backend.patience)

    def _scripted(self) -> Scripted:
        if self.backend.offers("reference"):  # it has limits of its own, and may have a user's tools or model
            return UNLIMITED
        views = [view for turn in self.turns for view in turn.record.views]
        return scripted_in([turn.script for turn in self.turns], self.provider, self.backend.workspace, views)

    def _turn_of(self, call: ReceivedCall) -> int | None:
        """The turn whose script answered the call, or else the latest that had asked its question by then."""
        asked = [
            turn
            for turn in self.turns
            if turn.script.prompt == call.question and turn.record.asked.at <= call.at
        ]
        scripted = [turn for turn in asked if any(answer is call.answer for answer in turn.script.answers)]
        return (scripted or asked)[-1].number if asked else None
