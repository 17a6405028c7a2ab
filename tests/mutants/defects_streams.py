"""Defects for the chapters Reconnecting, Stopping and Hydration."""

from tests.mutants.defect import Defect
from tests.mutants.files import FEEDS, HYDRATOR, LUA, ROUTES, STREAMS, WORKER, WRITER

CANCEL_ON_LEAVING = """    chunks = await despite_outages(backend, opening)

    async def cancelling(chunks):
        try:
            async for chunk in chunks:
                yield chunk
        finally:
            await take_over_and_end(_backend(request).log, run_id, cancel=True)

    chunks = chunks and cancelling(chunks)
"""
READ_AHEAD = """    queue = asyncio.Queue()

    async def read_ahead():
        async for chunk in backend.feeds.follow(run_id, after, view, page):
            queue.put_nowait(chunk)
        queue.put_nowait(None)

    async def queued(_task):
        while chunk := await queue.get():
            yield chunk

    return queued(asyncio.create_task(read_ahead()))
"""

DEFECTS = [
    Defect(
        "Text is held back until the answer is finished",
        WRITER,
        {
            "            self._delta_item = item_id\n            self._wake(self, False)\n": "            self._delta_item = item_id\n",
            "    def take(self) -> list[Entry]:\n        self._close_delta()\n": "    def take(self) -> list[Entry]:\n",
        },
        "The first words are shown before the last are written",
        "while the model paused",
    ),
    Defect(
        "A resume starts over from the first event",
        ROUTES,
        {"last_event_id or after": '""'},
        "The reader loses signal halfway through a story",
        "reached the reader twice",
    ),
    Defect(
        "A resume repeats the last event",
        STREAMS,
        {"    bad_cursor = ApiError": "    after = max(0, after - 1)\n    bad_cursor = ApiError"},
        "The reader loses signal halfway through an answer",
        "reached the reader twice",
    ),
    Defect(
        "A resume skips one event",
        STREAMS,
        {"    bad_cursor = ApiError": "    after += after == 4\n    bad_cursor = ApiError"},
        "Any event will do as the place to pick up from",
        "does not give exactly the rest",
    ),
    Defect(
        "The log is trimmed to its last thousand events",
        LUA,
        {
            "tonumber(after), 1\n": "tonumber(after), 1\n"
            "  if number == 0 then number = math.max(0, length - 1000) end\n"
        },
        "Others join a very long turn near its end",
        "the run has not started",
    ),
    Defect(
        "The stream stays open after the ending",
        FEEDS,
        {"if cursor in {ending, feed.ending}:": "if False:"},
        "The answer is finished while the reader is away",
        "to the end of the stream after the turn's ending",
    ),
    Defect(
        "A turn cannot be streamed once its log has expired",
        STREAMS,
        {"for found in (page, stored) if": "for found in (page,) if"},
        "Someone opens an old turn",
        "The backend refused to stream the turn",
    ),
    Defect(
        "A cursor that makes no sense is taken for the start",
        STREAMS,
        {"if (cursor and not parsed) or after > last:": "if after > last:"},
        "Resuming from a place that the turn never had",
        "with status 200, not 400",
    ),
    Defect(
        "Each reader has a queue with no bound",
        STREAMS,
        {"    return backend.feeds.follow(run_id, after, view, page)\n": READ_AHEAD},
        "Thirty readers stop reading during a 16 MB turn",
        "The server's memory has grown by",
    ),
    Defect(
        "Events are named, so a browser's onmessage never fires",
        "pipeline/_log/entries.py",
        {'b"id: %b\\ndata:': 'b"event: update\\nid: %b\\ndata:'},
        "The browser's own EventSource resumes, and then stops",
        "The browser shows another answer",
    ),
    Defect(
        "A closed connection stops the turn",
        ROUTES,
        {"    chunks = await despite_outages(backend, opening)\n": CANCEL_ON_LEAVING},
        "The reader closes the tab halfway through an answer",
        "The stored answer is not what the model said",
    ),
    Defect(
        "Stop ends the stream, and the model goes on",
        WORKER,
        {"            running.task.cancel()": "            pass"},
        "The reader stops an answer halfway",
        "The backend left its call to the model open",
    ),
    Defect(
        "Stop does nothing to a turn that is still waiting",
        LUA,
        {"if state ~= 'queued' and state ~= 'running' then": "if state ~= 'running' then"},
        "The turn is still waiting behind another",
        "The reader never got an ending",
    ),
    Defect(
        "Stop writes a second ending",
        LUA,
        {"if state ~= 'queued' and state ~= 'running' then": "if not state then"},
        "The reader presses stop twice",
        "ending",
    ),
    Defect(
        "The client library applies a repeated event",
        "protocol/reducer.py",
        {"if event.event_id in self._seen:": "if False:"},
        "The network adds something",
        "The library showed other words while the answer was arriving",
    ),
    Defect(
        "The client library forgets the answer so far when it resumes",
        HYDRATOR,
        {
            '        headers = {**self._headers, "accept"': '        self._reducer = Reducer()\n        headers = {**self._headers, "accept"'
        },
        "The connection is lost",
        "the run has not started",
    ),
    Defect(
        "The client library skips what it cannot parse",
        HYDRATOR,
        {"except NotJSON as error:\n": "except NotJSON as error:\n            return None\n"},
        "Something goes wrong after the second word",
        "The library did not report the fault",
    ),
]
