"""One Redis connection for many callers. Commands that arrive during an exchange share the next one.

redis-py's client takes a connection, a task and three timers for each command, which costs several times
what Redis spends on it. So redis-py connects and logs in, and the socket is then read and written here.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import hiredis
from redis.asyncio.connection import AbstractConnection, DefaultParser
from redis.exceptions import ConnectionError as RedisConnectionError
from redis.exceptions import TimeoutError as RedisTimeoutError


class _Command(NamedTuple):
    packed: bytes
    reply: asyncio.Future[Any]


class _Socket(asyncio.Protocol):
    """Once dropped it says no more, so late replies are never taken for those of later commands."""

    def __init__(
        self, transport: asyncio.Transport, on_reply: Callable[[object], None], on_lost: Callable[[], None]
    ) -> None:
        self.transport, self._on_reply, self._on_lost = transport, on_reply, on_lost
        self._reader = hiredis.Reader(replyError=DefaultParser.parse_error)
        self._dropped = False
        transport.set_protocol(self)

    def drop(self) -> None:
        self._dropped = True
        self.transport.abort()

    def data_received(self, data: bytes) -> None:
        self._reader.feed(data)
        try:
            while not self._dropped and (reply := self._reader.gets()) is not False:
                self._on_reply(reply)
        except hiredis.ProtocolError:
            self.transport.abort()

    def connection_lost(self, _exc: Exception | None) -> None:
        if not self._dropped:
            self._on_lost()


class Link:
    """Commands must be safe to repeat: the connection may predate a restart of Redis."""

    def __init__(
        self, new_connection: Callable[[], AbstractConnection], *, at_once: int, timeout_seconds: float
    ) -> None:
        self._new_connection, self._at_once, self._timeout_seconds = new_connection, at_once, timeout_seconds
        self._connection = new_connection()
        self._loop = asyncio.get_running_loop()
        self._waiting: deque[_Command] = deque()
        self._sent: deque[_Command] = deque()  # the exchange in hand
        self._socket: _Socket | None = None
        self._connecting: asyncio.Task[None] | None = None
        self._watch: asyncio.TimerHandle | None = None
        self._deadline = 0.0
        self._stale = self._repeated = False

    def call(self, *words: bytes | str | int) -> asyncio.Future[Any]:
        """The reply, or a RedisError."""
        reply = self._loop.create_future()
        packed = hiredis.pack_command(words)  # type: ignore[arg-type]  # its stub says one word
        if not self._waiting:
            self._loop.call_soon(self._begin_exchange)
        self._waiting.append(_Command(packed, reply))
        return reply

    def reconnect(self) -> None:
        """The next exchange is on a new connection."""
        self._stale = True

    async def close(self) -> None:
        connecting = self._connecting
        self._fail(RedisConnectionError("The connection to Redis was closed."))
        if self._watch:
            self._watch.cancel()
        if connecting:
            await asyncio.wait([connecting])
        await self._connection.disconnect(nowait=True)

    def _begin_exchange(self) -> None:
        if self._sent or not self._waiting:
            return
        while self._waiting and len(self._sent) < self._at_once:
            self._sent.append(self._waiting.popleft())
        self._deadline, self._repeated = self._loop.time() + self._timeout_seconds, False
        self._watch = self._watch or self._loop.call_at(self._deadline, self._check_deadline)
        if self._socket and not self._stale and not self._socket.transport.is_closing():
            self._socket.transport.write(b"".join([command.packed for command in self._sent]))
        else:
            self._send_anew()

    def _send_anew(self) -> None:
        self._hang_up()
        self._stale, self._connecting = False, self._loop.create_task(self._connect_and_send())

    async def _connect_and_send(self) -> None:
        earlier, connection = self._connection, self._new_connection()
        self._connection = connection
        try:
            await earlier.disconnect(nowait=True)
            await connection.connect()
            writer = cast("asyncio.StreamWriter", connection._writer)  # noqa: SLF001 - it has no public name
            if writer.is_closing():
                raise RedisConnectionError("Connection closed by server.")  # noqa: TRY301
        except Exception as error:  # noqa: BLE001 - raised again in each caller
            if self._connecting is asyncio.current_task():
                self._connecting = None
                self._fail(error)
        else:
            if self._connecting is asyncio.current_task():
                transport = cast("asyncio.Transport", writer.transport)
                self._connecting, self._socket = None, _Socket(transport, self._take, self._lost)
                transport.write(b"".join([command.packed for command in self._sent]))

    def _take(self, reply: object) -> None:
        # An error that nothing asked for, or one such as NOAUTH, means that the connection is of no more use.
        if not self._sent or isinstance(reply, RedisConnectionError):
            self._lost(reply if isinstance(reply, RedisConnectionError) else None)
            return
        _settle(self._sent.popleft().reply, reply)
        self._begin_exchange()

    def _lost(self, error: RedisConnectionError | None = None) -> None:
        if not self._sent:
            self._hang_up()
        elif self._repeated:
            self._fail(error or RedisConnectionError("Connection closed by server."))
        else:
            self._repeated = True
            self._send_anew()

    def _check_deadline(self) -> None:
        self._watch = None
        if self._sent and self._loop.time() >= self._deadline:
            self._fail(RedisTimeoutError(f"No reply came within {self._timeout_seconds:g} s."))
        elif self._sent:
            self._watch = self._loop.call_at(self._deadline, self._check_deadline)

    def _fail(self, failure: Exception) -> None:
        self._hang_up()
        for commands in (self._sent, self._waiting):
            while commands:
                _settle(commands.popleft().reply, failure)

    def _hang_up(self) -> None:
        if self._connecting:
            self._connecting.cancel()
        if self._socket:
            self._socket.drop()
        self._connecting = self._socket = None


def _settle(reply: asyncio.Future[Any], result: object) -> None:
    if reply.cancelled():
        return
    if isinstance(result, Exception):
        reply.set_exception(result)
    else:
        reply.set_result(result)
