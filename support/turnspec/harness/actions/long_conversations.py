"""Conversations grow, until something has to be left out."""

from contextlib import suppress

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.actions.action import Action, given, when
from turnspec.harness.actions.asking import follow_up, need_control_of_history
from turnspec.harness.actions.tools import WillUseTool
from turnspec.harness.checks.answers import status_is
from turnspec.harness.errors import BrokenPromise, NotChecked
from turnspec.harness.filler import numbered_text
from turnspec.replay import Say

_LONG_QUESTION = "Sum this book up."
_EMOJI = "🌊"


@when("{count:Number} short turns follow")
class ShortTurns(Action):
    count: int

    def perform(self, scenario: Scenario) -> None:
        for _ in range(self.count):
            _next_turn(scenario)


@when("{count:Number} turns follow, each with one more tool call than the last")
class TurnsWithMoreCalls(Action):
    """Fills the conversation with tool results, so that almost any cut in it falls just before one."""

    count: int

    def perform(self, scenario: Scenario) -> None:
        for calls in range(1, self.count + 1):
            scenario.do(WillUseTool(calls))
            _next_turn(scenario)


@when("{count:Number} turns follow, each with {size:Size} of words before a tool call")
def turns_with_words_before_calls(scenario: Scenario, count: int, size: int) -> None:
    for number in range(1, count + 1):
        scenario.model.will_start_with(Say(numbered_text(size, f"plan{number}"), 2000))
        scenario.do(WillUseTool())
        _next_turn(scenario)


@given("the model has room for {size:Size}")
class LimitContext(Action):
    size: int

    def perform(self, scenario: Scenario) -> None:
        need_control_of_history(scenario)
        scenario.provider.limit_context(self.size, model=scenario.model.name)


@given('the reader has asked "{prompt:Text}", come what may')
def ask_ignoring_outcome(scenario: Scenario, prompt: str) -> None:
    """Asks a question whose turn may end in any way. The model answers if it is called."""
    scenario.model.will(Say("It ends well."))
    scenario.settled_turn(follow_up(scenario, prompt))


@given("the reader has asked a question of {size:Size}, come what may")
def ask_long_question(scenario: Scenario, size: int) -> None:
    scenario.model.will(Say("It ends well."))
    prompt = f"{_LONG_QUESTION}\n{numbered_text(size - len(_LONG_QUESTION) - 1)}"
    with suppress(BrokenPromise):
        scenario.settled_turn(follow_up(scenario, _LONG_QUESTION, prompt=prompt))
    if not any(call.prompt == _LONG_QUESTION or call.too_long for call in scenario.provider.calls):
        raise NotChecked("The backend keeps so long a question from the model.")


@given('the model will answer "{text:Text}" in pieces of half an emoji')
def will_answer_in_halves(scenario: Scenario, text: str) -> None:
    scenario.model.will(Say(text, delta_size=1), deltas_per_second=200)  # so that they arrive apart


@given('the model will answer "{text:Text}" followed by {count:Number} emoji')
def will_answer_with_emoji(scenario: Scenario, text: str, count: int) -> None:
    scenario.model.will(Say(text + _EMOJI * count))


@given('the workspace has a file "{name:Text}" that holds "{text:Text}" followed by {count:Number} emoji')
def write_file_of_emoji(scenario: Scenario, name: str, text: str, count: int) -> None:
    scenario.workspace.write(name, text + _EMOJI * count)


@when('the reader asks "{prompt:Text}" followed by {count:Number} emoji')
def ask_with_emoji(scenario: Scenario, prompt: str, count: int) -> None:
    follow_up(scenario, prompt + _EMOJI * count)


def _next_turn(scenario: Scenario) -> None:
    number = len(scenario.conversation) + 1
    scenario.model.will(Say(f"Fact {number} is true."))
    # On the contract, instructions come with the question. Any other backend has its own.
    instructions = "Answer in one sentence." if scenario.offers("contract") else None
    turn = follow_up(scenario, f"Is fact {number} true?", instructions=instructions)
    status_is(scenario.settled_turn(turn), "completed")
