"""What is kept in Redis about a run. Events are encoded here, once, and reach readers as these bytes."""

import time
from typing import Literal, NamedTuple

from pydantic import BaseModel
from pydantic_core import to_json

from turnspec.protocol import ItemDone, Usage
from turnspec.protocol.events import Ending, Payload
from turnspec.protocol.items import summary_of
from turnspec.providers.transcript import Native


class RunRecord(BaseModel):
    """What never changes about a run. `format` covers the run's hash and its log."""

    format: Literal[1, 2] = 2
    run_id: str
    thread_id: str
    turn_id: str
    provider_id: str
    model: str
    fingerprint: str  # a digest of the submit's body, then the salt of its stream's token
    traceparent: str
    user: str = ""
    replaces_from: int | None = None  # a position; the runs from there up to this one leave the thread


class Private(BaseModel):
    """What rides in an entry beside its event, and never reaches a reader."""

    before: list[Native] = []  # opaque blocks that the model sent ahead of this event
    native: Native | None = None
    usage: Usage | None = None  # the turn's total so far, for whoever has to end the run


class Entry(NamedTuple):
    number: int
    ending: int
    event: bytes
    summary: bytes = b""
    private: bytes = b""


def milliseconds() -> int:
    return time.time_ns() // 1_000_000


class Envelope:
    def __init__(self, run_id: str, traceparent: str) -> None:
        self._run = b'"trace_context":{"traceparent":%b},"run_id":%b' % (
            to_json(traceparent),
            to_json(run_id),
        )

    def entry(self, number: int, payload: Payload, private: Private | None = None) -> Entry:
        event_id, timestamp, summary = b"%d" % number, milliseconds(), b""
        if (
            isinstance(payload, ItemDone)
            and (cut := summary_of(payload.final_item)) is not payload.final_item
        ):
            summary = self.event(event_id, timestamp, ItemDone(item_id=payload.item_id, final_item=cut))
        hidden = private.model_dump_json(exclude_defaults=True).encode() if private else b""
        event = self.event(event_id, timestamp, payload)
        return Entry(number, int(isinstance(payload, Ending)), event, summary, hidden)

    def delta(self, number: int, item_id: str, text: str) -> Entry:
        """The same as `entry` with an ItemDelta, without building one."""
        payload = b'{"type":"item_delta","item_id":"%b","delta_content":%b}' % (
            item_id.encode(),
            to_json(text),
        )
        return Entry(number, 0, self._wrap(b"%d" % number, milliseconds(), b"item_delta", payload))

    def event(self, event_id: bytes, timestamp: int, payload: Payload) -> bytes:
        return self._wrap(event_id, timestamp, payload.type.encode(), payload.model_dump_json().encode())

    def _wrap(self, event_id: bytes, timestamp: int, kind: bytes, payload: bytes) -> bytes:
        if not payload.isascii():
            # Legal in SSE data, but many clients split lines at them.
            for separator in "\u2028\u2029\x85":
                payload = payload.replace(separator.encode(), b"\\u%04x" % ord(separator))
        parts = (event_id, timestamp, self._run, kind, payload)
        return b'{"event_id":"%b","timestamp":%d,%b,"type":"%b","payload":%b}' % parts


def frame(event_id: bytes, event: bytes) -> bytes:
    return b"id: %b\ndata: %b\n\n" % (event_id, event)
