"""Defects for the laws that judge what a scenario leaves behind."""

from tests.mutants.changes import at
from tests.mutants.defect import Defect
from tests.mutants.places import HISTORY

DEFECTS = [
    Defect(
        "A thread is left marked as busy when its run fails",
        [
            at("runner.Runner.run", "ResponseError()").before("KEPT[record.thread_id] = True"),
            at("runner.Runner.run", "history.before()").before(
                'if record.thread_id in KEPT: raise RunFailure("busy", "An answer is being written.")'
            ),
        ],
        "The first answer fails halfway",
        "The conversation takes no more questions",
    ),
    Defect(
        "The tool results of earlier turns are left out, and their calls are not",
        [
            HISTORY.becomes(
                '[it.model_copy(update={"parts": [p for p in it.parts if p.kind != "result"]}) for it in IT]'
            ),
            at("history.History.close").before(
                "for each in self._exchanges: each.results = [it for it in each.results if it.output != _NO_RESULT]"
            ),
        ],
        "The provider fails once a tool has run",
        "The provider refused the history that came with the next question",
    ),
    Defect(
        "Saving a failed run removes the runs before it",
        [
            at("sqlite.save", "refresh_thread()").before(
                'if summary.status == "error": db.execute("DELETE FROM runs WHERE thread_id = ? AND id != ?", (summary.thread_id, summary.id))'
            )
        ],
        "An answer is followed by one that fails",
        "lacks an answer that the reader saw finish",
    ),
    Defect(
        "A stopped run's task is left to go on",
        [at("worker.Worker.abandon", "task.cancel()").dropped()],
        "The reader stops an agent in the middle of a step",
        "The model was called again after the turn's ending",
    ),
    Defect(
        "A thread with a failed run is left out of the list",
        [
            at("threads.list_threads", "ThreadList()").before("""
                for thread in [*page]:
                    runs, _ = await latest_runs(backend, thread.id, None, 100, "summary")
                    if any(run.status == "error" for run in runs):
                        page.remove(thread)
            """)
        ],
        "The first question is turned away",
        "The conversation is missing from the reader's list",
    ),
]
