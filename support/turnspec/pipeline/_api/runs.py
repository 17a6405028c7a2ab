"""Reading runs: from the log until the store has them, and from the store after."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from pydantic import TypeAdapter
from redis.exceptions import RedisError

from turnspec.pipeline._api.replies import ApiError
from turnspec.pipeline._backend import Backend
from turnspec.pipeline._log.entries import RunRecord
from turnspec.pipeline._log.log import LoggedRun
from turnspec.pipeline._replayed import ReplayedRun, replay
from turnspec.pipeline._stores.base import RunPage, Store, StoredRun
from turnspec.protocol import OutputItem, Response
from turnspec.protocol.api import View

_FULL_PAGE_BYTES = 64 * 1024 * 1024


class Runs(NamedTuple):
    runs: list[Response]  # newest first
    next_position: int | None


def unknown_run(run_id: str) -> ApiError:
    return ApiError(404, "unknown_run", f"There is no run {run_id}.")


async def locate_run(backend: Backend, run_id: str) -> LoggedRun | None:
    return await backend.log.run(run_id) or await locate_in_store(backend, run_id)


async def locate_in_store(backend: Backend, run_id: str) -> LoggedRun | None:
    """The run as its log told of it once it was stored."""
    if (stored := await backend.store.run(run_id)) is None:
        return None
    record = RunRecord(
        **stored.summary.model_dump(include={"thread_id", "turn_id", "provider_id"}),
        run_id=run_id,
        model=stored.summary.model_id,
        fingerprint=stored.fingerprint,
        traceparent=stored.traceparent,
        user=stored.user,
        replaces_from=stored.replaces_from,
    )
    return LoggedRun(record, stored.position, "stored")


async def find_run(backend: Backend, run_id: str, view: View) -> Response:
    if replayed := await _unless_stored(backend, run_id, view):
        # An ended status promises that the store holds the run.
        status = "queued" if replayed.run.state == "queued" else "in_progress"
        return replayed.response().model_copy(update={"status": status, "finish_reason": None, "error": None})
    return await stored_run(backend, run_id, view)


async def stored_run(backend: Backend, run_id: str, view: View) -> Response:
    if stored := await backend.store.run(run_id):
        return await in_view(backend.store, stored, view)
    raise unknown_run(run_id)


async def find_item(backend: Backend, run_id: str, item_id: str) -> OutputItem | bytes:
    if replayed := await _unless_stored(backend, run_id, "full"):
        growing = {item.id for item in replayed.reducer.open_items()}
        items = [item for item in replayed.response().output_items if item.id not in growing]
    elif body := await backend.store.body(run_id, item_id):
        return body
    elif stored := await backend.store.run(run_id):
        items = stored.summary.output_items
    else:
        raise unknown_run(run_id)
    if item := next((item for item in items if item.id == item_id), None):
        return item
    raise ApiError(404, "unknown_item", f"Run {run_id} has no finished item {item_id}.")


async def latest_runs(backend: Backend, thread_id: str, before: int | None, limit: int, view: View) -> Runs:
    # The log is read first: a run that leaves it meanwhile is in the store by then.
    unstored, replaced = await backend.log.unstored_page(thread_id, before=before, limit=limit + 1)
    page = await backend.store.runs(thread_id, before=before, limit=limit, replaced=replaced)
    return await merged_runs(backend, page, unstored, limit, view)


async def merged_runs(
    backend: Backend, page: RunPage, unstored: Sequence[tuple[str, int]], limit: int, view: View
) -> Runs:
    floor = page.runs[-1].position if page.more else 0
    found: dict[int, str | StoredRun] = {
        position: run_id for run_id, position in unstored if position > floor
    }
    found |= {run.position: run for run in page.runs}
    runs: list[Response] = []
    size = last = 0
    for position, source in sorted(found.items(), reverse=True):
        if len(runs) == limit or size > _FULL_PAGE_BYTES:
            return Runs(runs, last)
        run = await (
            find_run(backend, source, view)
            if isinstance(source, str)
            else in_view(backend.store, source, view)
        )
        runs.append(run)
        size += sum(
            len(getattr(item, "output", None) or getattr(item, "data", None) or "")
            for item in run.output_items
        )
        last = position
    return Runs(runs, last if page.more else None)


async def in_view(store: Store, stored: StoredRun, view: View) -> Response:
    summary = stored.summary
    if view == "summary" or not any(getattr(item, "truncated", None) for item in summary.output_items):
        return summary
    bodies = await store.bodies(summary.id)
    items = [
        _items().validate_json(bodies[item.id]) if item.id in bodies else item
        for item in summary.output_items
    ]
    return summary.model_copy(update={"output_items": items})


async def _unless_stored(backend: Backend, run_id: str, view: View) -> ReplayedRun | None:
    """The run as its log has it, or None if the store is the place to look."""
    try:
        logged = await backend.log.run(run_id)
        replayed = await replay(backend.log, run_id, view) if logged and logged.state != "stored" else None
    except RedisError:
        if await backend.store.run(run_id):
            return None
        raise
    return replayed if replayed and replayed.run.state != "stored" else None


@cache
def _items() -> TypeAdapter[OutputItem]:
    return TypeAdapter(OutputItem)
