"""Words, anywhere in what the reader sees or the model is sent."""

from turnspec.harness import Scenario, checks
from turnspec.harness.sentences import then


@then('the answer contains "{words:Text}"')
def answer_contains(scenario: Scenario, words: str) -> None:
    checks.answer_contains(scenario.settled_turn(), words)


@then('the answer does not contain "{words:Text}"')
def answer_lacks(scenario: Scenario, words: str) -> None:
    checks.answer_lacks(scenario.settled_turn(), words)


@then('the reader never sees "{words:Text}"')
def never_sees(scenario: Scenario, words: str) -> None:
    checks.reader_never_sees(scenario.settled_history_or_refusal(), words)


@then('the model is sent "{words:Text}"')
def is_sent(scenario: Scenario, words: str) -> None:
    checks.model_is_sent(scenario.settled_turn(), words)


@then('the model is not sent "{words:Text}"')
def is_not_sent(scenario: Scenario, words: str) -> None:
    checks.model_is_not_sent(scenario.settled_turn(), words)


@then('the model is never sent "{words:Text}"')
def is_never_sent(scenario: Scenario, words: str) -> None:
    checks.model_is_never_sent(scenario.settled_history_or_refusal(), words)


@then('the system prompt contains "{words:Text}"')
def system_prompt_contains(scenario: Scenario, words: str) -> None:
    checks.system_prompt_contains(scenario.settled_turn(), words)


@then('the system prompt does not contain "{words:Text}"')
def system_prompt_lacks(scenario: Scenario, words: str) -> None:
    checks.system_prompt_lacks(scenario.settled_turn(), words)


@then("the model is never called")
def is_never_called(scenario: Scenario) -> None:
    checks.model_is_never_called(scenario.settled_history_or_refusal())
