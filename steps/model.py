"""What the model and its provider will do when they are next called."""

from typing import Any

from turnspec.harness._acts import asking
from turnspec.harness._model import numbered_text, numbered_words
from turnspec.harness._runners.sentences import given, when
from turnspec.harness._stage import Stage
from turnspec.replay import Rejection, Say, Think

TROUBLES = {
    "report an error": {"fault": "error"},
    "lose the connection": {"fault": "cut"},
    "end the stream early": {"fault": "closed"},
    "send a malformed frame": {"fault": "malformed"},
    "fall silent": {"fault": "silence"},
    "reach its token limit": {"stop": "length"},
}
CUT_CALL_TROUBLES = {name: TROUBLES[name] for name in ("report an error", "reach its token limit")}
MORE_CALLS_THAN_ANYONE_MAKES = 20


@given('the model will follow the fixture "{name:Text}"')
def will_follow(stage: Stage, name: str) -> None:
    stage.model.will_follow(name)


@given('the model will think "{text:Text}"')
def will_think(stage: Stage, text: str) -> None:
    stage.model.will_start_with(Think(text))


@given('the model will say "{text:Text}"')
def will_say(stage: Stage, text: str) -> None:
    stage.model.will_start_with(Say(text))


@given('the model will answer "{text:Text}"')
def will_answer(stage: Stage, text: str) -> None:
    stage.model.will(Say(text))


@given("the model will answer with nothing")
def will_answer_nothing(stage: Stage) -> None:
    stage.model.will()


@given('the model will decline with "{text:Text}"')
def will_decline(stage: Stage, text: str) -> None:
    stage.model.will(Say(text), stop="refusal")


@given('the model will begin "{text:Text}" and then {trouble}', trouble=TROUBLES)
def will_break_off(stage: Stage, text: str, trouble: dict[str, Any]) -> None:
    stage.model.will(Say(text), **trouble)


@given("the model will begin a tool call and then {trouble}", trouble=CUT_CALL_TROUBLES)
def will_break_off_a_call(stage: Stage, trouble: dict[str, Any]) -> None:
    stage.model.will(stage.model.harmless_call(), **trouble)


@given("the model will write {size:Size}")
def will_write(stage: Stage, size: int) -> None:
    stage.model.will(Say(numbered_text(size), delta_size=2000))


@given("the model will write {size:Size} in one piece")
def will_write_at_once(stage: Stage, size: int) -> None:
    stage.model.will(Say(numbered_text(size), delta_size=size))


@given("the model will write {count:Number} words, one at a time")
def will_write_words(stage: Stage, count: int) -> None:
    stage.model.will(Say(numbered_words(count)))


@given("it will be split inside its characters")
def will_be_split(stage: Stage) -> None:
    stage.model.amend_last_call(bytes_per_write=3)


@given("that call will cost {prompt:Number} prompt and {completion:Number} completion tokens")
def will_cost(stage: Stage, prompt: int, completion: int) -> None:
    stage.model.amend_last_call(usage=(prompt, completion))


@given(
    "the provider will turn {calls} away with status {status:Number}",
    calls={"one call": 1, "every call": MORE_CALLS_THAN_ANYONE_MAKES},
)
def will_turn_away(stage: Stage, calls: int, status: int) -> None:
    stage.model.will_be_turned_away(Rejection(status), calls)


@given("the provider will ask for a pause of {seconds:Seconds}")
def will_ask_for_a_pause(stage: Stage, seconds: float) -> None:
    stage.model.will_be_turned_away(Rejection(429, retry_after=seconds))


@when("the model finishes")
def finishes(stage: Stage) -> None:
    asking.model_finishes(stage)
