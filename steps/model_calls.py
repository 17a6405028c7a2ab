"""What the model is sent, and how often."""

from turnspec.harness._checks import model_calls
from turnspec.harness._runners.sentences import columns, then
from turnspec.harness._stage import Stage


@then("the model is sent this conversation:")
def is_sent_conversation(stage: Stage, rows: list[dict[str, str]] | None = None) -> None:
    model_calls.expect_conversation(stage, columns(rows, "who", "said"))


@then("the model is sent only the last {count:Number} of those turns, whole")
def is_sent_last_turns(stage: Stage, count: int) -> None:
    model_calls.expect_last_turns(stage, count)


@then("the model is sent the question unchanged")
def is_sent_question(stage: Stage) -> None:
    model_calls.expect_question_unchanged(stage)


@then("the model is called {times:Times}")
def is_called(stage: Stage, times: int) -> None:
    model_calls.expect_call_count(stage, times)


@then('the model is never asked "{prompt:Text}"')
def is_never_asked(stage: Stage, prompt: str) -> None:
    model_calls.expect_never_asked(stage, prompt)


@then("the call to the model is closed")
def call_is_closed(stage: Stage) -> None:
    model_calls.expect_call_closed(stage)


@then("the backend waited at least {seconds:Seconds} before each retry")
def waited(stage: Stage, seconds: float) -> None:
    model_calls.expect_pauses(stage, seconds)
