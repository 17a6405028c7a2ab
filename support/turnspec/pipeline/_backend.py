"""One process's share of the pipeline, put together and taken apart in order."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from typing import Literal

from redis.exceptions import RedisError

from turnspec.common.errors import UsageError
from turnspec.common.loading import load_object
from turnspec.pipeline._log.feeds import Feeds
from turnspec.pipeline._log.log import Log
from turnspec.pipeline._log.subscriptions import Subscriptions
from turnspec.pipeline._stores.base import Store, StoreError
from turnspec.pipeline._stores.sqlite import SQLiteStore
from turnspec.pipeline._worker.tools import Toolbox, Tools
from turnspec.pipeline._worker.worker import Worker
from turnspec.pipeline.settings import Settings, reveal
from turnspec.processes.redis_server import SharedRedis, shared_redis
from turnspec.providers import DefaultModelFactory, ModelFactory

Role = Literal["all", "api", "worker"]
logger = logging.getLogger("turnspec")


@dataclass(slots=True)
class Backend:
    settings: Settings
    log: Log
    store: Store
    feeds: Feeds
    worker: Worker | None
    draining: bool = False
    hurry: asyncio.Event = field(default_factory=asyncio.Event)

    async def drain(self) -> None:
        if not self.draining:
            self.draining = True
            if self.worker:
                await self.worker.drain(self.hurry)
            self.feeds.close()


@asynccontextmanager
async def open_backend(
    settings: Settings, role: Role, model_factory: ModelFactory | None, tools: Tools | None
) -> AsyncIterator[Backend]:
    async with AsyncExitStack() as stack:
        store = _store(settings)
        stack.push_async_callback(store.close)
        loops: list[Callable[[], Coroutine[None, None, None]]] = []
        if (url := reveal(settings.redis_url)) is None:
            url = (own := _own_redis(settings, stack)).url
            loops.append(own.keep_running)
        log = Log(url, settings)
        stack.push_async_callback(log.close)
        await _check(log, store)
        subscriptions = Subscriptions(log.new_connection, log.moved)
        backend = Backend(settings, log, store, Feeds(log, subscriptions, settings.keep_alive_seconds), None)
        loops += [subscriptions.run, backend.feeds.run]
        if role != "api":
            if tools is None:
                tools = load_object(settings.tools, setting="TURNSPEC_TOOLS") if settings.tools else ()
            models = model_factory or _model_factory(settings, stack)
            backend.worker = Worker(log, backend.feeds, store, models, Toolbox(tools, settings), settings)
            subscriptions.add(log.signals, backend.worker.hear)
            loops.append(backend.worker.run)
        # A loop that dies takes the process with it: better restarted than half alive.
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(loop()) for loop in loops]
            if backend.worker:
                await backend.worker.listening.wait()
            yield backend
            await backend.drain()
            for task in tasks:
                task.cancel()


def _store(settings: Settings) -> Store:
    if settings.convex_url is None:
        return SQLiteStore(settings.data_dir / "turnspec.sqlite3")
    from turnspec.pipeline._stores.convex import ConvexStore  # noqa: PLC0415 - slow to import

    return ConvexStore(settings.convex_url, reveal(settings.convex_deploy_key), namespace=settings.key_prefix)


def _own_redis(settings: Settings, stack: AsyncExitStack) -> SharedRedis:
    try:
        return stack.enter_context(shared_redis(settings.data_dir))
    except OSError as error:
        raise UsageError(
            f"Redis cannot be started in {settings.data_dir} (TURNSPEC_DATA_DIR): {error}"
        ) from error


async def _check(log: Log, store: Store) -> None:
    try:
        await log.check()
        await store.check()
    except RedisError as error:
        raise UsageError(f"Redis cannot be used (see REDIS_URL): {error}") from error
    except StoreError as error:
        raise UsageError(str(error)) from error


def _model_factory(settings: Settings, stack: AsyncExitStack) -> ModelFactory:
    if settings.model_factory:
        named = load_object(settings.model_factory, setting="TURNSPEC_MODEL_FACTORY")
        try:
            factory: ModelFactory = named() if isinstance(named, type) else named
        except TypeError as error:
            raise UsageError(f"TURNSPEC_MODEL_FACTORY names a class that cannot be made: {error}") from error
        if not hasattr(factory, "create_adapter"):
            raise UsageError(
                f"TURNSPEC_MODEL_FACTORY names {settings.model_factory}, which has no create_adapter"
            )
        return factory
    has_address = settings.openai_base_url or settings.anthropic_base_url  # a local server needs no key
    if not (settings.openai_api_key or settings.anthropic_api_key or has_address or settings.agents):
        logger.warning(
            "No model can answer: set OPENAI_API_KEY or ANTHROPIC_API_KEY, or try `turnspec serve --demo`"
        )
    default = DefaultModelFactory(
        openai_api_key=reveal(settings.openai_api_key),
        openai_base_url=settings.openai_base_url,
        anthropic_api_key=reveal(settings.anthropic_api_key),
        anthropic_base_url=settings.anthropic_base_url,
        silence_seconds=settings.silence_seconds,
        max_frame_bytes=settings.max_frame_bytes,
    )
    default.prepare()
    stack.push_async_callback(default.aclose)
    return default
