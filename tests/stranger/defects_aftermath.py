"""Defects that show only when the suite goes back to a conversation, after a scenario that passes."""

from tests.stranger.defect import Defect

_BAD_KEY = "The provider does not accept the key"

DEFECTS = [
    Defect("generating-flag-survives-an-error", _BAD_KEY, "no more questions", "answers-again", waits=True),
    Defect("sends-unanswered-calls", "A tool is running", "refused the history", "sound-history"),
    Defect(
        "clears-an-error-and-the-turn-before",
        "One answer is whole, and another is cut off",
        "lacks",
        "kept",
        waits=True,
    ),
    Defect(
        "stop-leaves-the-model-running",
        "The reader stops an agent in the middle of a step",
        "called again after the turn's ending",
        "at-rest",
    ),
    Defect(
        "stop-leaves-the-model-running", "The reader presses stop twice", "still open", "at-rest", waits=True
    ),
    Defect("lists-chats-whose-first-turn-finished", _BAD_KEY, "missing from the", "listed", waits=True),
]
