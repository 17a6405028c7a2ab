"""Defects for requests that arrive for a conversation that has moved on."""

from tests.stranger.defect import Defect

DEFECTS = [
    Defect(
        "trusts-the-models-call-ids",
        "The next held call has the same id, and the first decision arrives again",
        "more than once",
    ),
    Defect(
        "trusts-the-models-call-ids",
        "Two calls that are held together have one id, and only the second is allowed",
        "under one id",
    ),
    Defect(
        "keeps-decisions-by-the-models-id",
        "Two calls that are held together have one id, and only the second is allowed",
        "ran, though the reader denied it",
    ),
    Defect(
        "edit-cuts-back-to-the-last-question",
        "The question after an allowed call is edited",
        "The model was not sent the result of the allowed call",
    ),
    Defect(
        "the-last-tab-to-write-wins",
        "One tab edits the first question, and another regenerates the last answer",
        "is gone from the reopened conversation",
    ),
]
