"""Fixtures for older servers, whose chunks are our own events with placeholders in them."""

import json
import re
from collections.abc import Sequence
from uuid import uuid4

from turnspec.protocol import ProtocolError, Reducer, parse_event
from turnspec.protocol.sse import SSEParser
from turnspec.providers.decoder import MAX_FRAME_BYTES
from turnspec.replay._fixture_call import BrokenChunk, numbered_frames
from turnspec.replay._wire import Json

_PLACEHOLDER = re.compile(r"\{\{(runId|turnId|threadId|agentId|modelId|providerId|randomUUID)\}\}")


def reduce_events(chunks: Sequence[str], expected: Json, provider: str, model: str) -> tuple[Json, Json]:
    """What is expected, with its placeholders filled in, and the Response that the events reduce to."""
    values = {name: str(uuid4()) for name in ("runId", "turnId", "threadId", "agentId")}
    values |= {"modelId": json.dumps(model)[1:-1], "providerId": json.dumps(provider)[1:-1]}

    def filled(text: str) -> str:
        return _PLACEHOLDER.sub(lambda found: values.get(found[1]) or str(uuid4()), text)

    reducer, parser = Reducer(), SSEParser(MAX_FRAME_BYTES)
    for number, frame in numbered_frames([filled(chunk) for chunk in chunks]):
        try:
            for event in filter(None, (parse_event(parsed.data) for parsed in parser.feed(frame))):
                reducer.apply(event)
        except ProtocolError as error:
            raise BrokenChunk(number, str(error)) from error
    if (response := reducer.snapshot()) is None:
        raise BrokenChunk(1, "no frame holds a response_start event")
    # A fresh UUID equals nothing, so as an expectation it can only mean any value.
    expectation = filled(json.dumps(expected).replace('"{{randomUUID}}"', '"any"'))
    return json.loads(expectation), response.model_dump(mode="json")
