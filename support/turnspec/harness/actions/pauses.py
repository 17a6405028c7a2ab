"""Bringing a turn to an exact moment, and what a reader or a provider may do to it there.

No wait here outlasts the backend's patience since anything last happened, so that conversations which are
played side by side and all hang cost one wait between them.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from turnspec.harness._scenario.beginning import begin_turn
from turnspec.harness._scenario.scenario import LiveTurn, Scenario, not_given_up
from turnspec.harness._transports import Refused
from turnspec.harness._waiting import until
from turnspec.harness.actions.action import Action, given, when
from turnspec.harness.actions.asking import need_control_of_history
from turnspec.harness.actions.scripting import MANNER_OF
from turnspec.harness.actions.watching import PressStop
from turnspec.harness.checks import harms
from turnspec.harness.drivers.driver import RefusedRequest
from turnspec.harness.errors import NotChecked
from turnspec.harness.history import History, facts
from turnspec.replay import Say

DELIVERIES: Mapping[str, Mapping[str, Any]] = {
    "in one piece": {"delta_size": 100_000},
    "a character at a time": {"delta_size": 1},
    "three characters at a time": {"delta_size": 3},
    "with each space after its word": {"spaces_trail": True},
    "a few bytes at a time": {"bytes_per_write": 29},
    "slowly": {"deltas_per_second": 40},
}
BREAKS = ("report an error", "lose the connection", "end the stream early")
_GLANCE_SECONDS, _MOMENT_SECONDS = 0.3, 1  # for what a sound backend need never do
_SLOW_FACTOR = 10
_SIGNS_OF_LIFE = facts.Asked, facts.Noted, facts.StopPressed, facts.StreamClosed, facts.ToolRan


@given("the model will pause")
@given('the model will pause after "{words:Text}"')
class WillPause(Action):
    """With no words, before its next reply."""

    words: str = ""

    def perform(self, scenario: Scenario) -> None:
        scenario.model.will_pause(self.words)


@given("the model will then {trouble}", trouble=BREAKS)
@given("the model will {trouble} during the later of two tool calls", trouble=BREAKS, calls=2)
class WillFail(Action):
    trouble: str
    calls: int = 0

    def perform(self, scenario: Scenario) -> None:
        calls = map(scenario.model.harmless_call, range(1, self.calls + 1))
        scenario.model.will(*calls, **MANNER_OF[self.trouble])


@given("its provider will send that {how}", how=tuple(DELIVERIES))
class WillBeSent(Action):
    how: str

    def perform(self, scenario: Scenario) -> None:
        scenario.model.amend_last_call(**DELIVERIES[self.how])


@when('the reader sends "{prompt:Text}"')
@when('the reader sends "{prompt:Text}" with the stop string "{stop:Text}"')
class Send(Action):
    """It waits for nothing, before or after."""

    prompt: str
    stop: str | None = None

    def perform(self, scenario: Scenario) -> None:
        script, earlier = scenario.model.script(self.prompt), scenario.conversation
        earlier.append(begin_turn(scenario, script, earlier, waits=False, stop=self.stop))


@when('the reader sends "{prompt:Text}", which the backend may refuse')
class SendMeanwhile(Action):
    prompt: str

    def perform(self, scenario: Scenario) -> None:
        need_control_of_history(scenario)
        with suppress(RefusedRequest):
            scenario.do(Send(self.prompt))


@when("{people:Number} people ask at once, which may be too many")
class TooManyAsk(Action):
    people: int

    def perform(self, scenario: Scenario) -> None:
        for number in range(1, self.people + 1):
            scenario.model.will(Say(f"Ticket {number} is yours, and seat {number} goes with it"))
            with suppress(RefusedRequest):
                script = scenario.model.script(f"I am number {number}. Which is mine?", [""])
                begin_turn(scenario, script, waits=False)
        _await(scenario, lambda: all(turn.record.calls for turn in scenario.turns), _GLANCE_SECONDS)


@when("the turn comes to its pause")
class AwaitPause(Action):
    """The model's pause, or else the slow tool. The reader need not be shown the words before it."""

    def perform(self, scenario: Scenario) -> None:
        turn = scenario.turn
        holds, slow_tool = turn.script.holds, scenario.backend.served_names().get("wait")

        def is_there() -> bool:
            if holds:
                return holds[0].reached.is_set()
            return any(run.name == slow_tool for run in scenario.history.tool_runs())

        _await(scenario, lambda: is_there() or _is_over(turn))
        if not is_there():
            raise NotChecked("The turn did not get as far as its pause.")
        words, reader = holds[0].after if holds else "", turn.reader
        _await(scenario, lambda: reader.answered and words in reader.view.shown, _GLANCE_SECONDS)


@when("the backend takes that in")
class AwaitUptake(Action):
    """A backend that queues the question may give no sign of it."""

    def perform(self, scenario: Scenario) -> None:
        turn = scenario.turn
        _await(scenario, lambda: turn.reader.answered or turn.record.calls or _is_over(turn), _MOMENT_SECONDS)


@when("the model goes on with the earliest answer")
class GoOn(Action):
    def perform(self, scenario: Scenario) -> None:
        for turn in [turn for turn in scenario.conversation if not _is_over(turn)][:1]:
            scenario.model.release(turn.script)


@when("that answer has time to end")
class AwaitEarlierEndings(Action):
    def perform(self, scenario: Scenario) -> None:
        _await(scenario, lambda: all(map(_is_over, scenario.conversation[:-1])), _MOMENT_SECONDS)


@when("the reader gets the ending")
@when("the reader gets the ending, and the stream has time to close", to_close=True)
class AwaitEnding(Action):
    to_close: bool = False

    def perform(self, scenario: Scenario) -> None:
        turn, reader = scenario.turn, scenario.turn.reader
        _await(scenario, lambda: _is_over(turn) or reader.wait(lambda: reader.view.ended, _GLANCE_SECONDS))
        harms.expect_ending(turn.record)
        _await(scenario, lambda: not (self.to_close and reader.connected))


@when("the reader presses stop, too late")
class PressStopLate(Action):
    """The backend may reply that there is nothing to stop."""

    def perform(self, scenario: Scenario) -> None:
        try:
            scenario.do(PressStop())
        except RefusedRequest as refused:
            if refused.reply.is_server_error:
                raise


def come_to_rest(scenario: Scenario) -> History:
    """Lets every turn that was not stopped go on, and waits until each is over."""
    turns = not_given_up(scenario.turns)
    for turn in turns:
        if not turn.record.stopped:
            scenario.model.release(turn.script)
        if (problem := turn.reader.problem) and not isinstance(problem, Refused):
            raise problem
    for turn in turns:
        _await_rest_of(scenario, turn)
    return scenario.history


def look_at_what_is_kept(scenario: Scenario) -> History:
    """The latest turn is read first, since saving it may overwrite an earlier one."""
    come_to_rest(scenario)
    for turn in not_given_up(reversed(scenario.turns)) if scenario.offers("store") else ():
        if harms.words_to_keep(turn.record):
            _read_store(scenario, turn)
    return scenario.history


def ask_after_unseen_answers(scenario: Scenario) -> History:
    """With no store to read, only the next call to the model can show that an answer was kept."""
    history = look_at_what_is_kept(scenario)
    unseen = [turn for turn in not_given_up(scenario.turns) if harms.was_written_unseen(turn.record)]
    if unseen and scenario.offers("history") and not scenario.offers("store"):
        _await(scenario, lambda: False, _MOMENT_SECONDS)  # nothing shows when it has been saved
        for turn in unseen:
            scenario.model.will(Say("Gladly."))
            script = scenario.model.script(f"Again, please: {turn.script.prompt.rstrip('?')}.")
            earlier = [scenario.turns[number] for number in turn.record.asked.follows]
            with suppress(RefusedRequest):
                begin_turn(scenario, script, [*earlier, turn], waits=False)
        come_to_rest(scenario)
    return history


def _await_rest_of(scenario: Scenario, turn: LiveTurn) -> None:
    record = turn.record
    _await(scenario, lambda: _is_over(turn) and all(call.ended for call in record.calls))
    if harms.was_left(record) and not record.stopped:  # the backend may be between two calls
        calls, seconds = len(turn.script.calls), None if scenario.offers("background") else _MOMENT_SECONDS
        _await(scenario, lambda: len(record.calls) >= calls or harms.was_closed(record), seconds)
        _await(scenario, lambda: all(call.ended for call in record.calls))


def _read_store(scenario: Scenario, turn: LiveTurn) -> None:
    reads: list[facts.StoreRead] = []

    def is_kept() -> bool:
        stored = scenario.backend.driver().stored(turn.run)
        reads[:] = [facts.StoreRead(turn=turn.number, response=stored, settled=False)] if stored else []
        return bool(stored and harms.holds(stored.text, harms.words_to_keep(turn.record)))

    _await(scenario, is_kept)
    scenario.record(*reads)


def _is_over(turn: LiveTurn) -> bool:
    return turn.reader.view.ended or not turn.reader.connected


def _await(scenario: Scenario, condition: Callable[[], object], quiet_seconds: float | None = None) -> None:
    """Until it holds, or nothing has happened for so long."""
    patience = scenario.backend.patience

    def is_done() -> object:
        quiet_for = time.monotonic() - _last_sign_of_life(scenario.history.facts)
        return condition() or quiet_for > (quiet_seconds or patience)

    until(is_done, _SLOW_FACTOR * (quiet_seconds or patience))


def _last_sign_of_life(so_far: Sequence[facts.Fact]) -> float:
    signs = (
        fact.at
        for fact in reversed(so_far)
        if isinstance(fact, _SIGNS_OF_LIFE) or (isinstance(fact, facts.FrameReceived) and fact.events)
    )
    return next(signs, 0)
