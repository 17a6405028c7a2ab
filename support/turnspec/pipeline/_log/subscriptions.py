"""One Redis connection for all of a process's subscriptions."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable
from typing import Any

from redis.asyncio.connection import AbstractConnection
from redis.exceptions import ConnectionError as RedisConnectionError
from redis.exceptions import RedisError, ResponseError

_RECONNECT_SECONDS, _ASK_AGAIN_SECONDS = 0.1, 0.25
logger = logging.getLogger("turnspec")
# Given a message, or an empty one whenever others may have been missed, as when its subscription begins.
Listener = Callable[[bytes], None]


class Subscriptions:
    def __init__(self, new_connection: Callable[[], AbstractConnection], moved: asyncio.Event) -> None:
        """`moved` is set when the address may have come to mean another server."""
        self._new_connection, self._moved = new_connection, moved
        self._listeners: dict[bytes, Listener] = {}
        self._outbox: asyncio.Queue[tuple[str, bytes]] = asyncio.Queue()
        self._unanswered: deque[bytes] = deque()
        self._warned = False

    def add(self, channel: bytes, listener: Listener) -> None:
        self._listeners[channel] = listener
        self._subscribe(channel)

    def remove(self, channel: bytes) -> None:
        del self._listeners[channel]
        self._outbox.put_nowait(("UNSUBSCRIBE", channel))

    async def run(self) -> None:
        while True:
            connection = self._new_connection()
            self._moved.clear()
            self._outbox, self._unanswered = asyncio.Queue(), deque()
            for channel in self._listeners:
                self._subscribe(channel)
            try:
                await connection.connect()
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(self._send(connection))
                    tasks.create_task(self._receive(connection))
                    await self._moved.wait()
                    raise RedisConnectionError("it may have moved")
            except* (RedisError, OSError) as failures:
                self._warn(failures.exceptions[0])
                await asyncio.sleep(_RECONNECT_SECONDS)
            finally:
                await connection.disconnect(nowait=True)

    def _subscribe(self, channel: bytes) -> None:
        if channel in self._listeners:
            self._outbox.put_nowait(("SUBSCRIBE", channel))

    async def _send(self, connection: AbstractConnection) -> None:
        while True:
            command, channel = await self._outbox.get()
            self._unanswered.append(channel)
            await connection.send_command(command, channel, check_health=False)

    async def _receive(self, connection: AbstractConnection) -> None:
        while True:
            try:
                reply: Any = await connection.read_response()
            except ResponseError as refusal:
                if not self._unanswered:
                    raise
                # A full Redis refuses new subscriptions. The rest stand, and this listener looks for itself.
                self._warn(refusal)
                reply = b"refused", self._unanswered[0], b""
                asyncio.get_running_loop().call_later(_ASK_AGAIN_SECONDS, self._subscribe, reply[1])
            kind, channel, message = reply
            if kind != b"message":
                self._unanswered.popleft()
                self._warned, message = self._warned and kind != b"subscribe", b""
            if kind != b"unsubscribe" and (listener := self._listeners.get(channel)):
                listener(message)

    def _warn(self, error: BaseException) -> None:
        if not self._warned:
            logger.warning("Subscribing to Redis again: %s", error)
        self._warned = True
