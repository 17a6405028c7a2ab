"""One Redis connection for many callers. Commands that arrive during an exchange share the next one.

redis-py's client takes a connection, a task and three timers for each command, which costs several times
what Redis spends on it.
"""

import asyncio
from collections import deque
from typing import Any, NamedTuple

from hiredis import pack_command
from redis.asyncio.connection import AbstractConnection
from redis.exceptions import ConnectionError as RedisConnectionError
from redis.exceptions import ResponseError
from redis.exceptions import TimeoutError as RedisTimeoutError


class _Command(NamedTuple):
    packed: bytes
    reply: asyncio.Future[Any]


class Link:
    """Commands must be safe to repeat: the connection may predate a restart of Redis."""

    def __init__(self, connection: AbstractConnection, *, at_once: int, timeout_seconds: float) -> None:
        self._connection, self._at_once, self._timeout_seconds = connection, at_once, timeout_seconds
        self._waiting: deque[_Command] = deque()
        self._sent: deque[_Command] = deque()
        self._working: asyncio.Task[None] | None = None
        self._stale = False

    def call(self, *words: bytes | str | int) -> asyncio.Future[Any]:
        """The reply, or a RedisError."""
        reply = asyncio.get_running_loop().create_future()
        packed = pack_command(words)  # type: ignore[arg-type]  # its stub says one word
        self._waiting.append(_Command(packed, reply))
        self._working = self._working or asyncio.create_task(self._work())
        return reply

    def reconnect(self) -> None:
        """The next exchange is on a new connection."""
        self._stale = True

    async def close(self) -> None:
        if self._working:
            self._working.cancel()
            await asyncio.wait([self._working])
        await self._connection.disconnect(nowait=True)

    async def _work(self) -> None:
        failure: Exception = RedisConnectionError("The connection to Redis was closed.")
        try:
            while self._waiting:
                while self._waiting and len(self._sent) < self._at_once:
                    self._sent.append(self._waiting.popleft())
                async with asyncio.timeout(self._timeout_seconds):
                    try:
                        await self._exchange()
                    except RedisConnectionError:
                        await self._exchange()
        except TimeoutError:
            failure = RedisTimeoutError(f"No reply came within {self._timeout_seconds:g} s.")
        except Exception as error:  # noqa: BLE001 - raised again in each caller
            failure = error
        finally:
            self._working = None
            for commands in (self._sent, self._waiting):
                while commands:
                    _settle(commands.popleft().reply, failure)

    async def _exchange(self) -> None:
        try:
            if self._stale:
                self._stale = False
                await self._connection.disconnect(nowait=True)
            packed = b"".join([command.packed for command in self._sent])
            await self._connection.send_packed_command(packed, check_health=False)
            while self._sent:
                try:
                    result = await self._connection.read_response()
                except ResponseError as error:
                    result = error
                _settle(self._sent.popleft().reply, result)
        except BaseException:
            # Replies that are still on their way must not be taken for those of later commands.
            await self._connection.disconnect(nowait=True)
            raise


def _settle(reply: asyncio.Future[Any], result: object) -> None:
    if reply.cancelled():
        return
    if isinstance(result, Exception):
        reply.set_exception(result)
    else:
        reply.set_result(result)
