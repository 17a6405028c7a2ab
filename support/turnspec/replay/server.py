"""A small HTTP/1.1 server on its own thread.

Frameworks hide what a scripted provider must control: where each write ends, the moment the peer hangs up,
and a body that is never finished.
"""

import asyncio
import ipaddress
import socket
import threading
from collections.abc import Callable, Coroutine, Mapping
from http.client import responses
from typing import Any, NamedTuple, cast

import httptools
import uvloop

from turnspec.replay._wire import Json, encode

_MOST_HEAD_BYTES = 256 * 1024


class Request(NamedTuple):
    method: str
    target: str
    headers: dict[str, str]
    body: bytes


Handler = Callable[[Request, "Connection"], Coroutine[Any, Any, None]]
# Whether the body that follows these headers is worth reading.
Admission = Callable[[Mapping[str, str]], bool]


class Connection(asyncio.Protocol):
    """A handler is cancelled when its connection is lost."""

    def __init__(self, handler: Handler, admits: Admission, open_connections: set["Connection"]) -> None:
        self.dropped_by_us = False
        self.tasks: set[asyncio.Task[None]] = set()
        self._handler = handler
        self._admits = admits
        self._admitted = False
        self._head_bytes: int | None = 0  # None while a body is being read
        self._open_connections = open_connections
        self._parser = httptools.HttpRequestParser(self)
        self._writable = asyncio.Event()
        self._writable.set()
        self._target, self._body = b"", bytearray()
        self._headers: dict[str, str] = {}

    def start(self, status: int, headers: Mapping[str, str]) -> None:
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        head = (
            f"HTTP/1.1 {status} {responses.get(status, 'Error')}\r\n{lines}transfer-encoding: chunked\r\n\r\n"
        )
        self._write(head.encode("latin-1"))

    def write(self, data: bytes, *, last: bool = False) -> None:
        chunk = b"%x\r\n%b\r\n" % (len(data), data) if data else b""
        self._write(chunk + b"0\r\n\r\n" if last else chunk)
        if last and not self._keep_alive:
            self._transport.close()

    def send_json(self, status: int, body: Json, headers: Mapping[str, str] | None = None) -> None:
        self.start(status, {"content-type": "application/json", **(headers or {})})
        self.write(encode(body), last=True)

    async def drain(self) -> None:
        await self._writable.wait()

    def cut(self) -> None:
        """Close in the middle of the body, once what was written has gone out."""
        self._transport.close()

    def drop(self) -> None:
        self.dropped_by_us = True
        # An answer that is complete may still be on its way out.
        (self._transport.abort if self.tasks else self._transport.close)()
        for task in self.tasks:
            task.cancel()

    def _write(self, data: bytes) -> None:
        if not self._transport.is_closing():
            self._transport.write(data)

    # Called by asyncio.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast("asyncio.Transport", transport)
        self._open_connections.add(self)

    def connection_lost(self, _exc: Exception | None) -> None:
        self._open_connections.discard(self)
        for task in self.tasks:
            task.cancel()

    def data_received(self, data: bytes) -> None:
        try:
            self._feed(data)
        except httptools.HttpParserError:
            self._turn_away(400, "This server speaks plain HTTP/1.1.")
        if (self._head_bytes or 0) > _MOST_HEAD_BYTES:
            self._turn_away(431, f"The headers are larger than {_MOST_HEAD_BYTES:,} bytes.")

    def _feed(self, data: bytes) -> None:
        if self._head_bytes is not None:
            self._head_bytes += len(data)
        while True:
            try:
                self._parser.feed_data(data)
            except httptools.HttpParserUpgrade as upgrade:
                data = self._without_upgrade() + data[upgrade.args[0] :]
            else:
                return

    def _without_upgrade(self) -> bytes:
        """The parser skips the body after an offer to upgrade, so it is given the head again without one."""
        method = self._parser.get_method().replace(b"CONNECT", b"OPTIONS")  # CONNECT always upgrades
        lines = "".join(f"{name}: {value}\r\n" for name, value in self._headers.items() if name != "upgrade")
        head = b"%b %b HTTP/1.1\r\n%b\r\n" % (method, self._target, lines.encode("latin-1"))
        self._parser, self._target, self._headers = httptools.HttpRequestParser(self), b"", {}
        return head

    def _turn_away(self, status: int, message: str) -> None:
        self._keep_alive = False
        self.send_json(status, {"error": {"message": message}})

    def pause_writing(self) -> None:
        self._writable.clear()

    def resume_writing(self) -> None:
        self._writable.set()

    # Called by httptools.

    def on_url(self, piece: bytes) -> None:
        self._target += piece

    def on_header(self, name: bytes, value: bytes) -> None:
        self._headers[name.decode("latin-1").lower()] = value.decode("latin-1").strip()

    def on_headers_complete(self) -> None:
        self._head_bytes, self._admitted = None, self._admits(self._headers)
        if self._headers.pop("expect", "").lower() == "100-continue":
            self._write(b"HTTP/1.1 100 Continue\r\n\r\n")

    def on_body(self, piece: bytes) -> None:
        if self._admitted:
            self._body += piece

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        if self._parser.should_upgrade():
            return
        method, target = self._parser.get_method().decode(), self._target.decode("latin-1")
        request = Request(method, target, self._headers, bytes(self._body))
        self._target, self._headers, self._body = b"", {}, bytearray()
        self._keep_alive = self._parser.should_keep_alive()
        task = asyncio.create_task(self._handler(request, self))
        self.tasks.add(task)
        task.add_done_callback(self._handled)

    def _handled(self, task: asyncio.Task[None]) -> None:
        self.tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self.drop()  # or the peer would wait for ever
            raise error


class Server:
    """Listens from the moment it is made. Raises OSError if the port is taken or the host is not ours."""

    def __init__(
        self, handler: Handler, port: int, host: str = "127.0.0.1", admits: Admission = lambda _: True
    ) -> None:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
        address = ipaddress.ip_address(listener.getsockname()[0])
        self.on_loopback = address.is_loopback
        loopback, named = ("[::1]", f"[{address}]") if address.version == 6 else ("127.0.0.1", address)
        self.url = f"http://{loopback if address.is_unspecified else named}:{listener.getsockname()[1]}"
        self.loop = uvloop.new_event_loop()
        self._connections: set[Connection] = set()
        self._thread = threading.Thread(target=self.loop.run_forever, name="scripted-provider", daemon=True)
        self._thread.start()
        opening = self.loop.create_server(
            lambda: Connection(handler, admits, self._connections), sock=listener, backlog=socket.SOMAXCONN
        )
        self._server = asyncio.run_coroutine_threadsafe(opening, self.loop).result()

    def drop_open_calls(self, among: set[Connection] | None = None) -> None:
        """Idle connections stay, since a backend that found one closed would count it as a failed call."""
        if among is None or among:
            asyncio.run_coroutine_threadsafe(self._drop(among, idle_too=False), self.loop).result()

    def stop(self) -> None:
        self.loop.call_soon_threadsafe(self._server.close)
        asyncio.run_coroutine_threadsafe(self._drop(None, idle_too=True), self.loop).result()
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join()
        self.loop.close()

    async def _drop(self, among: set[Connection] | None, *, idle_too: bool) -> None:
        dropped = [each for each in (self._connections if among is None else among) if idle_too or each.tasks]
        tasks = [task for connection in dropped for task in connection.tasks]
        for connection in dropped:
            connection.drop()
        await asyncio.gather(*tasks, return_exceptions=True)
