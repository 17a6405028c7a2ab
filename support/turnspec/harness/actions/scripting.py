"""What the model and its provider will do when they are next called."""

from collections.abc import Mapping
from typing import Any

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.actions.action import Action, given, when
from turnspec.harness.errors import CannotTell
from turnspec.harness.filler import numbered_text, numbered_words
from turnspec.replay import Rejection, Say, Think

MANNER_OF: Mapping[str, Mapping[str, Any]] = {
    "report an error": {"fault": "error"},
    "lose the connection": {"fault": "cut"},
    "end the stream early": {"fault": "closed"},
    "send a malformed frame": {"fault": "malformed"},
    "fall silent": {"fault": "silence"},
    "reach its token limit": {"stop": "length"},
}
TROUBLES = tuple(MANNER_OF)
_HOW_MANY = {"one call": False, "every call": True}


@given('the model will think "{text:Text}"')
class WillThink(Action):
    text: str

    def perform(self, scenario: Scenario) -> None:
        scenario.model.will_start_with(Think(self.text))


@given('the model will say "{text:Text}"')
class WillSay(Action):
    text: str

    def perform(self, scenario: Scenario) -> None:
        scenario.model.will_start_with(Say(self.text))


@given('the model will answer "{text:Text}"')
class WillAnswer(Action):
    text: str

    def perform(self, scenario: Scenario) -> None:
        scenario.model.will(Say(self.text))


@given("the model will answer with nothing")
class WillAnswerNothing(Action):
    def perform(self, scenario: Scenario) -> None:
        scenario.model.will()


@given('the model will decline with "{text:Text}"')
class WillDecline(Action):
    text: str

    def perform(self, scenario: Scenario) -> None:
        scenario.model.will(Say(self.text), stop="refusal")


@given('the model will begin "{text:Text}" and then {trouble}', trouble=TROUBLES)
class WillBreakOff(Action):
    text: str
    trouble: str

    def perform(self, scenario: Scenario) -> None:
        scenario.model.will(Say(self.text), **MANNER_OF[self.trouble])


@given(
    "the model will begin a tool call and then {trouble}",
    trouble=["report an error", "reach its token limit"],
)
class WillBreakOffCall(Action):
    trouble: str

    def perform(self, scenario: Scenario) -> None:
        scenario.model.will(scenario.model.harmless_call(), **MANNER_OF[self.trouble])


@given("the model will write {size:Size}")
@given("the model will write {size:Size} in one piece", in_one_piece=True)
class WillWrite(Action):
    size: int
    in_one_piece: bool = False

    def perform(self, scenario: Scenario) -> None:
        scenario.model.will(Say(numbered_text(self.size), self.size if self.in_one_piece else 2000))


@given("the model will write {count:Number} words, one at a time")
class WillWriteWords(Action):
    count: int

    def perform(self, scenario: Scenario) -> None:
        scenario.model.will(Say(numbered_words(self.count)))


@given('the model will follow the fixture "{name:Text}"')
class WillFollowFixture(Action):
    name: str

    def perform(self, scenario: Scenario) -> None:
        scenario.model.will_follow(self.name)


@given('its provider will send that as in the fixture "{name:Text}"')
class WillBeSentAsFixture(Action):
    name: str

    def perform(self, scenario: Scenario) -> None:
        scenario.model.will_be_sent_as(self.name)


@given("it will be split inside its characters")
class WillBeSplit(Action):
    def perform(self, scenario: Scenario) -> None:
        scenario.model.amend_last_call(bytes_per_write=3)


@given("that call will cost {prompt:Number} prompt and {completion:Number} completion tokens")
class WillCost(Action):
    prompt: int
    completion: int

    def perform(self, scenario: Scenario) -> None:
        scenario.model.amend_last_call(usage=(self.prompt, self.completion))


@given("the provider will ask for a pause of {seconds:Seconds}")
class WillAskForPause(Action):
    seconds: float

    def perform(self, scenario: Scenario) -> None:
        scenario.model.will_be_turned_away(Rejection(429, retry_after=self.seconds))


@given("the provider will turn {every_call} away with status {status:Number}", every_call=_HOW_MANY)
@given(
    'the provider will turn {every_call} away with status {status:Number}, saying "{words:Text}"',
    every_call=_HOW_MANY,
)
class WillTurnAway(Action):
    status: int
    every_call: bool = False
    words: str | None = None

    def perform(self, scenario: Scenario) -> None:
        if not 300 <= self.status < 600:
            raise CannotTell(f"{self.status} is not the status of a refusal, such as 400, 401, 429 or 500.")
        scenario.model.will_be_turned_away(Rejection(self.status, message=self.words, outage=self.every_call))


@when("the model finishes")
class ModelFinishes(Action):
    def perform(self, scenario: Scenario) -> None:
        for turn in scenario.turns:
            scenario.model.release(turn.script)
            if delay := turn.script.delays.get(scenario.model.name):
                scenario.provider.release(delay)
