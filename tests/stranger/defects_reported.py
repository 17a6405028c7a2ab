"""Defects whose finding must name the cause, and not the promise of the scenario that met it."""

from tests.stranger.defect import Defect

DEFECTS = [
    Defect("one-conversation-for-everyone", "A third question", "", finding="reach the model in another"),
    Defect("saves-the-clients-copy-again", "A third question", "", finding="in the conversation twice"),
    Defect(
        "edit-leaves-the-old-turn", "The only question is edited", "", finding="stays in the model's context"
    ),
    Defect(
        "generating-flag-survives-an-error",
        "The last turn went wrong",
        "409",
        row="turned away",
        finding="refuses every question",
    ),
    Defect(
        "repair-drops-the-new-question",
        "The last turn went wrong",
        "not sent the question",
        row="broke off in a tool call",
        finding="never reaches the model",
    ),
    Defect(
        "follow-up-is-stored-first",
        "Two more questions arrive during an answer",
        "",
        finding="stored ahead of the answer",
    ),
    Defect(
        "approval-asks-the-model-again",
        "The reader allows the call in two tabs",
        "",
        finding="the model is asked again",
    ),
    Defect(
        "decision-reaches-another-worker",
        "The reader allows the call",
        "409",
        finding="does not reach the call",
    ),
]
