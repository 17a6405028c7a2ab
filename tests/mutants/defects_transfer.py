"""Defects for the chapter Transfer budget."""

from tests.mutants.defect import Defect
from tests.mutants.files import HISTORY

REPLIES = "pipeline/_api/replies.py"
RUNS = "pipeline/_api/runs.py"
BUDGET = "A phone opens 9 MB of conversation, and watches the next turn"
READING = "9 MB of conversation is opened and carried on"

DEFECTS = [
    Defect(
        "The summary view is applied to stored turns, and not to live ones",
        "pipeline/_api/streams.py",
        {
            "backend.feeds.follow(run_id, after, view, page)": 'backend.feeds.follow(run_id, after, "full", page)'
        },
        BUDGET,
        "over the budget of 8,000",
    ),
    Defect(
        "A stored tool result comes back as its preview",
        RUNS,
        {"elif body := await backend.store.body(run_id, item_id):": "elif body := None:"},
        BUDGET,
        "A tool result is not what the tool returned: 80 bytes came back for its 1,000",
    ),
    Defect(
        "A tool result can be fetched only once its turn is stored",
        RUNS,
        {'await _unless_stored(backend, run_id, "full"):': "None:"},
        "The reader unfolds a tool result while the answer is still coming",
        "The client could not fetch the tool result: 404",
    ),
    Defect(
        "The compressor is never flushed",
        REPLIES,
        {"squeeze.flush(zlib.Z_SYNC_FLUSH)": "squeeze.flush(zlib.Z_NO_FLUSH)"},
        "Each word arrives before the model says the next",
        'The reader never got the words "Small" while the model paused',
    ),
    Defect(
        "Whole tool results are loaded, and then left out of the summary",
        RUNS,
        {"    summary = stored.summary\n": "    await store.bodies((summary := stored.summary).id)\n"},
        READING,
        "Read by the backend to open it",
    ),
    Defect(
        "History is rebuilt from each turn's log for as long as there is one",
        HISTORY,
        {
            "await self._log.unstored_runs(thread_id, before=position, limit=-1)": "[\n"
            "            (run_id, logged.position)\n"
            "            for run_id, _ in await self._log._below(f'thread:{thread_id}:logs', 2**53, -1)\n"
            "            if (logged := await self._log.run(run_id)) and logged.position < position\n"
            "        ]",
        },
        READING,
        "Read by the backend to carry it on",
    ),
]
