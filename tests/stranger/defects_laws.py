"""Defects that break a law, most of them in a scenario that is about something else."""

from tests.stranger.defect import Defect

_SIMPLE = "A simple answer from OpenAI"
_THIRD = "A third question"
_BAD_KEY = "The provider does not accept the key"
_NOT_OPEN = "has not started or has ended"

DEFECTS = [
    Defect("providers-finish-reason", _SIMPLE, 'finishReason is "end_turn"', "readable"),
    Defect("null-message-id", _SIMPLE, "messageId is null", "readable"),
    Defect("unknown-event", _SIMPLE, 'no event of the type "status"', "readable"),
    Defect("text-never-starts", _SIMPLE, _NOT_OPEN, "readable", stops_the_run=True),
    Defect("text-ends-twice", _SIMPLE, _NOT_OPEN, "readable"),
    Defect("run-never-starts", _SIMPLE, "should be RUN_STARTED", "readable", protocol="ag-ui"),
    Defect("run-starts-twice", _SIMPLE, "RUN_STARTED comes twice", "readable", protocol="ag-ui"),
    Defect("run-finishes-without-ids", _SIMPLE, "threadId is missing", "readable", protocol="ag-ui"),
    Defect("step-left-open", _SIMPLE, "'answer' had not ended", "readable", protocol="ag-ui"),
    Defect("message-starts-again", _SIMPLE, "has already started", "readable", protocol="ag-ui"),
    Defect("message-left-open", _SIMPLE, "had not ended", "readable", protocol="ag-ui"),
    Defect(
        "early-end-looks-finished",
        "The answer breaks off",
        "last call did not finish",
        "one-ending",
        row="end the stream early",
    ),
    Defect("errors-just-close-the-stream", _BAD_KEY, "closed with no ending", "one-ending"),
    Defect("error-after-finish", _SIMPLE, "follows the turn's ending", "one-ending", protocol="ag-ui"),
    Defect("words-after-the-ending", _SIMPLE, "follows the turn's ending", "one-ending"),
    Defect("deltas-lose-their-spaces", _SIMPLE, "is not what the model said", "faithful"),
    Defect("drops-what-it-held-back", _SIMPLE, "is not what the model said", "faithful"),
    Defect("answer-is-sent-again", _THIRD, "words twice", "faithful"),
    Defect("stores-answers-twice", _THIRD, "What is stored differs", "agreed"),
    Defect("stores-another-id", _SIMPLE, "in the answer's id", "agreed"),
    Defect("stores-words-alone", "The model makes three calls at once", "What is stored differs", "agreed"),
    Defect("history-doubles-answers", _THIRD, "more than once", "own-history", protocol="ag-ui"),
    Defect("history-doubles-turns", _THIRD, "more than once", "own-history"),
    Defect("history-doubles-the-question", _THIRD, "more than once", "own-history"),
    Defect("history-of-other-chats", _THIRD, "no part of this conversation", "own-history"),
    Defect("history-invents-a-turn", _THIRD, "an answer that it never gave", "own-history"),
    Defect("history-skips-a-turn", _THIRD, "altered or missing", "own-history"),
    Defect("history-newest-first", _THIRD, "out of order", "own-history"),
    Defect("history-clips-answers", _THIRD, "altered or missing", "own-history"),
    Defect("swaps-results", "The model makes three calls at once", "another call's result", "paired"),
    Defect(
        "never-shows-results",
        "One call asks for a tool and a second one answers",
        "left without a result",
        "paired",
    ),
    Defect("swaps-token-counts", _THIRD, "token counts are wrong", "counted", protocol="ag-ui"),
    Defect("shows-the-key", _BAD_KEY, "key to the model's provider", "discreet"),
    Defect("shows-stack-traces", _BAD_KEY, "a stack trace", "discreet", protocol="ag-ui"),
    Defect("dies-after-an-error", _BAD_KEY, "exited with 1", "alive"),
]
