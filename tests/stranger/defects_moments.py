"""Defects for the chapters Every moment and Floors."""

from tests.stranger.defect import Defect

_STOP = "Wherever the reader presses Stop"
_CALLS = "However two calls are interleaved"

DEFECTS = [
    Defect("stop-reaches-the-first-call-alone", _STOP, "cases: after the first results;", waits=True),
    Defect("stop-misses-a-running-tool", _STOP, "1 of 13 cases: while a tool runs"),
    Defect("late-stop-lingers", _STOP, "A question that nobody stopped was not answered"),
    Defect("late-stop-is-found-by-a-poll", _STOP, "the instant after the ending"),
    Defect(
        "hang-up-goes-unheard",
        "Wherever the reader closes the tab",
        "The model wrote to the end after the reader had left, and its answer was not kept",
        unclaimed="background cancel resume replay",
        waits=True,
    ),
    Defect(
        "log-begins-again-at-each-step", "Wherever the reader loses signal", "that the reader had are gone"
    ),
    Defect(
        "handles-the-first-calls-failure-alone",
        "Wherever the model's stream breaks",
        "marked as completed, though the model's last call did not finish",
    ),
    Defect(
        "last-save-wins",
        "Wherever another question arrives",
        "is missing from the store",
        unclaimed="queue",
        waits=True,
    ),
    Defect(
        "saves-just-after-the-ending",
        "Wherever the backend is killed",
        "the instant after the ending",
        waits=True,
    ),
    Defect("keeps-what-may-be-a-stop-string", "However the reply is cut", "ending in '<'"),
    Defect("reads-one-call-in-a-chunk", _CALLS, "are not those that the model made", row="one chunk"),
    Defect("pieces-join-the-latest-call", _CALLS, "are not those that the model made", row="take turns"),
    Defect(
        "history-of-words-alone",
        "A later turn follows one that used a tool",
        "without the call or its result",
        unclaimed="tool-history",
    ),
    Defect(
        "crowd-gets-empty-answers",
        "More people ask than it may be able to serve",
        "no answer of its own, and no error",
        unclaimed="crowds",
    ),
    Defect(
        "a-null-fails-the-save",
        "The answer holds a character that the store may refuse",
        "is missing from the store",
        unclaimed="null-characters",
        waits=True,
    ),
    Defect(
        "a-failure-clears-the-history",
        "An answer breaks off after one that was finished",
        "May is the driest",
        unclaimed="partial-answers",
    ),
]
