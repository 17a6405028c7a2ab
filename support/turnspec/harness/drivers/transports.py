"""The ways that a turn's frames can travel, and what each can do."""

from typing import NamedTuple


class Transport(NamedTuple):
    streams: bool = True  # a reader sees an answer while it is written
    is_http_body: bool = True  # which ends with the reply, shows its keep-alives, and a proxy may buffer
    has_frames: bool = True  # otherwise a frame is whatever text has arrived


TRANSPORTS = {
    "sse": Transport(),
    "json-lines": Transport(),
    "text": Transport(has_frames=False),
    "json": Transport(streams=False),
    "websocket": Transport(is_http_body=False),
}
