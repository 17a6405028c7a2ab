"""The reader keeps several conversations going."""

from collections import defaultdict
from contextlib import suppress

from turnspec.harness._errors import CannotTell
from turnspec.harness._scenario.probing import RECOVERY_SECONDS, await_recovery, troubled_the_backend
from turnspec.harness._scenario.scenario import LiveTurn, Scenario
from turnspec.harness.actions._action import Action


class _Conversations(defaultdict[int, list[LiveTurn]]):
    """The reader's conversations, by number."""


class SwitchConversation(Action):
    """The first is the one that a scenario begins in. An answer that is under way there goes on."""

    sentence = "the reader turns to conversation {number}"
    number: int

    def perform(self, scenario: Scenario) -> None:
        conversations = _Conversations(list, {1: scenario.conversation})
        with suppress(CannotTell):
            conversations = scenario.kept(_Conversations, "other conversation")
        if scenario.turns and troubled_the_backend(scenario.history, scenario.turns[-1].record.asked.at):
            await_recovery(scenario, RECOVERY_SECONDS)
        scenario.conversation = scenario.keep(conversations)[self.number]
        scenario.current = scenario.conversation[-1] if scenario.conversation else scenario.current
        scenario.note("reader", "note", f"turns to conversation {self.number}")


class AwaitEndings(Action):
    """Whatever comes next is then not racing a stream or the store."""

    sentence = "every answer comes to its end"

    def perform(self, scenario: Scenario) -> None:
        scenario.settled_history()
        for turn in (turn for turn in scenario.turns if not turn.record.given_up):
            turn.reader.wait_for_close()
            if scenario.offers("store") and not turn.record.stored:
                scenario.stored_turn(turn)
