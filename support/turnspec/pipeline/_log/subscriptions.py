"""One Redis connection for all of a process's subscriptions."""

import asyncio
from collections.abc import Callable
from typing import Any

from redis.asyncio.connection import AbstractConnection
from redis.exceptions import RedisError

_RECONNECT_SECONDS = 0.1
# Given a message, or an empty one whenever its subscription begins, since others may have been missed.
Listener = Callable[[bytes], None]


class Subscriptions:
    def __init__(self, new_connection: Callable[[], AbstractConnection]) -> None:
        self._new_connection = new_connection
        self._listeners: dict[bytes, Listener] = {}
        self._outbox: asyncio.Queue[tuple[str, bytes]] = asyncio.Queue()

    def add(self, channel: bytes, listener: Listener) -> None:
        self._listeners[channel] = listener
        self._outbox.put_nowait(("SUBSCRIBE", channel))

    def remove(self, channel: bytes) -> None:
        del self._listeners[channel]
        self._outbox.put_nowait(("UNSUBSCRIBE", channel))

    async def run(self) -> None:
        while True:
            connection = self._new_connection()
            self._outbox = asyncio.Queue()
            for channel in self._listeners:
                self._outbox.put_nowait(("SUBSCRIBE", channel))
            try:
                await connection.connect()
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(self._send(connection))
                    tasks.create_task(self._receive(connection))
            except* (RedisError, OSError):
                await asyncio.sleep(_RECONNECT_SECONDS)
            finally:
                await connection.disconnect(nowait=True)

    async def _send(self, connection: AbstractConnection) -> None:
        while True:
            await connection.send_command(*await self._outbox.get(), check_health=False)

    async def _receive(self, connection: AbstractConnection) -> None:
        connection.socket_timeout = None
        while True:
            reply: Any = await connection.read_response()
            kind, channel, message = reply
            if kind != b"unsubscribe" and (listener := self._listeners.get(channel)):
                listener(message if kind == b"message" else b"")
