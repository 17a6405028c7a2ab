"""Defects in the stranger's page."""

from functools import partial

from tests.stranger.defect import Defect

_defect = partial(Defect, protocol="page")

DEFECTS = [
    _defect(
        "draws-raw-html", "The model quotes a letter that holds scripts", "script in the model's text ran"
    ),
    _defect(
        "draws-results-as-html", "A tool finds a letter that holds a script", "script in the tool's text ran"
    ),
    _defect("loads-any-image", "The model's answer names an image on another site", "called an address"),
    _defect(
        "hides-errors-before-the-first-word",
        "The provider fails behind the page",
        "the page shows no word of it",
    ),
    _defect(
        "stays-busy-after-a-broken-answer",
        "The provider fails behind the page",
        "the page stays busy",
        row="Expect rain",
    ),
    _defect(
        "stop-only-hangs-up",
        "The reader stops an answer that would go on for minutes",
        "left its call to the model open",
    ),
    _defect(
        "adds-the-replay-to-what-was-saved",
        "The reader reloads the page halfway through an answer",
        "shows words of the answer twice",
    ),
    _defect(
        "writes-to-the-last-answer",
        "The reader has already asked something else there",
        "appeared in the new conversation",
    ),
    _defect(
        "takes-back-an-unsent-question",
        "The signal goes just as the reader sends a question",
        "The question is gone",
    ),
    _defect(
        "scrolls-after-each-character",
        "The answer is as long as a chapter of a book",
        "The page froze",
        freezes=True,
    ),
]
