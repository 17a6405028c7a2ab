"""A turn in the body of one HTTP reply."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import httpx

from turnspec.client.http import hang_up_after
from turnspec.harness._transports.client import MAX_REFUSAL_BYTES, NEW_CONNECTION
from turnspec.harness._transports.framing import FRAMINGS
from turnspec.harness._transports.stream import BrokeOff, Chunk, Refused, Stream
from turnspec.harness.errors import BrokenPromise

_GLANCE_SECONDS = 1


class HttpStream(Stream):
    _reply: httpx.Response | None = None

    def _connect(self) -> None:
        request, driver = self._request, self._driver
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
        kind, wanted = reply.headers.get("content-type", ""), driver.content_type()
        if not (reply.status_code == 200 if wanted else reply.is_success):
            raise Refused(reply.status_code, self._beginning_of(reply, self._patience))
        if not kind.lower().startswith(wanted):
            self.beginning = self._beginning_of(reply, _GLANCE_SECONDS)
            raise BrokenPromise("The reply is not an event stream.", expected=wanted, seen=kind)

    def _chunks(self) -> Iterator[Chunk]:
        try:
            yield from FRAMINGS[self._driver.transport](self._pieces())
        except httpx.HTTPError as error:
            raise BrokeOff(str(error) or type(error).__name__) from error

    def _pieces(self) -> Iterator[bytes]:
        for piece in self._reply.iter_bytes() if self._reply else ():
            self._tally.count_bytes(len(piece))
            yield piece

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
