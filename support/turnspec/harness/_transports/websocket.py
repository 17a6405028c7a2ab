"""A turn over a WebSocket. The request's body is the first message, and each reply is a frame."""

import socket
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

import httpx
from websockets.exceptions import ConnectionClosed, ConnectionClosedError, InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect

from turnspec.harness._transports.channels import asking_once_open, channel_of
from turnspec.harness._transports.client import MAX_REFUSAL_BYTES, allowance_of, note_cookies
from turnspec.harness._transports.stream import MAX_FRAME_BYTES, BrokeOff, Chunk, Refused, Stream
from turnspec.harness._transports.traffic import TRAFFIC
from turnspec.harness.drivers.custom.driver import Channel
from turnspec.harness.history.requests import KEPT_BYTES
from turnspec.protocol import SSEFrame

_NOT_FOR_A_HANDSHAKE = {"host", "connection", "content-length", "content-type", "accept-encoding"}
_QUIET_SECONDS, _MOST_LEFT_OVER = 0.05, 100


class WebSocketStream(Stream):
    outlives_turn = True
    _connection: ClientConnection | None = None

    @cached_property
    def _channel(self) -> Channel:
        return channel_of(self._driver, self._request)

    def hang_up(self) -> None:
        if not self._channel.is_spare():
            super().hang_up()

    def _connect(self) -> None:
        self._recorded = TRAFFIC.sending(self._request, "WEBSOCKET")
        with asking_once_open(self._channel, self._cut):
            if not (self._channel.socket and self._take_over(self._channel.socket)):
                self._open()
            self._channel.socket = self._connection

    def _take_over(self, connection: ClientConnection) -> bool:
        """Whether the last turn's socket is still open. What came after that turn's ending is dropped."""
        try:
            with suppress(TimeoutError):
                for _ in range(_MOST_LEFT_OVER):
                    connection.recv(_QUIET_SECONDS)
            if message := self._request.read():
                connection.send(message.decode())
        except ConnectionClosed:
            return False
        self._connection, self.status = connection, 101
        self._recorded.begin(self.status)
        self._hold(connection.socket)
        return True

    def _open(self) -> None:
        request = self._request
        secure = request.url.scheme in {"https", "wss"}
        headers = {name: text for name, text in request.headers.items() if name not in _NOT_FOR_A_HANDSHAKE}
        try:
            address = request.url.host, request.url.port or (443 if secure else 80)
            self._hold(plain := socket.create_connection(address, self._patience))
            plain.settimeout(None)
            self._connection = connection = connect(
                str(request.url.copy_with(scheme="wss" if secure else "ws")),
                sock=plain,
                additional_headers=headers,
                user_agent_header=None,
                open_timeout=self._patience,
                close_timeout=1,
                ping_interval=None,
                max_size=min(MAX_FRAME_BYTES, allowance_of(self._driver.http).largest_reply),
                max_queue=2,
            ).__enter__()
            self._hold(connection.socket)
            self._recorded.begin(101)
            if response := connection.response:
                self.status, self.headers = 101, httpx.Headers([*response.headers.raw_items()])
                note_cookies(self.headers)
            if message := request.read():
                connection.send(message.decode())
        except InvalidStatus as refusal:
            response = refusal.response
            self._recorded.begin(response.status_code)
            self._recorded.take(bytes(response.body or b""))
            self.status, self.headers = response.status_code, httpx.Headers([*response.headers.raw_items()])
            note_cookies(self.headers)
            body = bytes(response.body or b"")[:MAX_REFUSAL_BYTES].decode(errors="replace")
            raise Refused(response.status_code, body) from refusal
        except (OSError, WebSocketException) as error:
            raise BrokeOff(str(error) or type(error).__name__) from error

    def _chunks(self) -> Iterator[Chunk]:
        try:
            for message in self._connection or ():
                self._tally.count_bytes(len(message))
                text = message if isinstance(message, str) else message.decode(errors="replace")
                self._recorded.take(f"{text[:KEPT_BYTES]}\n".encode())
                yield Chunk([SSEFrame(text)])
        except ConnectionClosedError as error:
            raise BrokeOff(str(error)) from error

    def _close(self) -> None:
        if self._connection and not self._channel.is_spare():
            self._connection.close()
