"""The reader keeps several conversations going."""

from collections import defaultdict
from contextlib import suppress

from turnspec.harness._scenario.aftermath import play_aftermath
from turnspec.harness._scenario.probing import await_recovery
from turnspec.harness._scenario.scenario import LiveTurn, Scenario, not_given_up
from turnspec.harness.actions.action import Action, when
from turnspec.harness.errors import CannotTell
from turnspec.harness.history import History


class _Conversations(defaultdict[int, list[LiveTurn]]):
    """The reader's conversations, by number."""


@when("the reader turns to conversation {number:Number}")
class SwitchConversation(Action):
    """Moves the reader to another conversation. A scenario begins in number 1, and answers go on."""

    number: int

    def perform(self, scenario: Scenario) -> None:
        conversations = _Conversations(list, {1: scenario.conversation})
        with suppress(CannotTell):
            conversations = scenario.kept(_Conversations, "other conversation")
        await_recovery(scenario)
        scenario.conversation = scenario.keep(conversations)[self.number]
        scenario.current = scenario.conversation[-1] if scenario.conversation else scenario.current
        scenario.note("reader", "note", f"turns to conversation {self.number}")


@when("every answer comes to its end")
class AwaitEndings(Action):
    """Waits until every turn has ended and is stored, so that the next step races with neither."""

    def perform(self, scenario: Scenario) -> None:
        scenario.settled_history()
        for turn in not_given_up(scenario.turns):
            turn.reader.wait_for_close()
            if scenario.offers("store") and not turn.record.stored:
                scenario.stored_turn(turn)


def afterwards(scenario: Scenario) -> History:
    """The History, once every turn has ended and the suite has gone back to each conversation."""
    scenario.settled_history()
    return play_aftermath(scenario)
