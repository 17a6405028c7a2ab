"""Reads a request to the Responses API, and refuses the histories that the real one refuses."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NoReturn

from turnspec.providers import CallPart, OpaquePart, Part, ResultPart, TextPart
from turnspec.providers.history import is_reasoning
from turnspec.replay._apis.content import instructions_in, text_of, user_parts
from turnspec.replay._apis.openai import conversations
from turnspec.replay._apis.openai.common import check_key, check_tools
from turnspec.replay._ledger import Ledger, name_of
from turnspec.replay._refusal import Place, Refused
from turnspec.replay._wire import Json, Wire


class _Stored(dict[str, list[Json]]):
    """The items of each stored response, its input included."""


def read(body: Json, ledger: Ledger) -> tuple[list[Part], str | None]:
    items = _items(body, ledger)
    conversation = [part for item in items for part in _parts(item, ledger)]
    return conversation, instructions_in(items, body.get("instructions"))


def remember(body: Json, wire: Wire, ledger: Ledger) -> None:
    """Keep the response for `previous_response_id`, as the API does unless it is told not to."""
    output = [{"type": "item_reference", "id": name_of(part)} for part in wire.parts]
    if body.get("store") is not False:
        ledger.state(_Stored)[wire.response_id] = _items(body, ledger) + output
    if conversation := conversations.named_in(body, ledger):
        conversation.items.extend(conversations.with_ids(_given(body) + output))


def check(body: Json, headers: Mapping[str, str], ledger: Ledger) -> None:
    check_key(headers)
    check_tools(body, nested=False)
    if (previous := body.get("previous_response_id")) and previous not in ledger.state(_Stored):
        message, param = f"No stored response has the id '{previous}'.", "previous_response_id"
        raise Refused(message, param=param, code="previous_response_not_found", at=(param,))
    if not (items := _items(body, ledger)):
        _refuse("The input is empty.", ("input",))
    given = len(_given(body))
    kept_in: Place = ("conversation" if body.get("conversation") else "previous_response_id",)
    places = [*[kept_in] * (len(items) - given), *(("input", place) for place in range(given))]
    ids: Counter[str] = Counter()
    for at, item in zip(places, items, strict=True):
        _check_item(item, at, ledger, stored=body.get("store") is not False or at == kept_in)
        if item_id := item.get("id"):
            if ids[item_id] > ledger.repeats[item_id]:
                _refuse(f"Two items have the id '{item_id}'.", at)
            ids[item_id] += 1
    for at, item, following in zip(places, items, [*items[1:], None], strict=True):
        _check_neighbours(item, at, following, ids, ledger)
    _check_pairs(
        [(at, part) for at, item in zip(places, items, strict=True) for part in _parts(item, ledger)]
    )


def _items(body: Json, ledger: Ledger) -> list[Json]:
    if conversation := conversations.named_in(body, ledger):
        return conversation.items + _given(body)
    return ledger.state(_Stored).get(body.get("previous_response_id") or "", []) + _given(body)


def _given(body: Json) -> list[Json]:
    given = body.get("input") or []
    return [{"role": "user", "content": given}] if isinstance(given, str) else [*given]


def _kind(item: Json) -> str:
    return item.get("type") or ("message" if "role" in item else "item_reference")


def _parts(item: Json, ledger: Ledger) -> Iterator[Part]:
    kind = _kind(item)
    if kind == "item_reference" and item["id"] in ledger.issued:
        yield ledger.issued[item["id"]].part
    elif kind == "function_call":
        yield CallPart(call_id=item["call_id"], name=item["name"], arguments=item["arguments"])
    elif kind == "function_call_output":
        yield ResultPart(call_id=item["call_id"], output=text_of(item["output"]), success=True)
    elif kind == "reasoning":
        yield TextPart(kind="reasoning", text=text_of(item.get("summary"), "\n\n"), native=item)
    elif kind != "message":
        yield OpaquePart(native=item)
    elif item["role"] == "user":
        yield from user_parts(item["content"])
    elif item["role"] == "assistant":
        yield TextPart(kind="message", text=text_of(item["content"]))


def _check_item(item: Json, at: Place, ledger: Ledger, *, stored: bool) -> None:
    where = f"input[{at[1]}]" if at[0] == "input" else f"An item of the {at[0]}"
    kind, sealed = _kind(item), item.get("encrypted_content")
    if kind == "reasoning" and item.get("summary") is None:
        raise Refused(
            f"{where} has no 'summary'.", param=f"{where}.summary", code="missing_required_parameter", at=at
        )
    if kind == "reasoning" and sealed and sealed not in ledger.seals:
        message = f"The encrypted content of {where} was altered."
        raise Refused(message, code="invalid_encrypted_content", at=(*at, "encrypted_content"))
    if (
        kind in {"reasoning", "item_reference"}
        and not sealed
        and not (stored and item["id"] in ledger.issued)
    ):
        message = f"Item '{item['id']}' is not stored. Without 'store', send it with its encrypted content."
        raise Refused(message, status=404, param="input", at=at)
    parts = item["content"] if item.get("role") == "assistant" and isinstance(item["content"], list) else ()
    if any(part["type"] == "input_text" for part in parts):
        message = f"{where} is an assistant message, so its text must be 'output_text', not 'input_text'."
        raise Refused(message, param=f"{where}.content", code="invalid_value", at=(*at, "content"))


def _check_neighbours(
    item: Json, at: Place, following: Json | None, ids: Counter[str], ledger: Ledger
) -> None:
    issued = ledger.issued.get(item.get("id") or "")
    if _kind(item) == "reasoning" or (issued and is_reasoning(issued.part)):
        # The item that follows may leave out its id, but it must be the model's, and not some other one.
        original = [name_of(part) for part in issued.wire.parts[issued.place + 1 :][:1]] if issued else []
        if (
            following is None
            or following.get("role", "assistant") != "assistant"
            or _kind(following) == "function_call_output"
            or (issued and following.get("id") not in {None, *original})
        ):
            _refuse(f"Reasoning item '{item.get('id')}' came without the item that followed it.", at)
    elif issued and issued.place:
        before = issued.wire.parts[issued.place - 1]
        if is_reasoning(before) and name_of(before) not in ids:
            _refuse(f"Item '{item['id']}' came without its reasoning item '{name_of(before)}'.", at)


def _check_pairs(conversation: list[tuple[Place, Part]]) -> None:
    unanswered: dict[str, Place | None] = {}
    for at, part in conversation:
        if isinstance(part, ResultPart) and part.call_id not in unanswered:
            _refuse(f"The output for '{part.call_id}' answers no function call.", at)
        if isinstance(part, CallPart | ResultPart):
            unanswered[part.call_id] = at if isinstance(part, CallPart) else None
    for call_id, call_at in unanswered.items():
        if call_at:
            _refuse(f"Function call '{call_id}' has no output.", call_at)


def _refuse(message: str, at: Place) -> NoReturn:
    raise Refused(message, param="input", at=at)
