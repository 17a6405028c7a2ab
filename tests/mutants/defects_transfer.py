"""Defects for the chapter Transfer budget."""

from tests.mutants.changes import at
from tests.mutants.defect import Defect
from tests.mutants.places import EVERY_LOGGED_RUN

BUDGET = "A phone opens 9 MB of conversation, and watches the next turn"
READING = "9 MB of conversation is opened and carried on"

DEFECTS = [
    Defect(
        "The summary view is applied to stored turns, and not to live ones",
        [at("streams.open_stream", "feeds.follow()").argument(2).becomes('"full"')],
        BUDGET,
        "over the budget of 8,000",
    ),
    Defect(
        "A stored tool result comes back as its preview",
        [at("runs.find_item", "await store.body()").becomes("None")],
        BUDGET,
        "A tool result is not what the tool returned: 80 bytes came back for its 1,000",
    ),
    Defect(
        "A tool result can be fetched only once its turn is stored",
        [at("runs.find_item", "await unless_stored()").becomes("None")],
        "The reader unfolds a tool result while the answer is still coming",
        "The client could not fetch the tool result: 404",
    ),
    Defect(
        "The compressor is never flushed",
        [at("replies.EventStream.send", "zlib.Z_SYNC_FLUSH").becomes("zlib.Z_NO_FLUSH")],
        "Each word arrives before the model says the next",
        'The reader never got the words "Small" while the model paused',
    ),
    Defect(
        "Whole tool results are loaded, and then left out of the summary",
        [at("runs.in_view").before("await store.bodies(stored.summary.id)")],
        READING,
        "Read by the backend to open it",
    ),
    Defect(
        "History is rebuilt from each turn's log for as long as there is one",
        [EVERY_LOGGED_RUN],
        READING,
        "Read by the backend to carry it on",
    ),
]
