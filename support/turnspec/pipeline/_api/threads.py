"""Reading and deleting threads. A thread exists from its first 202, before the store knows of it.

While Redis is down, what the store holds can still be read.
"""

from redis.exceptions import RedisError

from turnspec.pipeline._api.runs import latest_runs, merged_runs
from turnspec.pipeline._api.users import refuse_anothers_thread, unknown_thread
from turnspec.pipeline._backend import Backend
from turnspec.pipeline._endings import take_over_and_end
from turnspec.pipeline._stores.base import Span, StoredThread, thread_of
from turnspec.protocol import Reducer, Thread, ThreadList, ThreadPage, parse_event
from turnspec.protocol.api import View


async def read_thread(
    backend: Backend, thread_id: str, user: str, before: int | None, limit: int, view: View
) -> ThreadPage:
    try:
        return await _read_thread(backend, thread_id, user, before, limit, view)
    except RedisError:
        page = await backend.store.runs(thread_id, before=before, limit=limit)
        runs, next_position = await merged_runs(backend, page, (), limit, view)
        if (stored := await backend.store.thread(thread_id)) is None or stored.user != user:
            raise
        return ThreadPage(thread=stored.thread, runs=runs[::-1], next_cursor=_cursor(next_position))


async def _read_thread(
    backend: Backend, thread_id: str, user: str, before: int | None, limit: int, view: View
) -> ThreadPage:
    (replaced,) = await backend.log.replaced(thread_id)
    thread = await _unstored_thread(backend, thread_id)
    runs, next_position = await latest_runs(backend, thread_id, before, limit, view)
    if stored := await backend.store.thread(thread_id):
        thread = await _retitled(backend, stored.thread, replaced)
    if thread is None:
        raise unknown_thread(thread_id)
    # Asked last, since another user may have begun the thread while it was being read.
    await refuse_anothers_thread(backend, thread_id, user)
    return ThreadPage(thread=thread, runs=runs[::-1], next_cursor=_cursor(next_position))


async def list_threads(backend: Backend, user: str, before: int | None, limit: int) -> ThreadList:
    try:
        found, log_is_up = await _unstored_threads(backend, user, before, limit + 1), True
    except RedisError:
        found, log_is_up = {}, False
    found |= {
        it.thread.id: it for it in await backend.store.threads(before=before, limit=limit + 1, user=user)
    }
    newest = sorted(found.values(), key=lambda it: it.position, reverse=True)
    last = newest[limit - 1].position if len(newest) > limit else None
    page = [it.thread for it in newest[:limit]]
    if log_is_up:
        replaced = await backend.log.replaced(*(thread.id for thread in page))
        page = [await _retitled(backend, *each) for each in zip(page, replaced, strict=True)]
    return ThreadList(threads=page, next_cursor=_cursor(last))


async def delete_thread(backend: Backend, thread_id: str, user: str) -> None:
    through = await backend.log.position()
    unended = await backend.log.unended_runs(thread_id)
    # Asked after those, so that they leave out a thread that another user begins meanwhile.
    await refuse_anothers_thread(backend, thread_id, user)
    # The store goes first. It then drops any of these runs that a worker is about to save.
    await backend.store.delete_thread(thread_id, through=through)
    for run_id in reversed(unended):  # last first, so that ending one does not start the next
        await take_over_and_end(backend.log, run_id, cancel=True)
    await backend.log.delete_thread(thread_id, through=through)
    if backend.settings.redis_url is None:  # an operator's own Redis is theirs to rewrite
        await backend.log.append_only_file.rewrite()


async def _retitled(backend: Backend, thread: Thread, replaced: list[Span]) -> Thread:
    """The store learns that the first question was edited only when the edit's run is saved."""
    if not replaced:
        return thread
    before = min(span.start for span in replaced)
    if (await backend.store.runs(thread.id, before=before, limit=1)).runs:
        return thread
    if edited := await _unstored_thread(backend, thread.id):
        return thread.model_copy(update={"title": edited.title})
    return stored.thread if (stored := await backend.store.thread(thread.id)) else thread


async def _unstored_threads(
    backend: Backend, user: str, before: int | None, limit: int
) -> dict[str, StoredThread]:
    found: dict[str, StoredThread] = {}
    while len(found) < limit and (
        live := await backend.log.unstored_threads(user, before=before, limit=limit)
    ):
        known = await backend.store.known_threads([thread_id for thread_id, _ in live])
        for thread_id, position in live:
            if thread_id not in known and (thread := await _unstored_thread(backend, thread_id)):
                found[thread_id] = StoredThread(thread, position, user)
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
