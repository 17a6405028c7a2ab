"""What the model and its provider will do when they are next called."""

from collections.abc import Mapping
from typing import Any

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.actions.action import Action
from turnspec.harness.errors import CannotTell
from turnspec.harness.filler import numbered_text, numbered_words
from turnspec.replay import Rejection, Say, Think

_TROUBLES: Mapping[str, Mapping[str, Any]] = {
    "report an error": {"fault": "error"},
    "lose the connection": {"fault": "cut"},
    "end the stream early": {"fault": "closed"},
    "send a malformed frame": {"fault": "malformed"},
    "fall silent": {"fault": "silence"},
    "reach its token limit": {"stop": "length"},
}
TROUBLES = tuple(_TROUBLES)
_MORE_CALLS_THAN_ANYONE_MAKES = 20


class WillThink(Action):
    sentence = 'the model will think "{text}"'
    text: str

    def perform(self, scenario: Scenario) -> None:
        scenario.model.will_start_with(Think(self.text))


class WillSay(Action):
    sentence = 'the model will say "{text}"'
    text: str

    def perform(self, scenario: Scenario) -> None:
        scenario.model.will_start_with(Say(self.text))


class WillAnswer(Action):
    sentence = 'the model will answer "{text}"'
    text: str

    def perform(self, scenario: Scenario) -> None:
        scenario.model.will(Say(self.text))


class WillAnswerNothing(Action):
    sentence = "the model will answer with nothing"

    def perform(self, scenario: Scenario) -> None:
        scenario.model.will()


class WillDecline(Action):
    sentence = 'the model will decline with "{text}"'
    text: str

    def perform(self, scenario: Scenario) -> None:
        scenario.model.will(Say(self.text), stop="refusal")


class WillBreakOff(Action):
    sentence = 'the model will begin "{text}" and then {trouble}'
    text: str
    trouble: str  # one of TROUBLES

    def perform(self, scenario: Scenario) -> None:
        scenario.model.will(Say(self.text), **_TROUBLES[self.trouble])


class WillBreakOffCall(Action):
    sentence = "the model will begin a tool call and then {trouble}"
    trouble: str

    def perform(self, scenario: Scenario) -> None:
        scenario.model.will(scenario.model.harmless_call(), **_TROUBLES[self.trouble])


class WillWrite(Action):
    size: int
    in_one_piece: bool = False

    def __str__(self) -> str:
        return f"the model will write {self.size:,} bytes{' in one piece' * self.in_one_piece}"

    def perform(self, scenario: Scenario) -> None:
        scenario.model.will(Say(numbered_text(self.size), self.size if self.in_one_piece else 2000))


class WillWriteWords(Action):
    sentence = "the model will write {count:,} words, one at a time"
    count: int

    def perform(self, scenario: Scenario) -> None:
        scenario.model.will(Say(numbered_words(self.count)))


class WillUseTool(Action):
    times: int = 1

    def __str__(self) -> str:
        return "the model will use a tool" + f" {self.times} times at once" * (self.times != 1)

    def perform(self, scenario: Scenario) -> None:
        numbers = range(1, self.times + 1) if self.times != 1 else [0]
        scenario.model.will(*map(scenario.model.harmless_call, numbers))


class WillTurnAway(Action):
    status: int
    every_call: bool = False
    words: str | None = None

    def __str__(self) -> str:
        calls = "every call" if self.every_call else "one call"
        saying = "" if self.words is None else self._in(', saying "{words}"')
        return f"the provider will turn {calls} away with status {self.status}{saying}"

    def perform(self, scenario: Scenario) -> None:
        if not 300 <= self.status < 600:
            raise CannotTell(f"{self.status} is not the status of a refusal, such as 400, 401, 429 or 500.")
        times = _MORE_CALLS_THAN_ANYONE_MAKES if self.every_call else 1
        scenario.model.will_be_turned_away(Rejection(self.status, message=self.words), times)


class ModelFinishes(Action):
    sentence = "the model finishes"

    def perform(self, scenario: Scenario) -> None:
        for turn in scenario.turns:
            scenario.model.release(turn.script)
