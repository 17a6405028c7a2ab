"""Whose a request is. The application in front names the user, and a thread belongs to the user who began it.

To everyone else the thread and its runs do not exist, so a refusal is the 404 that an unknown id gets.
"""

import hmac

from fastapi import Request
from redis.exceptions import RedisError

from turnspec.pipeline._api.access import stream_token
from turnspec.pipeline._api.replies import ApiError
from turnspec.pipeline._api.runs import unknown_run
from turnspec.pipeline._backend import Backend
from turnspec.pipeline._stores.base import NAMELESS
from turnspec.pipeline.settings import Settings, reveal

_HEADER = "X-Turnspec-User"
_LONGEST_NAME = 256


def user_of(request: Request) -> str:
    names = [name.strip(" \t") for name in request.headers.getlist(_HEADER)]
    # An empty name is a slip in the application, and would otherwise share the nameless user's threads.
    if len(names) > 1 or not all(0 < len(name) <= _LONGEST_NAME for name in names):
        message = f"{_HEADER} must be sent once, with a name of 1 to {_LONGEST_NAME} bytes."
        raise ApiError(400, "invalid_request", message)
    return names[0] if names else NAMELESS


def has_only_a_token(request: Request, settings: Settings, run_id: str) -> bool:
    """A browser's EventSource can send no header, so the run's own token stands for its user."""
    key, token = reveal(settings.api_key), request.query_params.get("token", "")
    if not key or _HEADER in request.headers:
        return False
    return hmac.compare_digest(token.encode(), stream_token(key, run_id).encode())


def unknown_thread(thread_id: str) -> ApiError:
    return ApiError(404, "unknown_thread", f"There is no thread {thread_id}.")


async def require_own_run(backend: Backend, run_id: str, user: str) -> str:
    """Gives the run's state, which is `stored` for one that the store alone could tell of."""
    try:
        logged = await backend.log.run(run_id)
    except RedisError:
        if (stored := await backend.store.run(run_id)) and stored.user == user:
            return "stored"
        raise
    known = logged.record if logged else await backend.store.run(run_id)
    if known is None or known.user != user:
        raise unknown_run(run_id)
    return logged.state if logged else "stored"


async def refuse_anothers_thread(backend: Backend, thread_id: str, user: str) -> None:
    # The log is read first: a run that leaves it meanwhile is in the store by then.
    found = await backend.log.user_of_thread(thread_id)
    if found is None and (stored := await backend.store.thread(thread_id)):
        found = stored.user
    if found not in {None, user}:
        raise unknown_thread(thread_id)
