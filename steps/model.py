"""What the model and its provider will do when they are next called."""

from turnspec.harness import Scenario, actions
from turnspec.harness.sentences import given, when
from turnspec.replay import Rejection


@given('the model will follow the fixture "{name:Text}"')
def will_follow(scenario: Scenario, name: str) -> None:
    scenario.model.will_follow(name)


@given('its provider will send that as in the fixture "{name:Text}"')
def will_be_sent_as(scenario: Scenario, name: str) -> None:
    scenario.model.will_be_sent_as(name)


@given('the model will think "{text:Text}"')
def will_think(scenario: Scenario, text: str) -> None:
    scenario.do(actions.WillThink(text))


@given('the model will say "{text:Text}"')
def will_say(scenario: Scenario, text: str) -> None:
    scenario.do(actions.WillSay(text))


@given('the model will answer "{text:Text}"')
def will_answer(scenario: Scenario, text: str) -> None:
    scenario.do(actions.WillAnswer(text))


@given("the model will answer with nothing")
def will_answer_nothing(scenario: Scenario) -> None:
    scenario.do(actions.WillAnswerNothing())


@given('the model will decline with "{text:Text}"')
def will_decline(scenario: Scenario, text: str) -> None:
    scenario.do(actions.WillDecline(text))


@given('the model will begin "{text:Text}" and then {trouble}', trouble=actions.TROUBLES)
def will_break_off(scenario: Scenario, text: str, trouble: str) -> None:
    scenario.do(actions.WillBreakOff(text, trouble))


@given(
    "the model will begin a tool call and then {trouble}",
    trouble=["report an error", "reach its token limit"],
)
def will_break_off_a_call(scenario: Scenario, trouble: str) -> None:
    scenario.do(actions.WillBreakOffCall(trouble))


@given("the model will write {size:Size}")
def will_write(scenario: Scenario, size: int) -> None:
    scenario.do(actions.WillWrite(size))


@given("the model will write {size:Size} in one piece")
def will_write_at_once(scenario: Scenario, size: int) -> None:
    scenario.do(actions.WillWrite(size, in_one_piece=True))


@given("the model will write {count:Number} words, one at a time")
def will_write_words(scenario: Scenario, count: int) -> None:
    scenario.do(actions.WillWriteWords(count))


@given("it will be split inside its characters")
def will_be_split(scenario: Scenario) -> None:
    scenario.model.amend_last_call(bytes_per_write=3)


@given("that call will cost {prompt:Number} prompt and {completion:Number} completion tokens")
def will_cost(scenario: Scenario, prompt: int, completion: int) -> None:
    scenario.model.amend_last_call(usage=(prompt, completion))


@given("the provider will turn {calls} away with status {status:Number}", calls=["one call", "every call"])
@given(
    'the provider will turn {calls} away with status {status:Number}, saying "{words:Text}"',
    calls=["one call", "every call"],
)
def will_turn_away(scenario: Scenario, calls: str, status: int, words: str | None = None) -> None:
    scenario.do(actions.WillTurnAway(status, every_call=calls == "every call", words=words))


@given("the provider will ask for a pause of {seconds:Seconds}")
def will_ask_for_a_pause(scenario: Scenario, seconds: float) -> None:
    scenario.model.will_be_turned_away(Rejection(429, retry_after=seconds))


@when("the model finishes")
def finishes(scenario: Scenario) -> None:
    scenario.do(actions.ModelFinishes())
