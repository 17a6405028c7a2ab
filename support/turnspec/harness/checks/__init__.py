"""Checks: pure functions of a History, or of one Turn in it. They never wait, fetch or release the model.

A check raises BrokenPromise, or NotChecked if it is about something that the backend does not claim.
"""

from turnspec.harness.checks.answers import (
    answer_reads,
    error_mentions,
    status_is,
    thinking_reads,
    turn_holds,
)
from turnspec.harness.checks.approvals import decisions_are_followed
from turnspec.harness.checks.isolation import turns_without_trouble_are_completed
from turnspec.harness.checks.laws import LAWS
from turnspec.harness.checks.model_calls import conversation_is_sent, model_is_called, model_is_never_called
from turnspec.harness.checks.parts import reader_is_shown
from turnspec.harness.checks.privacy import nothing_is_given_away
from turnspec.harness.checks.storing import stored_as_seen
from turnspec.harness.checks.tools import every_result_is_sent, tool_fails, tool_returns
from turnspec.harness.checks.unseen import reader_never_sees
from turnspec.harness.checks.words import (
    answer_contains,
    answer_lacks,
    model_is_never_sent,
    model_is_not_sent,
    model_is_sent,
    system_prompt_contains,
    system_prompt_lacks,
)

__all__ = [
    "LAWS",
    "answer_contains",
    "answer_lacks",
    "answer_reads",
    "conversation_is_sent",
    "decisions_are_followed",
    "error_mentions",
    "every_result_is_sent",
    "model_is_called",
    "model_is_never_called",
    "model_is_never_sent",
    "model_is_not_sent",
    "model_is_sent",
    "nothing_is_given_away",
    "reader_is_shown",
    "reader_never_sees",
    "status_is",
    "stored_as_seen",
    "system_prompt_contains",
    "system_prompt_lacks",
    "thinking_reads",
    "tool_fails",
    "tool_returns",
    "turn_holds",
    "turns_without_trouble_are_completed",
]
