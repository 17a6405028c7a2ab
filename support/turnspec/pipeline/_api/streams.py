"""A run as server-sent events: from its log, or rebuilt from the store once the log is out of reach."""

import asyncio
import re
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from contextlib import aclosing

from redis.exceptions import RedisError

from turnspec.pipeline._api.replies import ApiError
from turnspec.pipeline._api.runs import in_view, unknown_run
from turnspec.pipeline._backend import Backend
from turnspec.pipeline._endings import ABORT_REASON
from turnspec.pipeline._log.entries import Envelope, frame
from turnspec.pipeline._stores.base import StoredRun, StoreError
from turnspec.protocol import (
    ItemDone,
    ItemStart,
    Response,
    ResponseDone,
    ResponseError,
    ResponseStart,
    TurnAborted,
)
from turnspec.protocol.api import View
from turnspec.protocol.events import Payload

# A log's events are 1, 2, 3. A rebuilt stream's are s1, s2, s3.
_CURSOR = re.compile(r"(s?)([1-9][0-9]{0,14})")
_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 0.1, 2
_WAITING = b": waiting for Redis or the store\n\n"
Chunks = AsyncGenerator[bytes, None]


async def despite_outages(backend: Backend, opening: Callable[[], Awaitable[Chunks | None]]) -> Chunks | None:
    """A 503 would close a browser's EventSource for good, so the stream begins, and waits."""
    try:
        return await opening()
    except (RedisError, StoreError):
        return _once_it_opens(backend, opening)


async def _once_it_opens(backend: Backend, opening: Callable[[], Awaitable[Chunks | None]]) -> Chunks:
    wait, chunks = _FIRST_WAIT_SECONDS, None
    while not backend.draining:
        yield _WAITING
        await asyncio.sleep(wait)
        try:
            chunks = await opening()
            break
        except ApiError:
            break  # the reader reconnects, and is then given the refusal
        except (RedisError, StoreError):
            wait = min(2 * wait, _LONGEST_WAIT_SECONDS)
    if chunks is not None:
        async with aclosing(chunks):
            async for chunk in chunks:
                yield chunk


async def open_stream(backend: Backend, run_id: str, position: int, cursor: str, view: View) -> Chunks | None:
    """None if the cursor is the ending. `position` tells the run from a later one of the same id."""
    parsed = _CURSOR.fullmatch(cursor)
    rebuilt, after = (bool(parsed[1]), int(parsed[2])) if parsed else (False, 0)
    bad_cursor = ApiError(400, "bad_cursor", f"Run {run_id} never issued the cursor {cursor[:64]}.")
    try:
        page = await backend.log.read(run_id, after, view)
        stored = await backend.store.run(run_id) if page is None or rebuilt else None
    except RedisError:
        if (stored := await backend.store.run(run_id)) is None:
            raise
        page = None
    if {found.position for found in (page, stored) if found} != {position}:
        raise unknown_run(run_id)
    if stored is None:
        last = page.length if page and not rebuilt else 0
    else:
        last = 2 * len(stored.summary.output_items) + 2 if rebuilt else stored.event_count
    if (cursor and not parsed) or after > last:
        raise bad_cursor
    if stored is not None and after < last:
        return _rebuild(await in_view(backend.store, stored, view), stored, after if rebuilt else 0)
    if stored is not None or page is None or (page.ended and after == last):
        return None
    return backend.feeds.follow(run_id, after, view, page)


async def _rebuild(run: Response, stored: StoredRun, after: int) -> Chunks:
    envelope = Envelope(run.id, stored.traceparent)
    for number, payload in enumerate(_events(run), 1):
        if number > after:
            event_id, timestamp = b"s%d" % number, run.created_at if number == 1 else run.updated_at
            yield frame(event_id, envelope.event(event_id, timestamp, payload))


def _events(run: Response) -> Iterator[Payload]:
    shared = {"turn_id", "thread_id", "agent_id", "model_id", "provider_id", "created_at", "input"}
    yield ResponseStart(response_id=run.id, **run.model_dump(include=shared))
    for item in run.output_items:
        yield ItemStart(item_id=item.id, item_type=item.type, name=getattr(item, "name", None))
        yield ItemDone(item_id=item.id, final_item=item)
    if run.error:
        yield ResponseError(response_id=run.id, error=run.error, usage=run.usage)
    elif run.status == "aborted":
        yield TurnAborted(turn_id=run.turn_id, reason=ABORT_REASON, usage=run.usage)
    else:
        yield ResponseDone(response_id=run.id, usage=run.usage, finish_reason=run.finish_reason)
