"""Limits on a request that is still arriving, which apply before anyone's key is looked at.

uvicorn buffers headers of any size, and waits for the rest of a request for ever. Here a request has
_PATIENCE_SECONDS to arrive. A body that is being read earns more time as it comes, so a slow upload gets
through and a trickle does not. Replies have no deadline, since a stream lasts as long as its turn.
"""

import asyncio
from http import HTTPStatus

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from turnspec.pipeline._api.replies import ApiError

_MAX_HEAD_BYTES = 64 * 1024
_MAX_PIPELINED = 100
_PATIENCE_SECONDS = 20.0
_SLOWEST_BYTES_A_SECOND = 1024


class Connection(HttpToolsProtocol):
    _head_bytes = 0  # since the last body or complete head, so trailers are counted too
    _begun = False
    _deadline: float | None = None
    _watch: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_clock()

    def connection_lost(self, exc: Exception | None) -> None:
        if self._watch:
            self._watch.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._start_clock()  # blank lines begin no request, yet they stop uvicorn's own idle timer
        while data and not self.transport.is_closing():
            room = _MAX_HEAD_BYTES - self._head_bytes
            piece, data = data[:room], data[room:]
            self._head_bytes += len(piece)
            super().data_received(piece)
            if self._head_bytes == _MAX_HEAD_BYTES:
                message = f"The address and headers are larger than the limit of {_MAX_HEAD_BYTES:,} bytes."
                self._refuse(431, "headers_too_large", message)
            elif len(self.pipeline) > _MAX_PIPELINED:
                self.transport.abort()

    def on_message_begin(self) -> None:
        self._begun = True
        self._start_clock()
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_bytes = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        if self._deadline and not self.cycle.response_complete:
            earned = self._deadline + len(body) / _SLOWEST_BYTES_A_SECOND
            self._deadline = min(earned, self.loop.time() + _PATIENCE_SECONDS)
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._head_bytes, self._begun, self._deadline = 0, False, None
        super().on_message_complete()
        if self.cycle.response_complete:  # it was refused early, and its body then stopped the idle timer
            self._unset_keepalive_if_required()
            self.timeout_keep_alive_task = self.loop.call_later(
                self.timeout_keep_alive, self.timeout_keep_alive_handler
            )

    def _start_clock(self) -> None:
        self._deadline = self._deadline or self.loop.time() + _PATIENCE_SECONDS
        self._watch = self._watch or self.loop.call_at(self._deadline, self._check_clock)

    def _check_clock(self) -> None:
        self._watch = None
        if self._deadline is None:
            return
        if self._owes_a_reply():
            self._deadline = None  # the caller is waiting for us
        elif self.loop.time() >= self._deadline:
            message = f"The request did not arrive within {_PATIENCE_SECONDS:g} s."
            self._refuse(408, "request_timeout", message)
            return
        self._start_clock()

    def _owes_a_reply(self) -> bool:
        cycle = self.cycle
        return bool(self.pipeline or (cycle and not cycle.more_body and not cycle.response_complete))

    def _refuse(self, status: int, code: str, message: str) -> None:
        answered = self.cycle and self.cycle.scope is self.scope and self.cycle.response_started
        if self._begun and not (answered or self._owes_a_reply() or self.transport.is_closing()):
            reply = ApiError(status, code, message, {"connection": "close"}).reply()
            headers = b"".join(b"%b: %b\r\n" % header for header in reply.raw_headers)
            phrase = HTTPStatus(status).phrase.encode()
            self.transport.write(b"HTTP/1.1 %d %b\r\n%b\r\n%b" % (status, phrase, headers, bytes(reply.body)))
        # Closing waits until all is sent, which a caller that reads nothing could put off for ever.
        (self.transport.abort if self.transport.get_write_buffer_size() else self.transport.close)()
