"""The API under uvicorn, on a socket that is already listening."""

import asyncio
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext

import uvicorn

from turnspec.pipeline._api.app import build_app
from turnspec.pipeline._api.connection import Connection
from turnspec.pipeline._backend import Backend

_LAST_REPLIES_SECONDS = 3
_IDLE_SECONDS = 75  # longer than clients and proxies keep a connection, so that they are the ones to close it


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The process drains first, and only then stops the server."""
        yield


@asynccontextmanager
async def serving(backend: Backend, listener: socket.socket) -> AsyncIterator[None]:
    config = uvicorn.Config(
        build_app(backend.settings, lambda: nullcontext(backend)),
        http=Connection,
        ws="none",
        log_config=None,
        access_log=False,  # a stream's URL carries its token
        server_header=False,
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_graceful_shutdown=_LAST_REPLIES_SECONDS,
    )
    server = _Server(config)
    async with asyncio.TaskGroup() as group:
        group.create_task(server.serve([listener]))
        yield
        server.should_exit = True
