"""Conversations grow, until something has to be left out."""

from contextlib import suppress

from turnspec.harness import checks
from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.actions.action import Action
from turnspec.harness.actions.asking import follow_up
from turnspec.harness.actions.gateways import need_a_say_in_the_history
from turnspec.harness.actions.scripting import WillUseTool
from turnspec.harness.errors import BrokenPromise, NotChecked
from turnspec.harness.filler import numbered_text
from turnspec.replay import Say

_LONG_QUESTION = "Sum this book up."


class ShortTurns(Action):
    sentence = "{count} short turns follow"
    count: int

    def perform(self, scenario: Scenario) -> None:
        for _ in range(self.count):
            _next_turn(scenario)


class TurnsWithMoreCalls(Action):
    """Fills the conversation with tool results, so that almost any cut in it falls just before one."""

    sentence = "{count} turns follow, each with one more tool call than the last"
    count: int

    def perform(self, scenario: Scenario) -> None:
        for calls in range(1, self.count + 1):
            scenario.do(WillUseTool(calls))
            _next_turn(scenario)


class TurnsWithWordsBeforeCalls(Action):
    sentence = "{count} turns follow, each with {size:,} bytes of words before a tool call"
    count: int
    size: int

    def perform(self, scenario: Scenario) -> None:
        for number in range(1, self.count + 1):
            scenario.model.will_start_with(Say(numbered_text(self.size, f"plan{number}"), 2000))
            scenario.do(WillUseTool())
            _next_turn(scenario)


class LimitContext(Action):
    sentence = "the model has room for {size:,} bytes"
    size: int

    def perform(self, scenario: Scenario) -> None:
        need_a_say_in_the_history(scenario)
        scenario.provider.limit_context(self.size)


class AskComeWhatMay(Action):
    """Asks a question whose turn may end in any way. The model answers if it is called."""

    sentence = 'the reader has asked "{prompt}", come what may'
    prompt: str

    def perform(self, scenario: Scenario) -> None:
        scenario.model.will(Say("It ends well."))
        scenario.settled_turn(follow_up(scenario, self.prompt))


class AskLongQuestion(Action):
    sentence = "the reader has asked a question of {size:,} bytes, come what may"
    size: int

    def perform(self, scenario: Scenario) -> None:
        scenario.model.will(Say("It ends well."))
        prompt = f"{_LONG_QUESTION}\n{numbered_text(self.size - len(_LONG_QUESTION) - 1)}"
        with suppress(BrokenPromise):
            scenario.settled_turn(follow_up(scenario, _LONG_QUESTION, prompt=prompt))
        if not any(call.prompt == _LONG_QUESTION or call.too_long for call in scenario.provider.calls):
            raise NotChecked("The backend keeps so long a question from the model.")


def _next_turn(scenario: Scenario) -> None:
    number = len(scenario.conversation) + 1
    scenario.model.will(Say(f"Fact {number} is true."))
    # On the contract, instructions come with the question. Any other backend has its own.
    instructions = "Answer in one sentence." if scenario.offers("contract") else None
    turn = follow_up(scenario, f"Is fact {number} true?", instructions=instructions)
    checks.status_is(scenario.settled_turn(turn), "completed")
