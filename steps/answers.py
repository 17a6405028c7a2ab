"""The turn that the reader ends up with, and that the store keeps."""

from turnspec.harness._checks import answers, fixtures, storing
from turnspec.harness._runners.sentences import then
from turnspec.harness._stage import Stage


@then(
    "the turn {status}",
    status={"is completed": "completed", "is stopped": "aborted", "ends in an error": "error"},
)
def has_status(stage: Stage, status: str) -> None:
    answers.expect_status(stage, status)


@then('the turn ends in an error that mentions "{words:Text}"')
def error_mentions(stage: Stage, words: str) -> None:
    answers.expect_error(stage, words)


@then("the turn holds, in order: {kinds}")
def holds(stage: Stage, kinds: str) -> None:
    answers.expect_shape(stage, kinds)


@then('the finished answer reads "{text:Text}"')
def answer_reads(stage: Stage, text: str) -> None:
    answers.expect_answer(stage, text)


@then('the answer to "{prompt:Text}" reads "{text:Text}"')
def answer_to_reads(stage: Stage, prompt: str, text: str) -> None:
    answers.expect_answer_to(stage, prompt, text)


@then("the finished answer is everything that the model wrote")
def answer_is_whole(stage: Stage) -> None:
    answers.expect_answer(stage, stage.turn.script.answer)


@then("the finished answer is the beginning of what the model wrote")
def answer_is_the_beginning(stage: Stage) -> None:
    answers.expect_beginning(stage)


@then("each of them gets their own answer")
def all_get_their_own(stage: Stage) -> None:
    answers.expect_scripted_answers(stage)


@then('the thinking reads "{text:Text}"')
def thinking_reads(stage: Stage, text: str) -> None:
    answers.expect_thinking(stage, text)


@then('the answer is credited to "{model:Text}" from "{provider:Text}"')
def is_credited(stage: Stage, model: str, provider: str) -> None:
    answers.expect_credit(stage, model, provider)


@then("the turn used {prompt:Number} prompt and {completion:Number} completion tokens, {total:Number} in all")
def used_tokens(stage: Stage, prompt: int, completion: int, total: int) -> None:
    answers.expect_usage(stage, prompt, completion, total)


@then('the reason for finishing is "{reason:Text}"')
def finished_because(stage: Stage, reason: str) -> None:
    answers.expect_finish_reason(stage, reason)


@then("every turn matches its fixture")
def matches_fixture(stage: Stage) -> None:
    fixtures.expect_fixtures(stage)


@then("the streamed words add up to the final text")
def deltas_add_up(stage: Stage) -> None:
    answers.expect_deltas_add_up(stage)


@then("each turn has an id of its own")
def ids_differ(stage: Stage) -> None:
    answers.expect_own_ids(stage)


@then("each turn has a log of its own in Redis")
def logs_differ(stage: Stage) -> None:
    storing.expect_own_logs(stage)


@then("what is stored is what the reader saw")
def stored_as_seen(stage: Stage) -> None:
    storing.expect_stored_as_seen(stage)


@then('the stored answer reads "{text:Text}"')
def stored_answer_reads(stage: Stage, text: str) -> None:
    storing.expect_stored_answer(stage, text)


@then("the turn is not yet reported as stored")
def not_yet_stored(stage: Stage) -> None:
    storing.expect_not_stored(stage)
