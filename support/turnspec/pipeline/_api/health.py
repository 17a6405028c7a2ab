"""Whether a turn submitted now would be answered and stored."""

import asyncio

from redis.exceptions import RedisError

from turnspec.pipeline._backend import Backend
from turnspec.pipeline._log.trouble import for_callers
from turnspec.pipeline._stores.base import StoreError

_PATIENCE_SECONDS = 5


async def problems(backend: Backend) -> list[str]:
    found = await asyncio.gather(_log_problem(backend), _store_problem(backend))
    return [problem for problem in (*found, "This server is shutting down" * backend.draining) if problem]


async def _log_problem(backend: Backend) -> str | None:
    try:
        workers, store_refusal = await asyncio.wait_for(backend.log.health(), _PATIENCE_SECONDS)
    except RedisError as error:
        return for_callers(error)
    except TimeoutError:
        return "Redis is down: no answer"
    if workers and store_refusal:
        return f"The store is not taking runs: {store_refusal}"
    return None if workers else "No worker is running"


async def _store_problem(backend: Backend) -> str | None:
    try:
        await asyncio.wait_for(backend.store.check(), _PATIENCE_SECONDS)
    except (StoreError, TimeoutError) as error:
        return f"The store is down: {str(error) or 'no answer'}"
    return None
