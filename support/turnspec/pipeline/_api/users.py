"""Whose a request is. The application in front names the user, and a thread belongs to the user who began it.

To everyone else the thread and its runs do not exist, so a refusal is the 404 that an unknown id gets.
"""

from collections.abc import Callable

from fastapi import Request
from redis.exceptions import RedisError

from turnspec.pipeline._api.access import is_token, stream_token
from turnspec.pipeline._api.replies import ApiError
from turnspec.pipeline._api.runs import locate_in_store, locate_run, unknown_run
from turnspec.pipeline._backend import Backend
from turnspec.pipeline._log.entries import RunRecord
from turnspec.pipeline._log.log import LoggedRun
from turnspec.pipeline._stores.base import NAMELESS
from turnspec.pipeline.settings import reveal

_HEADER = "X-Turnspec-User"
_LONGEST_NAME = 256


def user_of(request: Request) -> str:
    names = [name.strip(" \t") for name in request.headers.getlist(_HEADER)]
    # An empty name is a slip in the application, and would otherwise share the nameless user's threads.
    if len(names) > 1 or not all(0 < len(name) <= _LONGEST_NAME for name in names):
        message = f"{_HEADER} must be sent once, with a name of 1 to {_LONGEST_NAME} bytes."
        raise ApiError(400, "invalid_request", message)
    return names[0] if names else NAMELESS


def unknown_thread(thread_id: str) -> ApiError:
    return ApiError(404, "unknown_thread", f"There is no thread {thread_id}.")


async def require_own_run(backend: Backend, run_id: str, user: str) -> LoggedRun:
    return await _require_run(backend, run_id, lambda run: run.user == user)


async def require_streamable(backend: Backend, run_id: str, request: Request) -> LoggedRun:
    """A browser's EventSource can send no header, so the run's own token stands for its user."""
    key, token = reveal(backend.settings.api_key), request.query_params.get("token", "")
    user = user_of(request)
    if not (key and is_token(token, key, run_id)):
        return await require_own_run(backend, run_id, user)
    return await _require_run(
        backend,
        run_id,
        lambda run: token == stream_token(key, run_id, run.fingerprint) and user in {NAMELESS, run.user},
    )


async def _require_run(backend: Backend, run_id: str, may_see: Callable[[RunRecord], bool]) -> LoggedRun:
    refusal: Exception = unknown_run(run_id)
    try:
        run = await locate_run(backend, run_id)
    except RedisError as outage:
        run, refusal = await locate_in_store(backend, run_id), outage
    if run is None or not may_see(run.record):
        raise refusal
    return run


async def refuse_anothers_thread(backend: Backend, thread_id: str, user: str) -> None:
    # The log is read first: a run that leaves it meanwhile is in the store by then.
    found = await backend.log.user_of_thread(thread_id)
    if found is None and (stored := await backend.store.thread(thread_id)):
        found = stored.user
    if found not in {None, user}:
        raise unknown_thread(thread_id)
