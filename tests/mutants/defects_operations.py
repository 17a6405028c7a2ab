"""Defects for the chapters Crashes, Limits and Access."""

from tests.mutants.defect import Defect
from tests.mutants.files import (
    ACCESS,
    HISTORY,
    LUA,
    OUTPUT,
    PERSISTENCE,
    RUNNER,
    STREAMS,
    SUBMIT,
    WORKER,
    WRITER,
)

DEFECTS = [
    Defect(
        "The store is a file that each start empties",
        "pipeline/_backend.py",
        {
            "        store = _store(settings)\n": '        if role == "api" and (settings.data_dir / "started").exists():\n'
            '            for file in settings.data_dir.glob("turnspec.sqlite3*"):\n'
            "                file.unlink()\n"
            '        (settings.data_dir / "started").touch() if role == "api" else None\n'
            "        store = _store(settings)\n"
        },
        "The whole backend is killed after a turn",
        "The store still had no finished turn",
    ),
    Defect(
        "Only the server that took a question knows of it",
        STREAMS,
        {
            "    parsed = _CURSOR.fullmatch(cursor)\n": "    if cursor and run_id not in _KNOWN:\n        raise unknown_run(run_id)\n"
            "    _KNOWN.add(run_id)\n    parsed = _CURSOR.fullmatch(cursor)\n",
            "async def open_stream(": "_KNOWN = set()\n\n\nasync def open_stream(",
        },
        "The server is killed during an answer",
        "The backend refused to stream the turn",
    ),
    Defect(
        "Nobody ends the turn of a dead worker",
        WORKER,
        {"for run_id in self._expired:": "for run_id in ():"},
        "The worker dies during the answer",
        "The reader never got an ending",
    ),
    Defect(
        "A worker that has lost its lease can still write",
        LUA,
        {
            "  if call('HGET', run_key(run), 'owner') ~= owner then return false end\n": "  if call('HGET', run_key(run), 'owner') ~= owner then number = call('XLEN', log_key(run)) + 1 end\n",
            "      lost[#lost + 1] = ARGV[at]\n": "      lost = lost\n",
            "  signal('stop ' .. run)\n  return call(": "  return call(",
        },
        "A frozen worker wakes after its turn was given up for lost",
        "follows the turn's ending",
    ),
    Defect(
        "Events are dropped while Redis is down",
        WRITER,
        {"                await asyncio.sleep(_RETRY_SECONDS)": "                return set()"},
        "Redis is killed during an answer",
        "The reader never got an ending",
    ),
    Defect(
        "A failed save is never tried again",
        PERSISTENCE,
        {
            "                if wait := await self._log.postpone_storing(run_id, refusal):": "                await self._log.mark_stored(run_id, finished.run.position)\n                if wait := 1:"
        },
        "The store is down when an answer finishes",
        "The store still had no finished turn",
    ),
    Defect(
        "SIGTERM cuts running turns off",
        WORKER,
        {"while self._tasks and not hurried.done():": "while False:"},
        "A deploy begins during an answer",
        "The worker was shut down before the turn was over",
    ),
    Defect(
        "One unreadable log fails every later turn of its conversation",
        HISTORY,
        {"except (ProtocolError, ResponseError) as error:": "except ResponseError as error:"},
        "A turn's log is damaged",
        "should have been marked as completed",
    ),
    Defect(
        "The health check does not look for workers",
        "pipeline/_api/health.py",
        {'return None if workers else "No worker is running"': "return None"},
        "No worker is left",
        "GET /health with status 200, not 503",
    ),
    Defect(
        "Each worker keeps history in its own memory",
        RUNNER,
        {
            "                turn = TurnContext(": "                history = [it for it in history if it.parts[0].text in _RAN]\n"
            "                _RAN.add(request.prompt)\n"
            "                turn = TurnContext(",
            "logger = logging": "_RAN = set()\nlogger = logging",
        },
        "Two servers and two workers share one conversation",
        "The model was not sent the conversation as it happened",
    ),
    Defect(
        "A request may be any size",
        SUBMIT,
        {"    too_large = f": "    limit *= 1000\n    too_large = f"},
        "A question over 4 MiB",
        "with status 202, not 413",
    ),
    Defect(
        "An answer may be any size",
        OUTPUT,
        {"self._count, self._limit = items, max_item_bytes": "self._count, self._limit = items, 2**40"},
        "The answer grows too long",
        "should have been marked as an error",
    ),
    Defect(
        "A long tool result loses its tail",
        "pipeline/_transcriber.py",
        {' + mark + data[-half:].decode(errors="ignore")': " + mark"},
        "A tool returns a megabyte",
        "The model was not sent the tail of the result",
    ),
    Defect(
        "The newest turns are the ones left out of a long history",
        HISTORY,
        {
            "sorted(found.items(), reverse=True)": "sorted(found.items())",
            "return turns[::-1]": "return turns",
            "room = limit = self._settings.max_history_bytes": "room = limit = 2**30",
        },
        "Three turns of 200 KB",
        "The model was not sent the conversation as it happened",
    ),
    Defect(
        "The queue has no limit",
        LUA,
        {">= tonumber(max_waiting) then": ">= math.huge then"},
        "One turn is running, one is waiting, and a third arrives",
        "with status 202, not 429",
    ),
    Defect(
        "The server agrees to face the network with no key",
        "pipeline/serve.py",
        {"        _require_key(settings, host)\n": '        host = "127.0.0.1"\n'},
        "The server is told to listen to the network, with no key",
        "The server started",
    ),
    Defect(
        "The Host header is not checked",
        ACCESS,
        {"if not is_loopback(name := _name(host)) and name != reached:": "if False:"},
        "A page points its own site's name at this machine",
        "with status 202, not 403",
    ),
    Defect(
        "Allowing one site allows them all",
        ACCESS,
        {'and "*" not in self._origins': "and not self._origins"},
        "A page on any other site",
        "with status 200, not 403",
    ),
    Defect(
        "Only requests that change something need the key",
        ACCESS,
        {'if scope["type"] == "http" and': 'if scope["type"] == "http" and scope["method"] != "GET" and'},
        "A stranger tries every route",
        "with status 200, not 401",
    ),
    Defect(
        "One token opens every stream",
        ACCESS,
        {'salt = "".join(salted.partition(".")[1:])': 'salt = run_id = ""'},
        "The link's token is tried on another turn",
        "with status 200, not 401",
    ),
]
