"""The turn that the reader ends up with, and that the store keeps."""

from turnspec.harness import Scenario, checks
from turnspec.harness.contract import conversations
from turnspec.harness.reference import storage
from turnspec.harness.sentences import then


@then(
    "the turn {status}",
    status={"is completed": "completed", "is stopped": "aborted", "ends in an error": "error"},
)
def has_status(scenario: Scenario, status: str) -> None:
    checks.status_is(scenario.settled_turn(), status)


@then('the turn ends in an error that mentions "{words:Text}"')
def error_mentions(scenario: Scenario, words: str) -> None:
    checks.error_mentions(scenario.settled_turn(), words)


@then("the turn holds, in order: {kinds}")
def holds(scenario: Scenario, kinds: str) -> None:
    checks.turn_holds(scenario.settled_turn(), kinds)


@then('the finished answer reads "{text:Text}"')
def answer_reads(scenario: Scenario, text: str) -> None:
    checks.answer_reads(scenario.settled_turn(), text)


@then('the answer to "{prompt:Text}" reads "{text:Text}"')
def answer_to_reads(scenario: Scenario, prompt: str, text: str) -> None:
    checks.answer_reads(scenario.settled_turn_for(prompt), text)


@then("the finished answer is everything that the model wrote")
def answer_is_whole(scenario: Scenario) -> None:
    checks.answer_is_whole(scenario.settled_turn())


@then("the finished answer is the beginning of what the model wrote")
def answer_is_the_beginning(scenario: Scenario) -> None:
    checks.answer_is_the_beginning(scenario.settled_turn())


@then("the reader is shown an answer or an error")
def is_shown_something(scenario: Scenario) -> None:
    checks.answer_or_error_is_shown(scenario.settled_turn())


@then("each of them gets their own answer")
def all_get_their_own(scenario: Scenario) -> None:
    checks.answers_are_their_own(scenario.settled_history())


@then('the thinking reads "{text:Text}"')
def thinking_reads(scenario: Scenario, text: str) -> None:
    checks.thinking_reads(scenario.settled_turn(), text)


@then('the answer is credited to "{model:Text}" from "{provider:Text}"')
def is_credited(scenario: Scenario, model: str, provider: str) -> None:
    checks.answer_is_credited_to(scenario.settled_turn(), model, provider)


@then("the turn used {prompt:Number} prompt and {completion:Number} completion tokens, {total:Number} in all")
def used_tokens(scenario: Scenario, prompt: int, completion: int, total: int) -> None:
    checks.token_counts_are(scenario.settled_turn(), prompt, completion, total)


@then('the reason for finishing is "{reason:Text}"')
def finish_reason_is(scenario: Scenario, reason: str) -> None:
    checks.finish_reason_is(scenario.settled_turn(), reason)


@then("every turn matches its fixture")
def matches_fixture(scenario: Scenario) -> None:
    checks.fixtures_match(scenario.settled_history())


@then("the streamed words add up to the final text")
def deltas_add_up(scenario: Scenario) -> None:
    checks.deltas_add_up(scenario.settled_history())


@then("the fixture, the stream and the store all agree")
def all_agree(scenario: Scenario) -> None:
    matches_fixture(scenario)
    deltas_add_up(scenario)
    stored_as_seen(scenario)


@then("each turn has an id of its own")
def turn_ids_differ(scenario: Scenario) -> None:
    checks.turn_ids_differ(scenario.settled_history())


@then("each turn has a log of its own")
@then("each turn has a log of its own in Redis")
def logs_differ(scenario: Scenario) -> None:
    storage.expect_own_logs(scenario)


@then("what is stored is what the reader saw")
def stored_as_seen(scenario: Scenario) -> None:
    checks.stored_as_seen(scenario.stored_history())


@then('the stored answer reads "{text:Text}"')
def stored_answer_reads(scenario: Scenario, text: str) -> None:
    checks.stored_answer_reads(scenario.stored_turn(), text)


@then("the turn is not yet reported as stored")
def not_yet_stored(scenario: Scenario) -> None:
    conversations.expect_not_stored(scenario)
