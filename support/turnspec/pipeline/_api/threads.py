"""Reading and deleting threads. A thread exists from its first 202, before the store knows of it."""

from turnspec.pipeline._api.replies import ApiError
from turnspec.pipeline._api.runs import latest_runs
from turnspec.pipeline._backend import Backend
from turnspec.pipeline._endings import take_over_and_end
from turnspec.pipeline._stores.base import StoredThread, thread_of
from turnspec.protocol import Reducer, Thread, ThreadList, ThreadPage, parse_event
from turnspec.protocol._api import View


async def read_thread(
    backend: Backend, thread_id: str, before: int | None, limit: int, view: View
) -> ThreadPage:
    thread = await _unstored_thread(backend, thread_id)
    runs, next_position = await latest_runs(backend, thread_id, before, limit, view)
    if stored := await backend.store.thread(thread_id):
        thread = stored.thread
    if thread is None:
        raise ApiError(404, "unknown_thread", f"There is no thread {thread_id}.")
    return ThreadPage(thread=thread, runs=runs[::-1], next_cursor=_cursor(next_position))


async def list_threads(backend: Backend, before: int | None, limit: int) -> ThreadList:
    found = await _unstored_threads(backend, before, limit + 1)
    found |= {it.thread.id: it for it in await backend.store.threads(before=before, limit=limit + 1)}
    newest = sorted(found.values(), key=lambda it: it.position, reverse=True)
    last = newest[limit - 1].position if len(newest) > limit else None
    return ThreadList(threads=[it.thread for it in newest[:limit]], next_cursor=_cursor(last))


async def delete_thread(backend: Backend, thread_id: str) -> None:
    through = await backend.log.position()
    unended = await backend.log.unended_runs(thread_id)
    # The store goes first. It then drops any of these runs that a worker is about to save.
    await backend.store.delete_thread(thread_id, through=through)
    for run_id in reversed(unended):  # last first, so that ending one does not start the next
        await take_over_and_end(backend.log, run_id, cancel=True)
    await backend.log.delete_thread(thread_id, through=through)


async def _unstored_threads(backend: Backend, before: int | None, limit: int) -> dict[str, StoredThread]:
    found: dict[str, StoredThread] = {}
    while len(found) < limit and (live := await backend.log.unstored_threads(before=before, limit=limit)):
        known = await backend.store.known_threads([thread_id for thread_id, _ in live])
        for thread_id, position in live:
            if thread_id not in known and (thread := await _unstored_thread(backend, thread_id)):
                found[thread_id] = StoredThread(thread, position)
        before = live[-1][1]
    return found


async def _unstored_thread(backend: Backend, thread_id: str) -> Thread | None:
    run_id = await backend.log.first_unstored_run(thread_id)
    reducer = Reducer()
    if run_id and (first := await backend.log.first_event(run_id)) and (start := parse_event(first)):
        reducer.apply(start)
    response = reducer.snapshot()
    return thread_of(response) if response else None


def _cursor(position: int | None) -> str | None:
    return None if position is None else str(position)
