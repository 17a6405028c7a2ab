"""The ways that a turn's frames can travel, and what each can do."""

from typing import NamedTuple


class Transport(NamedTuple):
    streams: bool = True  # a reader sees an answer while it is written
    is_http_body: bool = True  # which ends with the reply, and shows its keep-alives
    has_frames: bool = True  # otherwise a frame is whatever text has arrived
    is_event_stream: bool = False

    @property
    def can_be_buffered(self) -> bool:
        return self.streams and self.is_http_body


TRANSPORTS = {
    "sse": Transport(is_event_stream=True),
    "json-lines": Transport(),
    "prefixed-lines": Transport(),
    "text": Transport(has_frames=False),
    "json": Transport(streams=False),
    "websocket": Transport(is_http_body=False),
    "page": Transport(is_http_body=False),
}
