"""Readers ask questions, and stop them."""

from collections.abc import Callable

from turnspec.harness._acts import asking, bad_turns
from turnspec.harness._runners.sentences import given, when
from turnspec.harness._stage import Stage

BAD_ENDINGS = {
    "was turned away by the provider": bad_turns.turned_away,
    "broke off in the answer": bad_turns.broken_answer,
    "broke off in the thinking": bad_turns.broken_thinking,
    "broke off in a tool call": bad_turns.broken_tool_call,
    "had an empty answer": bad_turns.empty_answer,
    "left a tool call unanswered": bad_turns.unanswered_call,
    "was stopped in the answer": bad_turns.stopped_answer,
    "was stopped while a tool ran": bad_turns.stopped_tool,
}


@given('the reader chooses the model "{model:Text}"')
def chooses(stage: Stage, model: str) -> None:
    stage.chosen_model = model


@given("the reader gives each question an id")
def gives_ids(stage: Stage) -> None:
    stage.names_its_runs = True


@when('the reader asks "{prompt:Text}"')
def asks(stage: Stage, prompt: str) -> None:
    asking.ask(stage, prompt)


@when('the reader asks "{prompt:Text}" without waiting')
def asks_at_once(stage: Stage, prompt: str) -> None:
    asking.ask(stage, prompt, wait=False)


@when('the reader asks "{prompt:Text}" and reads it word by word')
def asks_word_by_word(stage: Stage, prompt: str) -> None:
    asking.ask_word_by_word(stage, prompt)


@when('the reader asks "{prompt:Text}" and loses the connection after every word')
def asks_and_keeps_dropping(stage: Stage, prompt: str) -> None:
    asking.ask_word_by_word(stage, prompt, dropping=True)


@given('the reader has asked "{prompt:Text}" and seen as far as "{words:Text}"')
def has_seen_part(stage: Stage, prompt: str, words: str) -> None:
    asking.ask(stage, prompt, pause=words)


@given('the reader has asked "{prompt:Text}" and been told "{answer:Text}"')
def has_been_told(stage: Stage, prompt: str, answer: str) -> None:
    asking.ask_and_hear(stage, prompt, answer)


@given('the reader has asked "{prompt:Text}" and the tool is running')
def waits_on_a_tool(stage: Stage, prompt: str) -> None:
    asking.ask_until_the_tool_runs(stage, prompt)


@when('someone else asks "{prompt:Text}"')
def another_asks(stage: Stage, prompt: str) -> None:
    asking.someone_else_asks(stage, prompt)


@given('someone else has asked "{prompt:Text}" and seen as far as "{words:Text}"')
def another_has_seen_part(stage: Stage, prompt: str, words: str) -> None:
    asking.someone_else_asks(stage, prompt, pause=words)


@given("someone else has been answered in the meantime")
def another_was_answered(stage: Stage) -> None:
    asking.answer_a_bystander(stage)


@given("{people:Number} people are each halfway through an answer of their own")
def crowd_has_seen_part(stage: Stage, people: int) -> None:
    asking.crowd_asks(stage, people)


@given("the conversation has {turns:Number} turns of {size:Size} each")
def has_long_turns(stage: Stage, turns: int, size: int) -> None:
    asking.fill_conversation(stage, turns, size)


@given("the last turn {ending}", ending=BAD_ENDINGS)
def ended_badly(stage: Stage, ending: Callable[[Stage], None]) -> None:
    ending(stage)


@when("the conversation carries on")
def carries_on(stage: Stage) -> None:
    asking.carry_on(stage)


@when("the reader presses stop")
def presses_stop(stage: Stage) -> None:
    asking.press_stop(stage)
