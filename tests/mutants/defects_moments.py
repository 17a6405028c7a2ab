"""Defects for the chapters Every moment and Floors."""

from tests.mutants.changes import at
from tests.mutants.defect import Defect
from tests.mutants.places import HISTORY

_FAILED_CALL = at("model_turn.call_with_retries", "_.retry_after is None")
_DELETE_EARLIER = """
db.execute("DELETE FROM runs WHERE thread_id = ? AND position < ?", (summary.thread_id, run.position))
"""
_SAVE_LATE = """
if finished.run.summary.created_at < 1000 * KEPT["began"]:
    return
await asyncio.sleep(2)
"""
_LAST_TURN_BROKE_OFF = 'any("Porto, on the" in repr(each) for each in IT[-1:])'

DEFECTS = [
    Defect(
        "Stop reaches only a turn's first call to the model",
        [
            at("model_turn.play_model_turn", "call_with_what_fits()").becomes(
                "asyncio.shield(IT) if turn.output.usage else IT"
            )
        ],
        "Wherever the reader presses Stop",
        "cases: after the first results;",
    ),
    Defect(
        "A turn is stored without what follows its first tool result",
        [at("persistence.Persistence.finished", "_.output_items").becomes("IT[:6]")],
        "Wherever the reader closes the tab",
        "its answer was not kept",
    ),
    Defect(
        "A resume late in a turn skips an event",
        [at("streams.open_stream", "log.read()").before("after += after > 9")],
        "Wherever the reader loses signal",
        "cases: ",
    ),
    Defect(
        "A call that fails after a tool ends the turn as completed",
        [_FAILED_CALL.before('if turn.output.usage: return "stop", []')],
        "Wherever the model's stream breaks",
        "marked as completed, though the model's last call did not finish",
    ),
    Defect(
        "Saving a turn overwrites the one before it",
        [at("sqlite.save", "refresh_thread()").before(_DELETE_EARLIER)],
        "Wherever another question arrives",
        "is missing from the store",
    ),
    Defect(
        "A turn is stored a little after its ending, and never by the next worker",
        [
            at("persistence.Persistence.run").before('KEPT["began"] = __import__("time").time()'),
            at("persistence.Persistence.save", "store.save()").before(_SAVE_LATE),
        ],
        "Wherever the backend is killed",
        "the instant after the ending",
    ),
    Defect(
        "A character that may begin a tag is held back for good",
        [at("output.RunOutput.add_text").before('text = text.removesuffix("<")')],
        "However the reply is cut",
        "ending in '<'",
    ),
    Defect(
        "Earlier turns are sent as their words alone",
        [
            HISTORY.becomes("""[
                each.model_copy(update={"parts": [p for p in each.parts if p.kind in {"prompt", "message"}]})
                for each in IT
            ]""")
        ],
        "A later turn follows one that used a tool",
        "without the call or its result",
    ),
    Defect(
        "A call that is turned away ends the turn with an empty answer",
        [_FAILED_CALL.before('if not call.shown: return "stop", []')],
        "The provider turns a call away, which the backend may or may not try again",
        "no answer of its own, and no error",
    ),
    Defect(
        "After a turn that broke off, the history begins afresh",
        [HISTORY.becomes(f"[] if {_LAST_TURN_BROKE_OFF} else IT")],
        "An answer breaks off after one that was finished",
        "May is the driest",
    ),
]
