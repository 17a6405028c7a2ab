"""Helpers: calls for a title, a guardrail, an embedding, a summary or a sub-agent."""

from turnspec.harness.actions import helper_calls as actions
from turnspec.harness.checks import helper_calls
from turnspec.harness.sentences import Subject, after

then = Subject("Trouble for the helpers that the backend is seen to call", actions).then
then("each of those questions gets an answer or an error", helper_calls.answers_or_errors_are_shown)
then("each of those conversations goes on, with its earlier turn", helper_calls.conversations_go_on)
then(
    "each call that a stopped turn was waiting for is closed",
    after(actions.await_stopped_calls, helper_calls.stopped_calls_are_closed),
)
then("the model is still sent the turns that were to be summarised", helper_calls.unsummarised_turns_are_sent)
then('the tool gives the model "{text:Text}", whole and once', helper_calls.result_is_sent_once)
