"""A turn in the body of one HTTP reply."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import httpx

from turnspec.client.http import hang_up_after
from turnspec.harness._transports.channels import asking_once_open, channel_of
from turnspec.harness._transports.client import MAX_REFUSAL_BYTES, NEW_CONNECTION
from turnspec.harness._transports.framing import FRAMINGS
from turnspec.harness._transports.stream import BrokeOff, Chunk, Refused, Stream
from turnspec.harness.drivers.searching import search, searchable
from turnspec.harness.drivers.transports import TRANSPORTS
from turnspec.harness.errors import BrokenPromise
from turnspec.protocol import SSEFrame

_GLANCE_SECONDS = 1
_EVENT_STREAM = "text/event-stream"


class HttpStream(Stream):
    _reply: httpx.Response | None = None

    def connect(self) -> None:
        super().connect()
        if self.refusal and self._channel.rejoins:  # which says nothing of how the turn ended
            raise self.refusal

    def _connect(self) -> None:
        self._channel = channel_of(self._driver, self._request)
        self.outlives_turn = self._channel.question is not None
        with asking_once_open(self._channel, self._cut):
            self._open()

    def _open(self) -> None:
        request, driver, channel = self._request, self._driver, self._channel
        request.headers["connection"] = "close"  # so that hanging up can never reach a pooled socket
        request.extensions["timeout"] = httpx.Timeout(self._patience, read=None).as_dict()
        request.extensions["trace"] = self._trace
        try:
            self._reply = reply = driver.http.send(request, stream=True)
        except httpx.HTTPError as error:
            raise BrokeOff(str(error) or type(error).__name__) from error
        if network := reply.extensions.get("network_stream"):
            self._hold(network.get_extra_info("socket"))
        self._stop_if_hung_up()
        self.status, self.headers = reply.status_code, reply.headers
        wanted = driver.content_type()
        has_no_stream = reply.status_code == 204 and TRANSPORTS[channel.transport].is_event_stream
        if has_no_stream or not (reply.status_code == 200 if wanted else reply.is_success):
            raise Refused(reply.status_code, self._beginning_of(reply, self._patience))
        if not self._content_type.startswith(wanted):
            self.beginning = self._beginning_of(reply, _GLANCE_SECONDS)
            raise self._not_a_stream(wanted)
        if channel.refused and self._content_type.startswith("application/json"):
            self.beginning = self._beginning_of(reply, self._patience)
            is_refusal = search(channel.refused, searchable(SSEFrame(self.beginning)))
            raise Refused(400, self.beginning) if is_refusal else self._not_a_stream(_EVENT_STREAM)

    def _chunks(self) -> Iterator[Chunk]:
        """Most clients read events whatever the content type, so only a reply that has none is held to it."""
        has_frames = False
        try:
            for chunk in FRAMINGS[self._channel.transport](self._pieces()):
                has_frames = has_frames or bool(chunk.frames)
                yield chunk
        except httpx.HTTPError as error:
            raise BrokeOff(str(error) or type(error).__name__) from error
        self._stop_if_hung_up()
        is_something_else = not has_frames and self.beginning.lstrip()[:1] not in {"", ":"}
        if is_something_else and not self._content_type.startswith(_EVENT_STREAM):
            raise self._not_a_stream(_EVENT_STREAM)

    def _pieces(self) -> Iterator[bytes]:
        for piece in self._reply.iter_bytes() if self._reply else ():
            self._tally.count_bytes(len(piece))
            self.beginning = self.beginning or piece[:MAX_REFUSAL_BYTES].decode(errors="replace")
            yield piece

    @property
    def _content_type(self) -> str:
        return str(self.headers.get("content-type", "")).lower()

    def _not_a_stream(self, wanted: str) -> BrokenPromise:
        return BrokenPromise("The reply is not an event stream.", expected=wanted, seen=self._content_type)

    def _close(self) -> None:
        if self._reply:
            self._reply.close()

    def _trace(self, event: str, details: Mapping[str, Any]) -> None:
        """Takes hold of the socket as soon as it opens, so that a reader can leave before any reply."""
        if event in NEW_CONNECTION:
            self._hold(details["return_value"].get_extra_info("socket"))

    def _beginning_of(self, reply: httpx.Response, seconds: float) -> str:
        body = bytearray()
        with suppress(httpx.HTTPError), hang_up_after(seconds, reply):
            for piece in reply.iter_bytes():
                body += piece
                if len(body) >= MAX_REFUSAL_BYTES:
                    break
        return body[:MAX_REFUSAL_BYTES].decode(errors="replace")
