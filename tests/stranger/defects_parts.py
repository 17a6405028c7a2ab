"""Defects in what an answer has besides text."""

from tests.stranger.defect import Defect

_SIMPLE = "A simple answer from OpenAI"
_DROP = "The reader loses signal halfway through an answer"
_JSON = "The answer is JSON, which may be shown as a card"

DEFECTS = [
    Defect("stores-no-citations", _SIMPLE, "in a citation", "agreed"),
    Defect("stores-the-first-card", _SIMPLE, "in a card", "agreed"),
    Defect("stores-each-version-of-a-card", _SIMPLE, "in a card", "agreed"),
    Defect("stores-no-cards", _JSON, "in a card", "agreed"),
    Defect("rejoining-loses-citations", _DROP, "A citation is lost", "agreed"),
    Defect("rejoining-doubles-files", _DROP, "in a file", "agreed"),
    Defect("cards-stop-short", _JSON, "A card stops short", "faithful", protocol="ag-ui"),
]
