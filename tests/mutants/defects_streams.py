"""Defects for the chapters Reconnecting, Stopping and Hydration."""

from tests.mutants.changes import at, in_lua
from tests.mutants.defect import Defect

_FIRST_READ = at("streams.open_stream", "log.read()")
_READ_AHEAD = """
def follow():
    IT

async def read_ahead(queue):
    async for chunk in follow():
        queue.put_nowait(chunk)
    queue.put_nowait(None)

async def queued(queue):
    KEPT[queue] = asyncio.create_task(read_ahead(queue))
    while chunk := await queue.get():
        yield chunk

return queued(asyncio.Queue())
"""
_CANCEL_ON_LEAVING = """
async def cancelling():
    try:
        async for chunk in A:
            yield chunk
    finally:
        await take_over_and_end(_backend(request).log, run_id, cancel=True)
"""

DEFECTS = [
    Defect(
        "Text is held back until the answer is finished",
        [
            at("writer.RunWriter.write_delta", "wake()").dropped(),
            at("writer.RunWriter.take", "close_delta()").dropped(),
        ],
        "The first words are shown before the last are written",
        "while the model paused",
    ),
    Defect(
        "A resume starts over from the first event",
        [at("streams.open_stream").before('cursor = ""')],
        "The reader loses signal halfway through a story",
        "reached the reader twice",
    ),
    Defect(
        "A resume repeats the last event",
        [_FIRST_READ.before("after = max(0, after - 1)")],
        "The reader loses signal halfway through an answer",
        "reached the reader twice",
    ),
    Defect(
        "A resume skips one event",
        [_FIRST_READ.before("after += after == 4")],
        "Any event will do as the place to pick up from",
        "does not give exactly the rest",
    ),
    Defect(
        "The log is trimmed to its last thousand events",
        [in_lua("op.read", "local page", "if after == '0' then after = math.max(0, length - 1000) end; IT")],
        "Others join a very long turn near its end",
        "the run has not started",
    ),
    Defect(
        "The stream stays open after the ending",
        [at("feeds.Feeds.follow", "_.ending").condition.becomes("False")],
        "The answer is finished while the reader is away",
        "to the end of the stream after the turn's ending",
    ),
    Defect(
        "A turn cannot be streamed once its log has expired",
        [at("streams.open_stream", "store.run()").each.becomes("asyncio.sleep(0)")],
        "Someone opens an old turn",
        "The backend refused to stream the turn",
    ),
    Defect(
        "A cursor that makes no sense is taken for the start",
        [at("streams.open_stream").before('cursor = cursor if _CURSOR.fullmatch(cursor) else ""')],
        "Resuming from a place that the turn never had",
        "with status 200, not 400",
    ),
    Defect(
        "Each reader has a queue with no bound",
        [at("streams.open_stream", "feeds.follow()").statement.becomes(_READ_AHEAD)],
        "Thirty readers stop reading during a 16 MB turn",
        "The server's memory has grown by",
    ),
    Defect(
        "Events are named, so a browser's onmessage never fires",
        [at("entries.frame", "return A").becomes('return b"event: update\\n" + A')],
        "The browser's own EventSource resumes, and then stops",
        "The browser shows another answer",
    ),
    Defect(
        "A closed connection stops the turn",
        [
            at("routes.stream", "EventStream(A)").before(_CANCEL_ON_LEAVING),
            at("routes.stream", "EventStream()").argument(0).becomes("cancelling()"),
        ],
        "The reader closes the tab halfway through an answer",
        "The stored answer is not what the model said",
    ),
    Defect(
        "Stop ends the stream, and the model goes on",
        [at("worker.Worker.abandon", "task.cancel()").dropped()],
        "The reader stops an answer halfway",
        "The backend left its call to the model open",
    ),
    Defect(
        "Stop does nothing to a turn that is still waiting",
        [in_lua("op.seize", "'queued'", "'running'")],
        "The turn is still waiting behind another",
        "The reader never got an ending",
    ),
    Defect(
        "Stop writes a second ending",
        [in_lua("op.seize", "~= 'queued'", "== false")],
        "The reader presses stop twice",
        "ending",
    ),
    Defect(
        "The client library applies a repeated event",
        [at("reducer.Reducer.apply", "_ in seen").becomes("False")],
        "The network adds something",
        "The library showed other words while the answer was arriving",
    ),
    Defect(
        "The client library forgets the answer so far when it resumes",
        [at("hydrator.StreamHydrator.read").before("self._reducer = Reducer()")],
        "The connection is lost",
        "the run has not started",
    ),
    Defect(
        "The client library skips what it cannot parse",
        [at("hydrator.StreamHydrator.apply", "NotJSON").handler.before("return None")],
        "Something goes wrong after the second word",
        "The library did not report the fault",
    ),
]
