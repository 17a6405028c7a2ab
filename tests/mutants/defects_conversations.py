"""Defects for the chapters Tools and Conversations."""

from tests.mutants.defect import Defect
from tests.mutants.files import HISTORY, LUA, MODEL_TURN, OUTPUT, RUNNER, SUBMIT, TOOLS

PROVIDER_HISTORY = "providers/history.py"
READ_FILE = "pipeline/_worker/read_file.py"
THREADS = "pipeline/_api/threads.py"

DEFECTS = [
    Defect(
        "Only the first of several calls is run",
        MODEL_TURN,
        {"for call in own:": "for call in own[:1]:"},
        "The model makes three calls at once",
        "The results do not match the calls",
    ),
    Defect(
        "Each call to the model overwrites the token count",
        MODEL_TURN,
        {"self.earlier_usage + event if self.earlier_usage else event": "event"},
        "One call asks for a tool and a second one answers",
        "The turn's token counts are wrong",
    ),
    Defect(
        "A tool's exception ends the turn",
        TOOLS,
        {"except (Exception, SystemExit) as error:": "except TimeoutError as error:"},
        "The tool itself fails",
        "The reader saw no tool result",
    ),
    Defect(
        "A tool has no time limit",
        TOOLS,
        {"asyncio.timeout(settings.tool_seconds)": "asyncio.timeout(None)"},
        "The tool never comes back",
        "The reader never got an ending",
    ),
    Defect(
        "Reaching the limit on model calls counts as success",
        MODEL_TURN,
        {
            '    raise RunFailure("too_many_model_calls"': '    return "stop"\n    raise RunFailure("too_many_model_calls"'
        },
        "The model never stops calling tools",
        "should have been marked as an error",
    ),
    Defect(
        "The caller's result never reaches the model",
        RUNNER,
        {"            transcriber.add(item)": "            pass"},
        "The caller sends back what its tool found",
        "The model was not sent the tool's result",
    ),
    Defect(
        "The workspace check does not follow links",
        READ_FILE,
        {"os.path.realpath": "os.path.normpath", " | os.O_NOFOLLOW": ""},
        "The model reaches for a secret outside",
        "The tool call is reported as a success",
    ),
    Defect(
        "History is sent newest first",
        HISTORY,
        {"return turns[::-1]": "return turns"},
        "A third question",
        "The model was not sent the conversation as it happened",
    ),
    Defect(
        "History comes from the store alone",
        HISTORY,
        {"return found | dict(": "return dict("},
        "The earlier turn has not reached the store yet",
        "The model was not sent the conversation as it happened",
    ),
    Defect(
        "Thinking is sent back with its signature damaged",
        OUTPUT,
        {
            "native = native and _well_formed_json(native)": "native = native and "
            '{key: value[:20] if key in {"signature", "encrypted_content"} else value for key, value in native.items()}'
        },
        "An earlier turn had thinking and a tool in it",
        "The provider refused the backend's call",
    ),
    Defect(
        "A call that was never answered is sent back with no result",
        PROVIDER_HISTORY,
        {
            "        *earlier, last = self._exchanges\n": "        for each in self._exchanges:\n"
            "            each.results = [it for it in each.results if it.output != _NO_RESULT]\n"
            "        *earlier, last = self._exchanges\n"
        },
        "The last turn went wrong",
        "The provider refused the backend's call",
    ),
    Defect(
        "One provider's sealed thinking is sent to the other",
        PROVIDER_HISTORY,
        {"own=turn.provider_id == provider_id and api_id(turn.model) == api_id(model)": "own=True"},
        "The reader changes model after a turn with thinking and a tool",
        "The provider refused the backend's call",
    ),
    Defect(
        "Turns of one conversation run at once",
        LUA,
        {
            "  if call('RPUSH', thread_key(thread, 'queue'), run) == 1 then wake_next(thread) end": "  call('LPUSH', thread_key(thread, 'queue'), run)\n  wake_next(thread)"
        },
        "Two more questions arrive during an answer",
        "The model was not sent the conversation as it happened",
    ),
    Defect(
        "A repeated submit is recognised only while its log lasts",
        SUBMIT,
        {"elif stored := await backend.store.run(run_id):": "elif stored := None:"},
        "The repeat arrives after the turn's log has expired",
        "The repeated question became another turn",
    ),
    Defect(
        "A conversation opens newest first",
        THREADS,
        {"thread=thread, runs=runs[::-1]": "thread=thread, runs=runs"},
        "The reader reopens a conversation",
        "The reopened conversation is not the one that the reader had",
    ),
    Defect(
        "Deleting a conversation leaves its log",
        THREADS,
        {"    await backend.log.delete_thread(thread_id, through=through)\n": "    pass\n"},
        "The conversation is deleted once it is over",
        "The deleted conversation can still be found",
    ),
]
