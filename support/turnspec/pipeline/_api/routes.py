"""Every route. Each reads its parameters and hands over."""

from typing import Annotated

from fastapi import APIRouter, Header, Path, Query, Request
from fastapi import Response as Reply

from turnspec.pipeline._api import threads
from turnspec.pipeline._api.access import STREAM_PATH
from turnspec.pipeline._api.health import problems
from turnspec.pipeline._api.replies import ApiError, ErrorBody, EventStream, json_reply
from turnspec.pipeline._api.runs import find_item, find_run, stored_run
from turnspec.pipeline._api.streams import Chunks, despite_outages, open_stream
from turnspec.pipeline._api.submit import accept, read_submit
from turnspec.pipeline._api.users import require_own_run, require_streamable, user_of
from turnspec.pipeline._backend import Backend
from turnspec.pipeline._endings import take_over_and_end
from turnspec.protocol import OutputItem, Response, Submission, ThreadList, ThreadPage
from turnspec.protocol.api import ID_PATTERN, View

router = APIRouter(responses={"4XX": {"model": ErrorBody}, "5XX": {"model": ErrorBody}})
RunId = Annotated[str, Path(alias="runId", pattern=ID_PATTERN)]
ThreadId = Annotated[str, Path(alias="threadId", pattern=ID_PATTERN)]
Cursor = Annotated[str, Query(pattern=r"^[0-9]{0,16}$", description="`nextCursor` of the page before")]
Limit = Annotated[int, Query(ge=1, le=1000)]
_STORING_SECONDS = 0.25
_SUBMIT_BODY = {"application/json": {"schema": {"$ref": "#/components/schemas/SubmitRequest"}}}


def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


@router.post(
    "/api/v2/submit",
    status_code=202,
    response_model=Submission,
    openapi_extra={"requestBody": {"required": True, "content": _SUBMIT_BODY}},
)
async def submit(request: Request) -> Reply:
    """Start a turn. The same `runId` and body again is the same run."""
    backend = _backend(request)
    body = await read_submit(request, backend.settings.max_body_bytes)
    accepted = await accept(backend, body, user_of(request), request.headers.get("traceparent", ""))
    accepted.stream_url = request.scope["root_path"] + accepted.stream_url
    return await json_reply(request, accepted, 202)


@router.get(STREAM_PATH + "{runId}", response_class=EventStream)
async def stream(
    request: Request,
    run_id: RunId,
    last_event_id: Annotated[str, Header()] = "",
    after: Annotated[str, Query(alias="from")] = "",
    view: View = "full",
) -> Reply:
    """A run's events, from the start or after a cursor. 204 if the cursor is the ending."""
    backend = _backend(request)

    async def opening() -> Chunks | None:
        run = await require_streamable(backend, run_id, request)
        return await open_stream(backend, run_id, run.position, last_event_id or after, view)

    chunks = await despite_outages(backend, opening)
    return Reply(status_code=204) if chunks is None else EventStream(chunks, request)


@router.get("/api/v2/runs/{runId}", response_model=Response)
async def get_run(request: Request, run_id: RunId, view: View = "full") -> Reply:
    """The Response so far. It shows an ended status only once the store holds the run."""
    backend = _backend(request)
    run = await require_own_run(backend, run_id, user_of(request))
    # Readers ask as soon as they see the ending. Replaying the log for each would only delay the save.
    if run.state == "stored" or (
        run.state == "ended" and await backend.feeds.await_storing(run_id, run.position, _STORING_SECONDS)
    ):
        return await json_reply(request, await stored_run(backend, run_id, view))
    return await json_reply(request, await find_run(backend, run_id, view))


@router.get("/api/v2/runs/{runId}/items/{itemId}", response_model=OutputItem)
async def get_item(request: Request, run_id: RunId, item_id: Annotated[str, Path(alias="itemId")]) -> Reply:
    """One finished item, whole."""
    await require_own_run(_backend(request), run_id, user_of(request))
    return await json_reply(request, await find_item(_backend(request), run_id, item_id))


@router.post("/api/v2/runs/{runId}/cancel", status_code=202)
async def cancel(request: Request, run_id: RunId) -> dict[str, str]:
    """End a run as `aborted`. Harmless on one that has ended."""
    backend = _backend(request)
    await require_own_run(backend, run_id, user_of(request))
    await take_over_and_end(backend.log, run_id, cancel=True)
    return {"runId": run_id}


@router.get("/api/v2/threads", response_model=ThreadList)
async def list_threads(request: Request, cursor: Cursor = "", limit: Limit = 50) -> Reply:
    """The user's threads, newest first."""
    before = int(cursor) if cursor else None
    return await json_reply(
        request, await threads.list_threads(_backend(request), user_of(request), before, limit)
    )


@router.get("/api/v2/threads/{threadId}", response_model=ThreadPage)
async def get_thread(
    request: Request, thread_id: ThreadId, cursor: Cursor = "", limit: Limit = 50, view: View = "full"
) -> Reply:
    """A thread's latest runs, oldest first. `nextCursor` leads to the runs before them."""
    before = int(cursor) if cursor else None
    return await json_reply(
        request,
        await threads.read_thread(_backend(request), thread_id, user_of(request), before, limit, view),
    )


@router.delete("/api/v2/threads/{threadId}", status_code=204)
async def delete_thread(request: Request, thread_id: ThreadId) -> None:
    """Stop a thread's runs, and remove them from the log and the store for good."""
    await threads.delete_thread(_backend(request), thread_id, user_of(request))


@router.get("/health")
async def health(request: Request) -> dict[str, str]:
    """200, or 503 naming what is down."""
    if down := await problems(_backend(request)):
        raise ApiError(503, "unhealthy", "; ".join(down))
    return {"status": "ok"}
