"""Defects for the chapters Crashes, Limits and Access."""

from tests.mutants.changes import at, in_lua
from tests.mutants.defect import Defect

_EMPTY_THE_STORE = """
if role == "api":
    if (settings.data_dir / "started").exists():
        for file in settings.data_dir.glob("turnspec.sqlite3*"):
            file.unlink(missing_ok=True)
    (settings.data_dir / "started").touch()
"""

DEFECTS = [
    Defect(
        "The store is a file that each start empties",
        [at("backend.open_backend").before(_EMPTY_THE_STORE)],
        "The whole backend is killed after a turn",
        "The store still had no finished turn",
    ),
    Defect(
        "Only the server that took a question knows of it",
        [
            at("streams.open_stream").before(
                "if cursor and run_id not in KEPT: raise unknown_run(run_id)\nKEPT[run_id] = True"
            )
        ],
        "The server is killed during an answer",
        "The backend refused to stream the turn",
    ),
    Defect(
        "Nobody ends the turn of a dead worker",
        [at("worker.Worker.reap", "take_over_and_end()").loop.becomes("()")],
        "The worker dies during the answer",
        "The reader never got an ending",
    ),
    Defect(
        "A worker that has lost its lease can still write",
        [
            in_lua(
                "append",
                "~= owner then return false",
                "~= owner then number = call('XLEN', log_key(run)) + 1",
            ),
            in_lua("op.heartbeat", "== owner", "~= false or true"),
            in_lua("op.seize", "signal(", "tostring("),
        ],
        "A frozen worker wakes after its turn was given up for lost",
        "follows the turn's ending",
    ),
    Defect(
        "Events are dropped while Redis is down",
        [at("writer.Writer.append", "sleep()").statement.becomes("return set()")],
        "Redis is killed during an answer",
        "The reader never got an ending",
    ),
    Defect(
        "A failed save is never tried again",
        [
            at("persistence.Persistence.save", "await A.postpone_storing(B)").becomes(
                "await A.mark_stored(B, (await A.run(B)).position) or 1"
            )
        ],
        "The store is down when an answer finishes",
        "The store still had no finished turn",
    ),
    Defect(
        "SIGTERM cuts running turns off",
        [at("worker.Worker.drain", "asyncio.wait()").guard.becomes("False")],
        "A deploy begins during an answer",
        "The worker was shut down before the turn was over",
    ),
    Defect(
        "One unreadable log fails every later turn of its conversation",
        [at("history.HistoryLoader.logged_turn", "ProtocolError").caught.becomes("ResponseError")],
        "A turn's log is damaged",
        "should have been marked as completed",
    ),
    Defect(
        "The health check does not look for workers",
        [at("health.log_problem", '"No worker is running"').becomes("None")],
        "No worker is left",
        "GET /health with status 200, not 503",
    ),
    Defect(
        "Each worker keeps history in its own memory",
        [
            at("runner.Runner.run", "TurnContext(A, B)").before(
                "B[:] = [it for it in B if it.parts[0].text in KEPT]\nKEPT[A.prompt] = True"
            )
        ],
        "Two servers and two workers share one conversation",
        "The model was not sent the conversation as it happened",
    ),
    Defect(
        "A request may be any size",
        [at("routes.submit", "max_body_bytes").becomes("IT * 1000")],
        "A question over 4 MiB",
        "with status 202, not 413",
    ),
    Defect(
        "An answer may be any size",
        [at("runner.Runner.run", "RunOutput()").argument("max_item_bytes").becomes("2**40")],
        "The answer grows too long",
        "should have been marked as an error",
    ),
    Defect(
        "A long tool result loses its tail",
        [at("transcriber.head_and_tail", "_[-_:]").becomes('b""')],
        "A tool returns a megabyte",
        "The model was not sent the tail of the result",
    ),
    Defect(
        "The newest turns are the ones left out of a long history",
        [
            at("history.HistoryLoader.latest", "sorted()").becomes("IT[::-1]"),
            at("history.HistoryLoader.latest", "return A").becomes("return A[::-1]"),
            at("history.HistoryLoader.read", "max_history_bytes").becomes("2**30"),
        ],
        "Three turns of 200 KB",
        "The model was not sent the conversation as it happened",
    ),
    Defect(
        "The queue has no limit",
        [at("log.Log.init", "settings.max_waiting").becomes("2**40")],
        "One turn is running, one is waiting, and a third arrives",
        "with status 202, not 429",
    ),
    Defect(
        "The server agrees to face the network with no key",
        [at("serve.listen", "require_key(_, host)").statement.becomes('host = "127.0.0.1"')],
        "The server is told to listen to the network, with no key",
        "The server started",
    ),
    Defect(
        "The Host header is not checked",
        [at("access.Guard.check_origin", "name()").condition.becomes("False")],
        "A page points its own site's name at this machine",
        "with status 202, not 403",
    ),
    Defect(
        "Allowing one site allows them all",
        [at("access.Guard.check_origin", '"*" not in A').becomes("not A")],
        "A page on any other site",
        "with status 200, not 403",
    ),
    Defect(
        "Only requests that change something need the key",
        [at("access.Guard.call", '"/health"').condition.becomes('IT and scope["method"] != "GET"')],
        "A stranger tries every route",
        "with status 200, not 401",
    ),
    Defect(
        "One token opens every stream",
        [at("access.stream_token").before('run_id = salted = ""')],
        "The link's token is tried on another turn",
        "with status 200, not 401",
    ),
]
