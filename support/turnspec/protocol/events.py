"""The events of a run, and how one is read from the wire."""

import json
from collections.abc import Mapping
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, Field, ValidationError

from turnspec.common.validation import problem_of
from turnspec.protocol.items import ErrorDetail, OutputItem, Schema, Status, Usage, left_out_when_unset


class ProtocolError(ValueError):
    """An event breaks the schema, or cannot follow the events before it."""


class NotJSON(ProtocolError):
    """An event's data is not JSON."""


class ResponseStart(Schema):
    type: Literal["response_start"] = "response_start"
    response_id: str
    turn_id: str
    thread_id: str
    agent_id: str | None = left_out_when_unset()
    model_id: str
    provider_id: str
    created_at: int
    input: str | None = None


class ItemStart(Schema):
    type: Literal["item_start"] = "item_start"
    item_id: str
    item_type: str
    initial_content: str | None = left_out_when_unset()
    name: str | None = left_out_when_unset()


class ItemDelta(Schema):
    type: Literal["item_delta"] = "item_delta"
    item_id: str
    delta_content: str


class ItemDone(Schema):
    type: Literal["item_done"] = "item_done"
    item_id: str
    final_item: OutputItem


class ItemError(Schema):
    type: Literal["item_error"] = "item_error"
    item_id: str
    error: ErrorDetail


class ItemCancelled(Schema):
    type: Literal["item_cancelled"] = "item_cancelled"
    item_id: str
    reason: str | None = None


class UsageUpdate(Schema):
    type: Literal["usage_update"] = "usage_update"
    response_id: str
    usage: Usage


def _ended(status: str) -> str:
    if status in {"queued", "in_progress"}:
        raise ValueError(f"an ending cannot be {status}")
    return status


class ResponseDone(Schema):
    type: Literal["response_done"] = "response_done"
    response_id: str
    status: Annotated[Status, AfterValidator(_ended)] = "completed"
    usage: Usage | None = left_out_when_unset()
    finish_reason: str | None = None


class ResponseError(Schema):
    type: Literal["response_error"] = "response_error"
    response_id: str
    error: ErrorDetail
    usage: Usage | None = left_out_when_unset()


class TurnAborted(Schema):
    type: Literal["turn_aborted_by_user"] = "turn_aborted_by_user"
    turn_id: str
    reason: str
    usage: Usage | None = left_out_when_unset()


Ending = ResponseDone | ResponseError | TurnAborted
Payload = ResponseStart | ItemStart | ItemDelta | ItemDone | ItemError | ItemCancelled | UsageUpdate | Ending
_KNOWN_TYPES = frozenset(payload.model_fields["type"].default for payload in get_args(Payload))


class StreamEvent(Schema):
    event_id: str
    timestamp: int
    trace_context: dict[str, Any]
    run_id: str
    type: str
    payload: Annotated[Payload, Field(discriminator="type")]


def parse_event(source: str | bytes | Mapping[str, Any]) -> StreamEvent | None:
    """Read one event from JSON or a dict. An event of an unknown type gives None."""
    try:
        if isinstance(source, (str, bytes)):
            event = StreamEvent.model_validate_json(source)
        else:
            event = StreamEvent.model_validate(source)
    except ValidationError as invalid:
        problem = invalid.errors(include_url=False)[0]
        if problem["type"] == "json_invalid":
            raise NotJSON(f"An event is not JSON: {source!r:.120}") from invalid
        fields = json.loads(source) if isinstance(source, (str, bytes)) else source
        kind = fields.get("type") if isinstance(fields, Mapping) else None
        if isinstance(kind, str) and kind not in _KNOWN_TYPES:
            return None
        where, why = problem_of(problem)
        raise ProtocolError(f"An event breaks the schema at {where or 'event'}: {why}") from invalid
    if event.type == event.payload.type:
        return event
    if event.type in _KNOWN_TYPES:
        raise ProtocolError(f"An event's type is {event.type}, and its payload is {event.payload.type}")
    return None
