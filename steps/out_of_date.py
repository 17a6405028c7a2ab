"""Requests and links that have outlived what they were about."""

from turnspec.harness.actions import out_of_date
from turnspec.harness.checks.approvals import later_call_has_not_run
from turnspec.harness.checks.reopening import reopened_has_question
from turnspec.harness.reference import reused_ids
from turnspec.harness.sentences import Subject, after, so_far

then = Subject("Requests and links that have outlived what they were about", out_of_date, reused_ids).then
then("the later call has not run", later_call_has_not_run)
then(
    'the reopened conversation still has the question "{question:Text}"', after(so_far, reopened_has_question)
)
