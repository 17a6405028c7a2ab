"""Requests that the backend may turn down, and its replies."""

from turnspec.harness import Scenario, actions, checks
from turnspec.harness.contract import conversations, requests
from turnspec.harness.reference import storage
from turnspec.harness.sentences import then, when


@when("the reader tries to send {body:Json}")
def sends(scenario: Scenario, body: str) -> None:
    requests.submit_text(scenario, body)


@when("the reader tries to ask a question of {size:Size}")
def asks_too_much(scenario: Scenario, size: int) -> None:
    requests.submit_question_of(scenario, size)


@when("the reader tries to resume after the ending")
def resumes_after_ending(scenario: Scenario) -> None:
    requests.resume_after_ending(scenario)


@when('the reader tries to resume after event "{cursor:Text}"')
def resumes_after(scenario: Scenario, cursor: str) -> None:
    requests.resume_after(scenario, cursor)


@when('the reader tries to watch a turn called "{run_id:Text}"')
def watches(scenario: Scenario, run_id: str) -> None:
    requests.watch(scenario, run_id)


@when('the caller tries to send back a result for the call "{call_id:Text}"')
def answers_call(scenario: Scenario, call_id: str) -> None:
    requests.answer_call(scenario, call_id)


@when("the same question is sent again")
def sends_again(scenario: Scenario) -> None:
    requests.submit_again(scenario)


@when('the question "{prompt:Text}" is sent with the same id')
def reuses_id(scenario: Scenario, prompt: str) -> None:
    requests.submit_again(scenario, prompt=prompt)


@when("the reader deletes the conversation")
def deletes(scenario: Scenario) -> None:
    scenario.do(actions.Delete())


@then("the request is refused with status {status:Number}")
@then('the request is refused with status {status:Number}, mentioning "{words:Text}"')
def is_refused(scenario: Scenario, status: int, words: str = "") -> None:
    checks.request_is_refused(scenario.history, status, words)


@then("the backend replies that there is nothing more")
def nothing_more(scenario: Scenario) -> None:
    checks.reply_has_status(scenario.history, 204)


@then("the backend replies with the same turn")
def same_turn(scenario: Scenario) -> None:
    checks.reply_names_the_same_turn(scenario.history)


@then("the conversation is first in the list of conversations")
def listed_first(scenario: Scenario) -> None:
    conversations.expect_listed_first(scenario)


@then("opening it {size:Number} turns at a time shows every turn in order")
def opens_in_pages(scenario: Scenario, size: int) -> None:
    conversations.expect_paged(scenario, size)


@then("nothing of the conversation can be found")
def is_gone(scenario: Scenario) -> None:
    if scenario.offers("contract"):
        conversations.expect_gone(scenario)
        storage.expect_logs_gone(scenario)
    else:
        scenario.do(actions.LookForDeleted())
        checks.nothing_is_given_away(scenario.history)
