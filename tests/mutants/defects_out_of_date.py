"""Defects for requests and links that have outlived what they were about."""

from tests.mutants.changes import at
from tests.mutants.defect import Defect

DEFECTS = [
    Defect(
        "A call is shown under the model's id, though an earlier call had it",
        [
            at("call_ids.CallIds.assign").before("return given"),
            at("follow_ups.check_answers", "_ > 1").becomes("False"),
        ],
        "The next held call has the same id, and the first decision arrives again",
        "also ran the next",
    ),
    Defect(
        "An id is checked against earlier replies, and not against its own",
        [at("call_ids.CallIds.assign", "add()").dropped()],
        "Two calls that are held together have one id, and only the second is allowed",
        "under one id",
    ),
    Defect(
        "An edit drops the decision and the result that its turn began with",
        [at("follow_ups.answers_that_stand").before("return []")],
        "The reader writes something in place of the decision",
        "The model was not sent the result of the allowed call",
    ),
    Defect(
        "A run that has left its thread can be replaced again",
        [
            at("follow_ups.follow_up").before("from turnspec.pipeline._api.runs import Runs, find_run"),
            at("follow_ups.follow_up", "await latest_runs(A)").becomes(
                'Runs([await find_run(A, request.replaces, "full")], None)'
            ),
        ],
        "One tab edits the first question, and another regenerates the last answer",
        "is gone from the reopened conversation",
    ),
    Defect(
        "A stream's token is made from the run's id alone",
        [at("access.new_salt").before('return ""')],
        "A deleted turn's id is used again",
        "with status 200, not 404",
    ),
]
