"""Defects for the chapters Tools and Conversations."""

from tests.mutants.changes import at, in_lua
from tests.mutants.defect import Defect
from tests.mutants.places import ADDED_USAGE, OWN_CALLS

DEFECTS = [
    Defect(
        "Only the first of several calls is run",
        [OWN_CALLS.becomes("IT[:1]")],
        "The model makes three calls at once",
        "The results do not match the calls",
    ),
    Defect(
        "Each call to the model overwrites the token count",
        [ADDED_USAGE.becomes("B")],
        "One call asks for a tool and a second one answers",
        "The turn's token counts are wrong",
    ),
    Defect(
        "A tool's exception ends the turn",
        [at("tools.Toolbox.attempt", "explain()").caught.becomes("TimeoutError")],
        "The tool itself fails",
        "The reader saw no tool result",
    ),
    Defect(
        "A tool has no time limit",
        [at("tools.Toolbox.attempt", "asyncio.timeout()").argument(0).becomes("None")],
        "The tool never comes back",
        "The reader never got an ending",
    ),
    Defect(
        "Reaching the limit on model calls counts as success",
        [at("model_turn.play_model_turn", '"too_many_model_calls"').statement.becomes('return "stop"')],
        "The model never stops calling tools",
        "should have been marked as an error",
    ),
    Defect(
        "The caller's result never reaches the model",
        [at("runner.Runner.run", "transcriber.add()").dropped()],
        "The caller sends back what its tool found",
        "The model was not sent the tool's result",
    ),
    Defect(
        "The workspace check does not follow links",
        [
            at("read_file.file_reader", "realpath").becomes("os.path.normpath"),
            at("read_file.start_of", "os.open()").argument(1).each.becomes("IT & ~os.O_NOFOLLOW"),
        ],
        "The model reaches for a secret outside",
        "The tool call is reported as a success",
    ),
    Defect(
        "History is sent newest first",
        [at("history.HistoryLoader.latest", "return A").becomes("return A[::-1]")],
        "A third question",
        "The model was not sent the conversation as it happened",
    ),
    Defect(
        "History comes from the store alone",
        [at("history.HistoryLoader.read", "unstored_runs()").loop.becomes("()")],
        "The earlier turn has not reached the store yet",
        "The model was not sent the conversation as it happened",
    ),
    Defect(
        "Thinking is sent back with its signature damaged",
        [
            at("output.RunOutput.finish", "well_formed_json()").becomes(
                '{key: it[:20] if key in {"signature", "encrypted_content"} else it for key, it in IT.items()}'
            )
        ],
        "An earlier turn had thinking and a tool in it",
        "The provider refused the backend's call",
    ),
    Defect(
        "A call that was never answered is sent back with no result",
        [
            at("history.History.close").before(
                "for each in self._exchanges: each.results = [it for it in each.results if it.output != _NO_RESULT]"
            )
        ],
        "The last turn went wrong",
        "The provider refused the backend's call",
    ),
    Defect(
        "One provider's sealed thinking is sent to the other",
        [at("history.exchanges", "add()").argument("own").becomes("True")],
        "The reader changes model after a turn with thinking and a tool",
        "The provider refused the backend's call",
    ),
    Defect(
        "Turns of one conversation run at once",
        [
            in_lua("op.submit", "call('RPUSH'", "1 or call('RPUSH'"),
            in_lua("op.submit", "wake_next(", "call('LPUSH', thread_key(thread, 'queue'), run); IT"),
        ],
        "Two more questions arrive during an answer",
        "The model was not sent the conversation as it happened",
    ),
    Defect(
        "A repeated submit is recognised only while its log lasts",
        [at("submit.repeat", "await locate_run()").becomes("await backend.log.run(run_id)")],
        "The repeat arrives after the turn's log has expired",
        "The repeated question became another turn",
    ),
    Defect(
        "A conversation opens newest first",
        [at("threads._read_thread", "ThreadPage()").argument("runs").becomes("IT[::-1]")],
        "The reader reopens a conversation",
        "The reopened conversation is not the one that the reader had",
    ),
    Defect(
        "Deleting a conversation leaves its log",
        [at("threads.delete_thread", "log.delete_thread()").dropped()],
        "The conversation is deleted once it is over",
        "The deleted conversation can still be found",
    ),
]
