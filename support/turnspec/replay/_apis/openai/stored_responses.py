"""The history that OpenAI keeps for a backend, under `previous_response_id` or in a conversation."""

import json
from secrets import token_hex, token_urlsafe
from time import time
from typing import NamedTuple

from turnspec.providers import CallPart
from turnspec.replay._apis.openai import conversations
from turnspec.replay._apis.openai.responses_reply import usage_of
from turnspec.replay._apis.spec import ServiceRequest
from turnspec.replay._ledger import Ledger, name_of
from turnspec.replay._refusal import Refused
from turnspec.replay._wire import Json, Wire


class _Response(NamedTuple):
    items: list[Json]  # its input, and references to its output
    wire: Wire


class Stored(dict[str, _Response]):
    pass


def given_items(body: Json) -> list[Json]:
    given = body.get("input") or []
    return [{"role": "user", "content": given}] if isinstance(given, str) else [*given]


def kept_items(body: Json, ledger: Ledger) -> list[Json]:
    """What the provider puts ahead of the input.

    Nothing says what a response that broke off leaves behind. Here its output is left out, unless the backend
    answers a call in it, so that neither reading is refused.
    """
    holder = conversations.named_in(body, ledger) or ledger.state(Stored).get(
        body.get("previous_response_id", "")
    )
    items = holder.items if holder else []
    answered = {item.get("call_id") for item in (*items, *given_items(body))}

    def broke_off(item: Json) -> bool:
        issued = ledger.issued.get(item["id"]) if item.get("type") == "item_reference" else None
        if not issued or issued.wire.response_id not in ledger.undelivered:
            return False
        return not any(isinstance(part, CallPart) and part.call_id in answered for part in issued.wire.parts)

    return [item for item in items if not broke_off(item)]


def is_stored(item: Json, ledger: Ledger) -> bool:
    issued = ledger.issued.get(item.get("id") or "")
    return issued is not None and issued.wire.response_id in ledger.state(Stored)


def remember(body: Json, wire: Wire, ledger: Ledger) -> None:
    items = given_items(body) + [{"type": "item_reference", "id": name_of(part)} for part in wire.parts]
    if body.get("store") is not False:
        ledger.state(Stored)[wire.response_id] = _Response(kept_items(body, ledger) + items, wire)
    if (conversation := conversations.named_in(body, ledger)) and _last_told(wire).get("status") != "failed":
        conversation.items.extend(conversations.with_ids(items))


def retrieve(asked: ServiceRequest) -> Json:
    if not (stored := asked.ledger.state(Stored).get(asked.params["id"])):
        raise Refused(f"No stored response has the id '{asked.params['id']}'.", status=404)
    return _last_told(stored.wire)


def delete(asked: ServiceRequest) -> Json:
    retrieve(asked)
    del asked.ledger.state(Stored)[asked.params["id"]]
    return {"id": asked.params["id"], "object": "response", "deleted": True}


def compact(asked: ServiceRequest) -> Json:
    """The user's messages stay, and one sealed item stands for the rest."""
    items = kept_items(asked.body, asked.ledger) + given_items(asked.body)
    questions = conversations.with_ids(item for item in items if item.get("role") == "user")
    rest = {"id": f"cmp_{token_hex(12)}", "type": "compaction", "encrypted_content": token_urlsafe(48)}
    output = [*(conversations.as_listed(asked.ledger, item) for item in questions), rest]
    head = {"id": f"resp_{token_hex(16)}", "object": "response.compaction", "created_at": int(time())}
    return head | {"output": output, "usage": usage_of(12, 8)}


def _last_told(wire: Wire) -> Json:
    """The response, as the last event that holds it has it."""
    events = (frame.partition(b"data:")[2] for frame in reversed(wire.frames) if b'"response":' in frame)
    response: Json = json.loads(next(events, b"{}")).get("response", {})
    return response
