"""Requests that the backend may turn down, and its replies."""

from turnspec.harness._acts import requests
from turnspec.harness._checks import replies, threads
from turnspec.harness._model import numbered_text
from turnspec.harness._runners.sentences import then, when
from turnspec.harness._stage import Stage


@when("the reader tries to send {body:Json}")
def sends(stage: Stage, body: str) -> None:
    requests.submit_text(stage, body)


@when("the reader tries to ask a question of {size:Size}")
def asks_too_much(stage: Stage, size: int) -> None:
    requests.submit(stage, {"prompt": numbered_text(size)})


@when("the reader tries to resume after the ending")
def resumes_after_ending(stage: Stage) -> None:
    requests.resume_after_ending(stage)


@when('the reader tries to resume after event "{cursor:Text}"')
def resumes_after(stage: Stage, cursor: str) -> None:
    requests.resume_after(stage, cursor)


@when('the reader tries to watch a turn called "{run_id:Text}"')
def watches(stage: Stage, run_id: str) -> None:
    requests.watch(stage, run_id)


@when('the caller tries to send back a result for the call "{call_id:Text}"')
def answers_call(stage: Stage, call_id: str) -> None:
    requests.answer_call(stage, call_id)


@when("the same question is sent again")
def sends_again(stage: Stage) -> None:
    requests.submit_again(stage)


@when('the question "{prompt:Text}" is sent with the same id')
def reuses_id(stage: Stage, prompt: str) -> None:
    requests.submit_again(stage, prompt=prompt)


@when("the reader deletes the conversation")
def deletes(stage: Stage) -> None:
    requests.delete_conversation(stage)


@then("the request is refused with status {status:Number}")
@then('the request is refused with status {status:Number}, mentioning "{words:Text}"')
def is_refused(stage: Stage, status: int, words: str = "") -> None:
    replies.expect_refused(stage, status, words)


@then("the backend replies that there is nothing more")
def nothing_more(stage: Stage) -> None:
    replies.expect_nothing_more(stage)


@then("the backend replies with the same turn")
def same_turn(stage: Stage) -> None:
    replies.expect_same_turn(stage)


@then("the conversation is first in the list of conversations")
def listed_first(stage: Stage) -> None:
    threads.expect_listed_first(stage)


@then("opening it {size:Number} turns at a time shows every turn in order")
def opens_in_pages(stage: Stage, size: int) -> None:
    threads.expect_paged(stage, size)


@then("nothing of the conversation can be found")
def is_gone(stage: Stage) -> None:
    threads.expect_gone(stage)
