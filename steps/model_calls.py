"""What the model is sent, and how often."""

from turnspec.harness import Scenario, actions, checks
from turnspec.harness.sentences import columns, then, when


@then("the model is sent this conversation:")
def is_sent_conversation(scenario: Scenario, rows: list[dict[str, str]] | None = None) -> None:
    checks.conversation_is_sent(scenario.settled_turn(), columns(rows, "who", "said"))


@then("the model is sent only the last {count:Number} of those turns, whole")
def is_sent_last_turns(scenario: Scenario, count: int) -> None:
    checks.last_turns_are_sent(scenario.settled_turn(), count)


@then("the model is sent the question unchanged")
def is_sent_question(scenario: Scenario) -> None:
    checks.question_is_sent_unchanged(scenario.settled_turn())


@then("the model is called {times:Times}")
def is_called(scenario: Scenario, times: int) -> None:
    checks.model_is_called(scenario.settled_turn(), times)


@then('the model is never asked "{prompt:Text}"')
def is_never_asked(scenario: Scenario, prompt: str) -> None:
    checks.model_is_never_asked(scenario.settled_turn().history, prompt)


@then("the call to the model is closed")
def call_is_closed(scenario: Scenario) -> None:
    checks.model_call_is_closed(scenario.settled_call())


@then("the backend waited at least {seconds:Seconds} before each retry")
def waited(scenario: Scenario, seconds: float) -> None:
    checks.retries_wait_at_least(scenario.settled_turn(), seconds)


@when("others ask the same, until it is clear how the backend retries")
def others_ask_the_same(scenario: Scenario) -> None:
    scenario.do(actions.AskUntilRetriesShow())


@then("the backend pauses between its tries")
def pauses(scenario: Scenario) -> None:
    checks.retries_are_spaced(scenario.settled_history())
