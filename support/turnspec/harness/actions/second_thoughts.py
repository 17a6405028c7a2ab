"""Second thoughts: the reader regenerates an answer, or edits a question."""

from contextlib import suppress
from typing import Any

from turnspec.harness._scenario.beginning import begin_turn
from turnspec.harness._scenario.scenario import LiveTurn, Scenario
from turnspec.harness._waiting import until
from turnspec.harness.actions.action import Action, when
from turnspec.harness.actions.asking import await_quiet, see_to_the_pause
from turnspec.harness.drivers.driver import RefusedRequest, defines
from turnspec.harness.errors import BrokenPromise, CannotTell, NotChecked
from turnspec.harness.history.facts import Reopened, Replaced, StreamRefused

_ONE_AT_A_TIME = "The backend refuses a second thought during an answer, as it may, and tells the reader."


@when("the reader regenerates the answer")
@when('the reader regenerates the answer and sees as far as "{seen:Text}"')
class Regenerate(Action):
    """Asks the last question again. With `seen`, the model pauses after those words."""

    seen: str | None = None

    def perform(self, scenario: Scenario) -> None:
        scenario.need("regenerate")
        if not (questions := _questions(scenario)):
            raise CannotTell("There is no answer to regenerate: the reader has asked nothing yet.")
        old, pauses = questions[-1], [self.seen] if self.seen else []
        turn = _replace(scenario, old, old.script.prompt, pauses, attachments=old.run.request.attachments)
        see_to_the_pause(turn)


@when('the reader changes the question "{old:Text}" to "{new:Text}"')
class Edit(Action):
    """The new question has only the images that are attached to it anew."""

    old: str
    new: str

    def perform(self, scenario: Scenario) -> None:
        scenario.need("edit")
        if not (found := [turn for turn in _questions(scenario) if turn.script.prompt == self.old]):
            raise CannotTell(f'The reader\'s conversation has no question "{self.old}" to change.')
        _replace(scenario, found[-1], self.new, [])


@when("the old answer comes to its end")
def old_answer_ends(scenario: Scenario) -> None:
    """The model goes on with an answer that was replaced or deleted, if the backend is still listening."""
    for turn in scenario.turns:
        if turn.record.given_up:
            scenario.model.release(turn.script)
            turn.reader.wait_for_close()


@when("the reader reopens the conversation")
def reopen(scenario: Scenario) -> None:
    scenario.need("store")
    turn, driver = scenario.turn, scenario.backend.driver()
    if not defines(driver, "reopen"):
        raise NotChecked(f"{type(driver).__name__} has no way to read a whole conversation (reopen).")
    scenario.settled_turn()
    await_quiet(scenario)
    with suppress(BrokenPromise):  # what the store has instead is the better evidence
        scenario.stored_turn()
    scenario.record(Reopened(turn=turn.number, exchanges=tuple(driver.reopen(turn.run))))


def _questions(scenario: Scenario) -> list[LiveTurn]:
    """The reader's turns that are questions, and not decisions or tool results."""
    return [turn for turn in scenario.conversation if turn.run.is_question]


def _replace(scenario: Scenario, old: LiveTurn, cue: str, pauses: list[str], **fields: Any) -> LiveTurn:
    place = scenario.conversation.index(old)
    kept, gone = scenario.conversation[:place], scenario.conversation[place:]
    if not (midway := _is_paused(gone[-1])):
        await_quiet(scenario)
    for turn in gone:
        scenario.provider.forget(turn.script.prompt)
        scenario.record(Replaced(turn=turn.number))
    scenario.provider.forget(cue)
    script = scenario.model.script(cue, pauses)
    try:
        turn = begin_turn(
            scenario,
            script,
            kept,
            replaced=old.run,
            prompt=cue or None,
            thread_id=old.run.thread_id,
            **fields,
        )
    except RefusedRequest as refused:
        if midway and refused.reply.is_client_error:
            raise NotChecked(_ONE_AT_A_TIME) from refused
        raise
    scenario.conversation[place:] = [turn]
    if midway and _was_told_to_wait(scenario, turn):
        raise NotChecked(_ONE_AT_A_TIME)
    return turn


def _is_paused(turn: LiveTurn) -> bool:
    return turn.is_held and not (turn.record.stopped or turn.record.view.ended)


def _was_told_to_wait(scenario: Scenario, turn: LiveTurn) -> bool:
    """Whether it was turned away before any call to the model: by a 4xx, or by an error in a stream."""
    view = turn.reader.view
    until(
        lambda: scenario.history.turns[turn.number].calls or view.ended or not turn.reader.connected,
        scenario.backend.patience,
    )
    response = view.so_far()
    statuses = [each.status for each in scenario.history.all(StreamRefused) if each.turn == turn.number]
    is_refused = statuses[0] < 500 if statuses else bool(response and response.status == "error")
    return is_refused and not turn.record.calls
