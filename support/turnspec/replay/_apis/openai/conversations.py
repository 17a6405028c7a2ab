"""OpenAI's Conversations API, in which the provider keeps the history for the backend."""

import time
from collections.abc import Iterable
from secrets import token_hex
from typing import NamedTuple

from turnspec.providers import CallPart, TextPart
from turnspec.replay._apis.spec import ServiceRequest
from turnspec.replay._ledger import Ledger
from turnspec.replay._refusal import Refused
from turnspec.replay._wire import Json


class Conversation(NamedTuple):
    head: Json
    items: list[Json]


class _Conversations(dict[str, Conversation]):
    pass


def named_in(fields: Json, ledger: Ledger) -> Conversation | None:
    """The conversation that a request to the Responses API belongs to."""
    return _find(fields, ledger) if fields.get("conversation") else None


def create(asked: ServiceRequest) -> Json:
    head: Json = {"id": f"conv_{token_hex(16)}", "object": "conversation", "created_at": int(time.time())}
    head["metadata"] = asked.body.get("metadata") or {}
    asked.ledger.state(_Conversations)[head["id"]] = Conversation(
        head, with_ids(asked.body.get("items") or ())
    )
    return head


def update(asked: ServiceRequest) -> Json:
    head = _find(asked.params, asked.ledger).head
    head["metadata"] = asked.body.get("metadata") or head["metadata"]
    return head


def delete(asked: ServiceRequest) -> Json:
    id_ = _find(asked.params, asked.ledger).head["id"]
    del asked.ledger.state(_Conversations)[id_]
    return {"id": id_, "object": "conversation.deleted", "deleted": True}


def add(asked: ServiceRequest) -> Json:
    _find(asked.params, asked.ledger).items.extend(items := with_ids(asked.body["items"]))
    return _listed(asked.ledger, items, has_more=False)


def page(asked: ServiceRequest) -> Json:
    query = asked.params
    items = _find(query, asked.ledger).items[:: 1 if query.get("order") == "asc" else -1]
    start = [one["id"] for one in items].index(query["after"]) + 1 if "after" in query else 0
    end = start + int(query.get("limit", 20))
    return _listed(asked.ledger, items[start:end], has_more=end < len(items))


def item(asked: ServiceRequest) -> Json:
    return as_listed(asked.ledger, _find_item(asked))


def remove(asked: ServiceRequest) -> Json:
    conversation = _find(asked.params, asked.ledger)
    conversation.items.remove(_find_item(asked))
    return conversation.head


def with_ids(items: Iterable[Json]) -> list[Json]:
    return [one if one.get("id") else one | {"id": f"item_{token_hex(12)}"} for one in items]


def _find(fields: Json, ledger: Ledger) -> Conversation:
    id_ = named if isinstance(named := fields["conversation"], str) else named["id"]
    if id_ not in (conversations := ledger.state(_Conversations)):
        raise Refused(f"No conversation has the id '{id_}'.", status=404, at=("conversation",))
    return conversations[id_]


def _find_item(asked: ServiceRequest) -> Json:
    for one in _find(asked.params, asked.ledger).items:
        if one["id"] == asked.params["item"]:
            return one
    raise Refused(f"The conversation has no item '{asked.params['item']}'.", status=404)


def _listed(ledger: Ledger, items: list[Json], *, has_more: bool) -> Json:
    first, last = (items[0]["id"], items[-1]["id"]) if items else (None, None)
    data = [as_listed(ledger, one) for one in items]
    return {"object": "list", "data": data, "has_more": has_more, "first_id": first, "last_id": last}


def as_listed(ledger: Ledger, kept: Json) -> Json:
    """An item as the API lists it. What the model said is kept as a reference."""
    if kept.get("type") == "item_reference" and (issued := ledger.issued.get(kept["id"])):
        part = issued.part
        if isinstance(part, CallPart):
            kept = kept | {"type": "function_call", **part.model_dump(exclude={"kind", "native"})}
        elif isinstance(part, TextPart) and part.kind == "message":
            kept = kept | {"type": "message", "role": "assistant", "content": part.text}
        else:
            kept = {key: value for key, value in (part.native or kept).items() if key != "after"}
    if isinstance(text := kept.get("content"), str):
        kind = {"type": "output_text", "annotations": []} if kept["role"] == "assistant" else {}
        kept = kept | {"content": [{"type": "input_text", "text": text, **kind}]}
    return {"type": "message", "status": "completed", **kept}
