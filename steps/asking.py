"""Readers ask questions, and stop them."""

from turnspec.harness import Scenario, actions
from turnspec.harness.sentences import given, when


@given('the reader chooses the model "{model:Text}"')
def chooses(scenario: Scenario, model: str) -> None:
    scenario.do(actions.ChooseModel(model))


@given("the reader gives each question an id")
def gives_ids(scenario: Scenario) -> None:
    scenario.do(actions.GiveQuestionsIds())


@when('the reader asks "{prompt:Text}" without waiting')
def asks_at_once(scenario: Scenario, prompt: str) -> None:
    scenario.do(actions.AskWithoutWaiting(prompt))


@when('the reader asks "{prompt:Text}" and reads it word by word')
def asks_word_by_word(scenario: Scenario, prompt: str) -> None:
    scenario.do(actions.AskWordByWord(prompt))


@when('the reader asks "{prompt:Text}" and loses the connection after every word')
def asks_and_keeps_dropping(scenario: Scenario, prompt: str) -> None:
    scenario.do(actions.AskWordByWord(prompt, dropping=True))


@when('the reader asks "{prompt:Text}"')
@given('the reader has asked "{prompt:Text}" and seen as far as "{words:Text}"')
def asks(scenario: Scenario, prompt: str, words: str | None = None) -> None:
    scenario.do(actions.Ask(prompt, seen=words))


@given('the reader has asked "{prompt:Text}" and been told "{answer:Text}"')
def has_been_told(scenario: Scenario, prompt: str, answer: str) -> None:
    scenario.do(actions.AskAndBeTold(prompt, answer))


@given('the reader has asked "{prompt:Text}" and the tool is running')
def waits_on_a_tool(scenario: Scenario, prompt: str) -> None:
    scenario.do(actions.AskUntilToolRuns(prompt))


@given('the reader has asked "{prompt:Text}" and both tools have started')
def waits_on_two_tools(scenario: Scenario, prompt: str) -> None:
    scenario.do(actions.AskUntilToolRuns(prompt, both=True))


@when('someone else asks "{prompt:Text}"')
@given('someone else has asked "{prompt:Text}" and seen as far as "{words:Text}"')
def another_asks(scenario: Scenario, prompt: str, words: str | None = None) -> None:
    scenario.do(actions.SomeoneElseAsks(prompt, seen=words))


@given("someone else has been answered in the meantime")
def another_was_answered(scenario: Scenario) -> None:
    scenario.do(actions.AnswerSomeoneElse())


@given("{people:Number} people are each halfway through an answer of their own")
def crowd_has_seen_part(scenario: Scenario, people: int) -> None:
    scenario.do(actions.CrowdAsks(people))


@given("the conversation has {turns:Number} turns of {size:Size} each")
def has_long_turns(scenario: Scenario, turns: int, size: int) -> None:
    scenario.do(actions.FillConversation(turns, size))


@given("the last turn {ending}", ending=actions.BAD_ENDINGS)
def ended_badly(scenario: Scenario, ending: str) -> None:
    scenario.do(actions.EndBadly(ending))


@when("the conversation carries on")
def carries_on(scenario: Scenario) -> None:
    scenario.do(actions.CarryOn())


@when("the reader presses stop")
def presses_stop(scenario: Scenario) -> None:
    scenario.do(actions.PressStop())
