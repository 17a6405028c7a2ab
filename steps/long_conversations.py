"""Conversations and texts that are long enough to be cut."""

from turnspec.harness import Scenario, actions, checks
from turnspec.harness.sentences import given, then, when
from turnspec.replay import Say

EMOJI = "🌊"


@given("the model has room for {size:Size}")
def has_room_for(scenario: Scenario, size: int) -> None:
    scenario.do(actions.LimitContext(size))


@given('the reader has asked "{prompt:Text}", come what may')
def has_asked_anyhow(scenario: Scenario, prompt: str) -> None:
    scenario.do(actions.AskComeWhatMay(prompt))


@given("the reader has asked a question of {size:Size}, come what may")
def has_asked_at_length(scenario: Scenario, size: int) -> None:
    scenario.do(actions.AskLongQuestion(size))


@when("{count:Number} short turns follow")
def short_turns(scenario: Scenario, count: int) -> None:
    scenario.do(actions.ShortTurns(count))


@when("{count:Number} turns follow, each with one more tool call than the last")
def busier_turns(scenario: Scenario, count: int) -> None:
    scenario.do(actions.TurnsWithMoreCalls(count))


@when("{count:Number} turns follow, each with {size:Size} of words before a tool call")
def wordy_turns(scenario: Scenario, count: int, size: int) -> None:
    scenario.do(actions.TurnsWithWordsBeforeCalls(count, size))


@then("every turn is completed")
def every_turn_is_completed(scenario: Scenario) -> None:
    checks.every_turn_is_completed(scenario.settled_history())


@then("the model is still sent the turn before")
def is_sent_turn_before(scenario: Scenario) -> None:
    checks.turn_before_is_sent(scenario.settled_turn())


@then("the model is still sent its instructions")
def is_sent_instructions(scenario: Scenario) -> None:
    checks.instructions_are_sent(scenario.settled_turn())


@given('the model will answer "{text:Text}" in pieces of half an emoji')
def will_answer_in_halves(scenario: Scenario, text: str) -> None:
    scenario.model.will(Say(text, delta_size=1), deltas_per_second=200)  # so that they arrive apart


@given('the model will answer "{text:Text}" followed by {count:Number} emoji')
def will_answer_with_emoji(scenario: Scenario, text: str, count: int) -> None:
    scenario.do(actions.WillAnswer(text + EMOJI * count))


@given('the workspace has a file "{name:Text}" that holds "{text:Text}" followed by {count:Number} emoji')
def has_file_of_emoji(scenario: Scenario, name: str, text: str, count: int) -> None:
    scenario.workspace.write(name, text + EMOJI * count)


@when('the reader asks "{prompt:Text}" followed by {count:Number} emoji')
def asks_with_emoji(scenario: Scenario, prompt: str, count: int) -> None:
    scenario.do(actions.Ask(prompt + EMOJI * count))


@then("the model is never sent half a character")
def characters_are_whole(scenario: Scenario) -> None:
    checks.characters_are_whole(scenario.settled_history())
