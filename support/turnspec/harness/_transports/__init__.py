"""How a turn's frames travel. Every transport gives the same frames through the same `Stream`."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

import httpx

from turnspec.harness._transports.http import HttpStream
from turnspec.harness._transports.stream import BrokeOff, Chunk, Refused, Stream
from turnspec.harness.drivers.driver import Driver, transport_of

__all__ = ["BrokeOff", "Chunk", "Refused", "Stream", "open_stream", "stream_with_deadline"]


def open_stream(driver: Driver, request: httpx.Request, patience: float) -> Stream:
    """A stream that has sent nothing yet."""
    if opener := request.extensions.get("open_stream"):  # a page, which is above this package
        return cast("Stream", opener(driver, request, patience))
    if not transport_of(driver).is_http_body:
        from turnspec.harness._transports.websocket import WebSocketStream  # noqa: PLC0415 - slow to import

        return WebSocketStream(driver, request, patience)
    return HttpStream(driver, request, patience)


@contextmanager
def stream_with_deadline(driver: Driver, request: httpx.Request, seconds: float) -> Iterator[Stream]:
    """As `open_stream`, for a stream that is read in one go. It is hung up once the time is over."""
    stream = open_stream(driver, request, seconds)
    (deadline := threading.Timer(seconds, stream.hang_up)).start()
    try:
        yield stream
    finally:
        deadline.cancel()
