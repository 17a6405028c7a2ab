"""Defects for the chapter Storage."""

from tests.mutants.changes import at
from tests.mutants.defect import Defect
from tests.mutants.places import EVERY_LOGGED_RUN

DEFECTS = [
    Defect(
        "A tool result too large for a document is stored as its preview",
        [
            at("persistence.Persistence.finished", "FinishedRun()")
            .argument("bodies")
            .becomes("{key: body for key, body in IT.items() if len(body) < 2**20}")
        ],
        "A tool's result is larger than a database's largest document",
        "What is stored differs from what the reader saw, in its output_items",
    ),
    Defect(
        "History is read from the logs alone, which expire",
        [EVERY_LOGGED_RUN, at("history.HistoryLoader.read", "await store.turns()").becomes("[]")],
        "The reader comes back the next day with another question",
        "The model was not sent the conversation as it happened",
    ),
    Defect(
        "A turn's row in Convex has no token counts",
        [at("convex_rows.saves_of", '"usage"').value.becomes("None")],
        "A turn is read straight from SQLite or Convex",
        "The database differs from what the reader saw, in its usage",
        on_convex=True,
    ),
    Defect(
        "The store's format is never checked",
        [at("sqlite.Lane.require_format", "StoreError()").guard.becomes("False")],
        "An upgrade is rolled back",
        "The server started",
    ),
]
