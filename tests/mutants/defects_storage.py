"""Defects for the chapter Storage."""

from tests.mutants.defect import Defect
from tests.mutants.files import HISTORY, PERSISTENCE

DEFECTS = [
    Defect(
        "A tool result too large for a document is stored as its preview",
        PERSISTENCE,
        {"if cut is not item}": "if cut is not item and len(item.output) < 2**20}"},
        "A tool's result is larger than a database's largest document",
        "What is stored differs from what the reader saw, in its output_items",
    ),
    Defect(
        "History is read from the logs alone, which expire",
        HISTORY,
        {
            "found | dict(stored)": "found",
            "await self._log.unstored_runs(thread_id, before=position, limit=-1)": "[\n"
            "            (run_id, logged.position)\n"
            "            for run_id, _ in await self._log._below(f'thread:{thread_id}:logs', 2**53, -1)\n"
            "            if (logged := await self._log.run(run_id)) and logged.position < position\n"
            "        ]",
        },
        "The reader comes back the next day with another question",
        "The model was not sent the conversation as it happened",
    ),
    Defect(
        "A turn's row in Convex has no token counts",
        "pipeline/_stores/convex_rows.py",
        {"response.usage.model_dump(include=_TOKEN_COUNTS) if response.usage else None": "None"},
        "A turn is read straight from SQLite or Convex",
        "The database differs from what the reader saw, in its usage",
        on_convex=True,
    ),
    Defect(
        "The store's format is never checked",
        "pipeline/_stores/sqlite.py",
        {"if found > FORMAT:": "if False:"},
        "An upgrade is rolled back",
        "The server started",
    ),
]
