"""OpenAI's Conversations API, in which the provider keeps the history for the backend."""

import time
from collections.abc import Iterable, Mapping
from secrets import token_hex

from turnspec.providers import CallPart, TextPart
from turnspec.replay._ledger import Conversation, Ledger
from turnspec.replay._requests import Refused
from turnspec.replay._wire import Json


def named_in(body: Json, ledger: Ledger) -> Conversation | None:
    """The conversation that a request to the Responses API belongs to."""
    if not (named := body.get("conversation")):
        return None
    return _find(ledger, named if isinstance(named, str) else named["id"])


def create(ledger: Ledger, body: Json) -> Json:
    id_ = f"conv_{token_hex(16)}"
    head = {"id": id_, "object": "conversation", "created_at": int(time.time())}
    ledger.conversations[id_] = Conversation(head | {"metadata": {}}, with_ids(body.get("items") or ()))
    return update(ledger, id_, body)


def update(ledger: Ledger, id_: str, body: Json) -> Json:
    head = _find(ledger, id_).head
    head["metadata"] = body.get("metadata") or head["metadata"]
    return head


def delete(ledger: Ledger, id_: str) -> Json:
    _find(ledger, id_)
    del ledger.conversations[id_]
    return {"id": id_, "object": "conversation.deleted", "deleted": True}


def add(ledger: Ledger, id_: str, body: Json) -> Json:
    _find(ledger, id_).items.extend(items := with_ids(body["items"]))
    return _listed(ledger, items, has_more=False)


def page(ledger: Ledger, id_: str, query: Mapping[str, str]) -> Json:
    items = _find(ledger, id_).items[:: 1 if query.get("order") == "asc" else -1]
    start = [one["id"] for one in items].index(query["after"]) + 1 if "after" in query else 0
    end = start + int(query.get("limit", 20))
    return _listed(ledger, items[start:end], has_more=end < len(items))


def item(ledger: Ledger, id_: str, item_id: str) -> Json:
    return _whole(ledger, _find_item(ledger, id_, item_id))


def remove(ledger: Ledger, id_: str, item_id: str) -> Json:
    conversation = _find(ledger, id_)
    conversation.items.remove(_find_item(ledger, id_, item_id))
    return conversation.head


def with_ids(items: Iterable[Json]) -> list[Json]:
    return [one if one.get("id") else one | {"id": f"item_{token_hex(12)}"} for one in items]


def _find(ledger: Ledger, id_: str) -> Conversation:
    if id_ not in ledger.conversations:
        raise Refused(f"No conversation has the id '{id_}'.", status=404, at=("conversation",))
    return ledger.conversations[id_]


def _find_item(ledger: Ledger, id_: str, item_id: str) -> Json:
    for one in _find(ledger, id_).items:
        if one["id"] == item_id:
            return one
    raise Refused(f"The conversation has no item '{item_id}'.", status=404)


def _listed(ledger: Ledger, items: list[Json], *, has_more: bool) -> Json:
    first, last = (items[0]["id"], items[-1]["id"]) if items else (None, None)
    data = [_whole(ledger, one) for one in items]
    return {"object": "list", "data": data, "has_more": has_more, "first_id": first, "last_id": last}


def _whole(ledger: Ledger, kept: Json) -> Json:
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
