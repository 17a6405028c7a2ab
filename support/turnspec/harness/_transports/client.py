"""The HTTP client for every request to a backend. No reply can hold it for ever, or fill its memory.

Httpx limits each read, so a reply that trickles never times out. Here the timeout covers the whole reply.
A request with no read timeout is a turn's stream, which has limits of its own.
"""

import json
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, cast

import httpx

from turnspec.harness._credentials import is_opaque
from turnspec.harness._transports.allowance import MARGIN_BYTES, Allowance
from turnspec.harness._transports.traffic import TRAFFIC
from turnspec.harness.history.requests import Reply
from turnspec.harness.secrets import SECRETS

MAX_REFUSAL_BYTES = 64 * 1024
NEW_CONNECTION = frozenset({"connection.connect_tcp.complete", "connection.start_tls.complete"})
_SEARCHED_BYTES = 256 * 1024  # of a reply, for credentials
_SHORTEST_COOKIE = 8  # a shorter one, unless its name says otherwise, is a preference
_SLOW_STREAM_FACTOR = 10
_SLOWEST_BYTES_A_SECOND = 1024 * 1024
# A piece is unpacked whole. Gzip can grow a thousandfold, and Brotli a millionfold.
_PIECE_BYTES = {"gzip": 1024, "deflate": 1024, "zstd": 128, "br": 4}

_deadline: ContextVar[float | None] = ContextVar("deadline", default=None)


class UnreadableReply(httpx.TransportError):
    """The backend answered, with something that no client could take in."""

    def __init__(self, fault: str, *, request: httpx.Request) -> None:
        super().__init__(f"The reply to {request.method} {request.url.path} {fault}", request=request)


class BoundedClient(httpx.Client):
    def __init__(self, transport: httpx.BaseTransport, **options: Any) -> None:
        self.allowance = Allowance()
        super().__init__(transport=_Bounded(transport, lambda: self.allowance), **options)


def allowance_of(http: httpx.Client) -> Allowance:
    """The client's allowance, or a fresh one if a user's driver has brought a client of its own."""
    return http.allowance if isinstance(http, BoundedClient) else Allowance()


def note_cookies(headers: httpx.Headers) -> None:
    """Adds a reply's cookies to the secrets, with any other header that holds a credential."""
    for name, text in headers.multi_items():
        if name == "set-cookie":
            cookie, _, value = text.partition(";")[0].partition("=")
            value = value.strip(' "')
            SECRETS.add_fields({cookie: value})
            SECRETS.add(value if is_opaque(value, _SHORTEST_COOKIE) else None)
        elif not name.startswith(("access-control-", "x-ratelimit-")):
            SECRETS.add_fields({name: text})


class _Bounded(httpx.BaseTransport):
    def __init__(self, inner: httpx.BaseTransport, allowance: Callable[[], Allowance]) -> None:
        self._inner, self._allowance = inner, allowance

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        given, recorded = request.extensions, TRAFFIC.sending(request)
        clock = _Clock(given.get("timeout", {}).get("read"))

        def trace(event: str, details: Mapping[str, Any]) -> None:
            if event in NEW_CONNECTION:
                _heed_deadlines(details["return_value"])
            if "trace" in given:
                given["trace"](event, details)

        request.extensions = {**given, "trace": trace}
        try:
            with clock.running():
                reply = self._inner.handle_request(request)
        finally:
            request.extensions = given
        note_cookies(reply.headers)
        recorded.begin(reply.status_code)
        return _Reply(reply, clock, self._allowance(), recorded)

    def close(self) -> None:
        self._inner.close()


class _Clock:
    """Counts only the time spent waiting for the backend."""

    def __init__(self, seconds: float | None) -> None:
        self.seconds, self.spent = seconds, 0.0

    @contextmanager
    def running(self, factor: int = 1) -> Iterator[None]:
        began = time.monotonic()
        token = _deadline.set(None if self.seconds is None else began + factor * self.seconds - self.spent)
        try:
            yield
        finally:
            _deadline.reset(token)
            self.spent += time.monotonic() - began


def _heed_deadlines(connection: Any) -> None:
    """Makes each read on this connection obey the deadline of whichever request is using it."""
    read = connection.read

    def read_in_time(max_bytes: int, timeout: float | None = None) -> bytes:
        if (deadline := _deadline.get()) is not None:
            if (left := deadline - time.monotonic()) <= 0:
                raise httpx.ReadTimeout("timed out")
            timeout = min(left, timeout or left)
        return cast("bytes", read(max_bytes, timeout))

    connection.read = read_in_time


class _Reply(httpx.Response):
    def __init__(self, reply: httpx.Response, clock: _Clock, allowance: Allowance, recorded: Reply) -> None:
        super().__init__(
            reply.status_code, headers=reply.headers, stream=reply.stream, extensions=reply.extensions
        )
        self._clock, self._allowance, self._wanted_whole = clock, allowance, False
        self._recorded = recorded

    def read(self) -> bytes:
        self._wanted_whole = True
        body = super().read()
        SECRETS.add_fields(body[:_SEARCHED_BYTES].decode(errors="replace"))
        return body

    def json(self, **options: Any) -> Any:
        try:
            return super().json(**options)
        except RecursionError as error:
            raise json.JSONDecodeError("Nested too deeply", "", 0) from error

    def iter_raw(self, chunk_size: int | None = None) -> Iterator[bytes]:
        names = (
            name.strip().lower() for name in self.headers.get_list("content-encoding", split_commas=True)
        )
        steps = [_PIECE_BYTES[name] for name in names if name in _PIECE_BYTES]
        if len(steps) > 1:
            raise UnreadableReply("is compressed more than once", request=self.request)
        pieces = super().iter_raw(chunk_size)
        while True:
            with self._clock.running(1 if self._wanted_whole else _SLOW_STREAM_FACTOR):
                piece = next(pieces, None)
            if piece is None:
                return
            step = steps[0] if steps and not chunk_size else len(piece)
            yield from (piece[at : at + step] for at in range(0, len(piece), step))

    def iter_bytes(self, chunk_size: int | None = None) -> Iterator[bytes]:
        size, is_a_turn = 0, self._clock.seconds is None and not self._wanted_whole
        try:
            for piece in super().iter_bytes(chunk_size):
                size += len(piece)
                if not is_a_turn and size > MARGIN_BYTES and size > (most := self._allowance.largest_reply):
                    raise UnreadableReply(f"is larger than the limit of {most:,} bytes", request=self.request)
                self._recorded.take(piece)
                self._clock.spent -= len(piece) / _SLOWEST_BYTES_A_SECOND
                yield piece
                if self.is_error and size > MAX_REFUSAL_BYTES:  # its status and its beginning say it all
                    self.close()
                    return
        except httpx.DecodingError as error:
            raise UnreadableReply("is not compressed in the way it says", request=self.request) from error
