"""The one object that steps talk to.

A `Given` or a `When` calls `do` with an action. A `Then` calls one of the `settled` or `stored` methods,
which wait for what it needs, and gives the result to a check. So only this side ever waits, fetches or
releases the model.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, TypeVar
from uuid import uuid4

import httpx

from turnspec.harness._backends.backend import Backend
from turnspec.harness._backends.workspace import Workspace
from turnspec.harness._capabilities import why_not
from turnspec.harness._drivers.driver import Driver, Run
from turnspec.harness._errors import BrokenPromise, CannotTell, NotChecked
from turnspec.harness._record import Lane, MomentKind
from turnspec.harness._scenario.model import Model, Script
from turnspec.harness._scenario.reader import Reader
from turnspec.harness._scenario.recording import CallRecorder, lines_written
from turnspec.harness._scenario.sizing import scripted_in
from turnspec.harness._transports.allowance import UNLIMITED, Allowance, Scripted
from turnspec.harness._transports.client import BoundedClient
from turnspec.harness._waiting import until
from turnspec.harness.checks._storing import is_meant_to_be_stored, is_still_growing
from turnspec.harness.history import (
    Asked,
    Fact,
    FaultInjected,
    History,
    Line,
    Logged,
    Noted,
    Picture,
    ProcessExited,
    ResumedAfter,
    StoreRead,
    ToolRan,
    Turn,
)
from turnspec.harness.history._facts import Role
from turnspec.protocol import Image, Response, SubmitRequest, ToolSpec
from turnspec.replay import CallTool, ReceivedCall, ScriptedProvider, Think

_Kept = TypeVar("_Kept")
_USUAL_MODEL = "gpt-5-mini"
_SETTLE_SECONDS = 2
_LONGEST_REMEMBERED = 200


class Doable(Protocol):
    def perform(self, scenario: "Scenario") -> None: ...


@dataclass(eq=False, slots=True)
class LiveTurn:
    """What it takes to act on a turn. Its `record` is the same turn in the History."""

    number: int
    run: Run
    script: Script
    record: Turn
    readers: list[Reader] = field(default_factory=list)

    @property
    def reader(self) -> Reader:
        return self.readers[0]


@dataclass(slots=True)
class Choices:
    """What the reader has chosen for the questions to come."""

    model: str | None = None
    any_model_will_do: bool = False  # the scenario names a model, and is not about which one it is
    caller_tools: list[ToolSpec] = field(default_factory=list)
    names_its_runs: bool = False
    images: list[Image] = field(default_factory=list)  # for the next question alone


class Scenario:
    def __init__(self, backend: Backend, provider: ScriptedProvider, fixture_folder: Path) -> None:
        self.backend, self.provider = backend, provider
        self.model = Model(provider, backend, fixture_folder)
        self.began = time.monotonic()
        backend.mark_log()
        self.choices = Choices()
        self.turns: list[LiveTurn] = []
        self.conversation: list[LiveTurn] = []  # the reader's own turns
        self.current: LiveTurn | None = None  # what a step means by "the turn"
        self.cleanups = ExitStack()
        self._history = History(backend.claims, backend.opening, backend.said_before)
        self._recorder = CallRecorder(provider, self._history, self._turn_of)
        self._kept: dict[type, Any] = {}
        self._allowance = Allowance(self._scripted)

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
    def workspace(self) -> Workspace:
        if self.backend.workspace is None:
            raise NotChecked(why_not("workspace"))
        return self.backend.workspace

    def do(self, *actions: Doable) -> None:
        for action in actions:
            action.perform(self)

    def need(self, capability: str) -> None:
        if not self.backend.offers(capability):
            raise NotChecked(why_not(capability))

    def record(self, *facts: Fact) -> None:
        self._history.add(*facts)

    def note(self, actor: Lane, kind: MomentKind, label: str) -> None:
        self.record(Noted(actor=actor, kind=kind, label=label))

    def keep(self, thing: _Kept) -> _Kept:
        """Holds something that lives on between steps, such as a process. The past belongs in facts."""
        self._kept[type(thing)] = thing
        return thing

    def kept(self, kind: type[_Kept], name: str) -> _Kept:
        """`name` reads well after "There is no"."""
        if kind not in self._kept:
            raise CannotTell(f"There is no {name} for this step to look at: an earlier step must make one.")
        thing: _Kept = self._kept[kind]
        return thing

    def model_for(self, script: Script) -> str | None:
        model = self.choices.model or script.model or _USUAL_MODEL
        return model if self.backend.offers("model-choice") else None

    def begin(
        self, script: Script, earlier: Sequence[LiveTurn] = (), replaced: Run | None = None, **fields: Any
    ) -> LiveTurn:
        """Submits a turn, after `earlier` in their conversation. Returns once the backend has it."""
        usual: dict[str, Any] = {
            "prompt": script.prompt,
            "model": self.model_for(script),
            "thread_id": earlier[-1].run.thread_id if earlier else None,
            "run_id": str(uuid4()) if self.choices.names_its_runs else None,
            "tools": self.choices.caller_tools,
            "replaces": replaced and replaced.run_id,
        }
        if not fields.keys() & {"attachments", "approvals", "tool_outputs"}:
            usual["attachments"], self.choices.images = self.choices.images, []
        if script.model and usual["model"] == script.model:  # the backend may not know the name
            usual["provider_id"] = script.provider
        if self.backend.offers("reference") and any(isinstance(part, Think) for part in script.parts):
            usual["reasoning_effort"] = "low"  # a model thinks aloud only when it is asked to
        seen = [response for turn in earlier if (response := turn.reader.view.so_far())]
        run = Run(request=SubmitRequest.model_validate(usual | fields), earlier=seen, replaced=replaced)
        run.thread_id = run.request.thread_id or run.thread_id
        driver, asked = self.backend.driver(), time.monotonic()
        self._lend_allowance(driver.http)
        self.backend.submit(run)
        turn = self.current = self._add_turn(run, script, earlier, asked)
        self.add_reader(turn, "asker").open(driver.stream(run))
        if type(driver).submit is Driver.submit:  # otherwise a Stop could overtake the question
            reader = turn.reader
            until(
                lambda: reader.answered or not reader.connected or self._was_called(turn),
                self.backend.patience,
            )
        return turn

    def await_tool(self, stage: str = "started", count: int = 1) -> None:
        self.need("served-tools")

        def seen() -> int:
            return sum(fact.stage == stage for fact in self.history.all(ToolRan))

        if not until(lambda: seen() >= count, self.backend.patience):
            some = f"Only {seen()} of the {count} tools ran at once."
            raise BrokenPromise(some if count > 1 else f"The tool was never {stage}.")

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
        for reader in turn.readers:
            reader.finish()
        return self.history.turns[turn.number]

    def settled_turn_for(self, prompt: str) -> Turn:
        turn = next((turn for turn in reversed(self.turns) if turn.script.prompt == prompt), None)
        if turn is None:
            raise CannotTell(f'Nobody has asked "{prompt}" in this scenario.')
        return self.settled_turn(turn)

    def settled_history(self) -> History:
        """The History, once every turn has ended."""
        for turn in self.turns or [self.turn]:
            if not turn.record.given_up:
                self.settled_turn(turn)
        return self.history

    def settled_call(self) -> Turn:
        """The turn, once its latest call to the model has ended. The model is not released."""
        record = self.turn.record
        until(
            lambda: not (self._was_called(self.turn) and record.calls[-1].ended is None),
            self.backend.patience,
        )
        return record

    def reread_turn(self, *needs: str, to_close: bool = False) -> Turn:
        """The turn, once the suite has read it again from its start, on one unbroken connection."""
        for capability in needs:
            self.need(capability)
        self.settled_turn()
        (reader := self.add_reader(self.turn, "rereader")).join()
        (reader.read_to_close if to_close else reader.finish)()
        return self.turn.record

    def turn_from_every_cursor(self) -> Turn:
        record, reader = self.reread_turn("cursors"), self.turn.readers[-1]
        cursors = [each.frame.id for each in reader.view.frames[:-1]]
        for cursor in cursors:
            self.record(
                ResumedAfter(turn=self.turn.number, cursor=cursor, frames=reader.frames_after(cursor))
            )
        self.note("reader", "resume", f"resumes after each of {len(cursors)} events")
        return record

    def stored_turn(self, turn: LiveTurn | None = None) -> Turn:
        """The turn, once the store has it whole. One that the backend need not store is not looked for."""
        self.need("store")
        turn = turn or self.turn
        if is_meant_to_be_stored(turn.record):
            self.read_store(turn)
        return self.history.turns[turn.number]

    def read_store(self, turn: LiveTurn) -> Response:
        self.need("store")
        driver = self.backend.driver()
        reads: list[Response] = []

        def look() -> bool:
            reads[:] = filter(None, [driver.stored(turn.run)])
            return bool(reads) and not is_still_growing(turn.record, reads[0])

        until(look, self.backend.patience)
        if not reads:
            raise BrokenPromise(f"The store still had no finished turn after {self.backend.patience:g} s.")
        self.record(StoreRead(turn=turn.number, response=reads[0]))
        return reads[0]

    def stored_history(self) -> History:
        self.need("store")
        self.settled_history()
        for turn in self.turns:
            if not turn.record.given_up:
                self.stored_turn(turn)
        return self.history

    def history_at_rest(self) -> History:
        """The History once nothing more is happening, however the turns ended. It is what a law is shown."""
        for turn in (turn for turn in self.turns if not turn.record.given_up):
            with suppress(BrokenPromise):
                self.settled_turn(turn)
                turn.reader.wait(lambda: False, _SETTLE_SECONDS)
                if self.backend.offers("store") and turn.record.completed:
                    self.stored_turn(turn)
        self.look_for_crash()
        if not any(turn.calls for turn in self.history.turns):
            raise NotChecked("The model was never called, so there was nothing to judge.")
        return self.history

    def wind_down(self) -> None:
        """Lets what is running end, so that no call to the model can stray into the next scenario."""
        for turn in self.turns:
            self.model.release(turn.script)
        if self.backend.tools:
            self.backend.tools.release()
        if self._history.has(FaultInjected):
            self.look_for_crash()
            self.backend.heal()
        readers = [turn.reader for turn in self.turns]
        until(lambda: all(each.view.ended or not each.connected for each in readers), _SETTLE_SECONDS)
        self.look_for_crash()
        self.backend.heal()

    def look_for_crash(self) -> str:
        """How the backend died, if it has."""
        if (report := self.backend.crash_report()) and not self._history.has(ProcessExited):
            self.record(ProcessExited(report=report))
        return report

    def read_log(self) -> None:
        self.record(Logged(text=self.backend.recent_log()))

    def glance_at_store(self) -> None:
        """Reads each ended turn once and waits for none, so that the laws see what is stored by now."""
        troubled = self._history.has(FaultInjected, ProcessExited)
        for turn in self.turns if self.backend.offers("store") and not troubled else ():
            record = turn.record
            unread = record.view.ended and not (record.stored or record.given_up)
            if unread and (stored := _quietly(self.backend.driver().stored, turn.run)):
                self.record(StoreRead(turn=turn.number, response=stored, settled=False))

    def clear(self) -> None:
        self.cleanups.close()
        said = (
            line.text
            for turn in self._history.turns
            for line in (Line("question", turn.asked.cue), *turn.asked.script)
        )
        self.backend.said_before |= {text.strip() for text in said if len(text) <= _LONGEST_REMEMBERED}
        for run in {turn.run.thread_id: turn.run for turn in self.turns}.values():
            _quietly(self.backend.driver().forget, run)

    def _add_turn(self, run: Run, script: Script, earlier: Sequence[LiveTurn], at: float) -> LiveTurn:
        number, known = len(self.turns), self.model.known_results
        calls = [part for part in script.parts if isinstance(part, CallTool)]
        self.record(
            Asked(
                at=at,
                turn=number,
                prompt=run.request.prompt,
                cue=script.prompt,
                run_id=run.run_id,
                thread_id=run.thread_id,
                follows=tuple(turn.number for turn in earlier),
                script=tuple(lines_written(script.parts)),
                caller_tools=frozenset(tool.name for tool in run.request.tools),
                known_results={
                    call.arguments: known[call.arguments] for call in calls if known.get(call.arguments)
                },
                watched=bool(calls) and all(self.backend.watches(call.name) for call in calls),
                bad_calls=any(call.arguments not in known for call in calls),
                fixture=script.expected,
                images=tuple(
                    Picture(image.media_type or "", image.data, run.request.prompt or "", image.name)
                    for image in run.request.attachments
                ),
                replaces=run.replaced is not None,
                approval_tool=(held := self.backend.call_that_needs_approval()[0]),
                approval_tool_is_watched=self.backend.watches(held),
                decisions={each.call_id: each.approved for each in run.request.approvals},
            )
        )
        self.turns.append(LiveTurn(number, run, script, self._history.turns[number]))
        return self.turns[number]

    def _lend_allowance(self, http: httpx.Client) -> None:
        if isinstance(http, BoundedClient) and http.allowance is not self._allowance:
            self.cleanups.callback(setattr, http, "allowance", http.allowance)
            http.allowance = self._allowance

    def _scripted(self) -> Scripted:
        if self.backend.offers("reference"):  # it has limits of its own, and may have a user's tools or model
            return UNLIMITED
        views = [view for turn in self.turns for view in turn.record.views]
        return scripted_in([turn.script for turn in self.turns], self.provider, self.backend.workspace, views)

    def _was_called(self, turn: LiveTurn) -> bool:
        return bool(self.history.turns[turn.number].calls)

    def _turn_of(self, call: ReceivedCall) -> int | None:
        """The turn whose script answered the call, or else the latest that had asked its question by then."""
        asked = [
            turn
            for turn in self.turns
            if turn.script.prompt == call.prompt and turn.record.asked.at <= call.at
        ]
        scripted = [turn for turn in asked if any(answer is call.answer for answer in turn.script.answers)]
        return (scripted or asked)[-1].number if asked else None


def _quietly(request: Callable[[Run], Response | None], run: Run) -> Response | None:
    """For requests that no promise is waiting on."""
    with suppress(httpx.HTTPError, BrokenPromise):
        return request(run)
    return None
