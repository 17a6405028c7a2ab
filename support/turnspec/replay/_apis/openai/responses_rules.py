"""Reads a request to the Responses API, and refuses the histories that the real one refuses."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import NoReturn

from turnspec.providers import CallPart, OpaquePart, Part, ResultPart, TextPart
from turnspec.providers.history import is_reasoning
from turnspec.replay._apis.content import instructions_in, text_of, user_parts
from turnspec.replay._apis.openai.common import check_key, check_tools, is_openais_own
from turnspec.replay._apis.openai.stored_responses import Stored, given_items, is_stored, kept_items
from turnspec.replay._ledger import Ledger, name_of
from turnspec.replay._refusal import Place, Refused
from turnspec.replay._reply import RefusalKind
from turnspec.replay._wire import Json


def read(body: Json, ledger: Ledger) -> tuple[list[Part], str | None]:
    items = kept_items(body, ledger) + given_items(body)
    conversation = [part for item in items for part in _parts(item, ledger)]
    return conversation, instructions_in(items, body.get("instructions"))


def check(body: Json, headers: Mapping[str, str], ledger: Ledger) -> None:
    check_key(headers)
    check_tools(body, nested=False)
    param = "previous_response_id"
    if body.get(param) and body.get("conversation"):
        message = f"'{param}' cannot be used with 'conversation'."
        raise Refused(message, code="mutually_exclusive_parameters", at=(param,))
    if body.get(param) and body[param] not in ledger.state(Stored):
        message = f"No stored response has the id '{body[param]}'."
        raise Refused(message, param=param, code="previous_response_not_found", at=(param,))
    kept_in: Place = ("conversation" if body.get("conversation") else param,)
    placed = [(kept_in, item) for item in kept_items(body, ledger)]
    ids = Counter(item.get("id") for _, item in placed)
    for place, item in enumerate(given_items(body)):
        placed.append((at := ("input", place), item))
        if is_openais_own(body["model"]):
            _check_item(item, at, ledger)
        if (item_id := item.get("id")) and ids[item_id] > ledger.repeats[item_id]:
            _refuse(f"Two items have the id '{item_id}'.", at)
        ids[item_id] += 1
    if not (placed or body.get("prompt")):
        _refuse("The input is empty.", ("input",))
    if body.get("store") is not False and is_openais_own(body["model"]):
        _check_neighbours(body, ledger, "provider")
    _check_pairs(placed, ledger)


def check_strictly(body: Json, ledger: Ledger) -> None:
    """Nothing confirms that the real API holds reasoning to its neighbours when it stores nothing."""
    if body.get("store") is False:
        _check_neighbours(body, ledger, "suite")


def _kind(item: Json) -> str:
    return item.get("type") or ("message" if "role" in item else "item_reference")


def _parts(item: Json, ledger: Ledger) -> Iterator[Part]:
    kind = _kind(item)
    if kind == "item_reference" and item["id"] in ledger.issued:
        yield ledger.issued[item["id"]].part
    elif kind == "function_call":
        yield CallPart(call_id=item["call_id"], name=item["name"], arguments=item["arguments"])
    elif kind == "function_call_output":
        yield ResultPart(call_id=item.get("call_id") or "", output=text_of(item["output"]), success=True)
    elif kind == "reasoning":
        yield TextPart(kind="reasoning", text=text_of(item.get("summary"), "\n\n"), native=item)
    elif kind != "message":
        yield OpaquePart(native=item)
    elif item["role"] == "user":
        yield from user_parts(item["content"])
    elif item["role"] == "assistant":
        yield TextPart(kind="message", text=text_of(item["content"]))


def _check_item(item: Json, at: Place, ledger: Ledger) -> None:
    where = f"input[{at[1]}]"
    kind, sealed = _kind(item), item.get("encrypted_content")
    if kind == "reasoning" and item.get("summary") is None:
        raise Refused(
            f"{where} has no 'summary'.", param=f"{where}.summary", code="missing_required_parameter", at=at
        )
    if kind == "reasoning" and sealed and sealed not in ledger.seals:
        message = f"The encrypted content of {where} was altered."
        raise Refused(message, code="invalid_encrypted_content", at=(*at, "encrypted_content"))
    if kind in {"reasoning", "item_reference"} and item.get("id") and not (sealed or is_stored(item, ledger)):
        message = f"Item '{item['id']}' is not stored. Without 'store', send it with its encrypted content."
        raise Refused(message, status=404, param="input", at=at)
    parts = (
        item["content"] if item.get("role") == "assistant" and isinstance(item.get("content"), list) else ()
    )
    if any(part["type"] == "input_text" for part in parts):
        message = f"{where} is an assistant message, so its text must be 'output_text', not 'input_text'."
        raise Refused(message, param=f"{where}.content", code="invalid_value", at=(*at, "content"))


def _check_neighbours(body: Json, ledger: Ledger, kind: RefusalKind) -> None:
    items = given_items(body)
    ids = {item.get("id") for item in (*kept_items(body, ledger), *items)}
    for place, (item, following) in enumerate(pairwise([*items, {"role": "nobody"}])):
        issued, at = ledger.issued.get(item.get("id") or ""), ("input", place)
        if issued and is_reasoning(issued.part):
            original = [name_of(part) for part in issued.wire.parts[issued.place + 1 :][:1]]
            # What follows must be the model's, and no other item. A stored message must also have its id.
            may_lack_id = _kind(following) != "message" or kind == "suite" or not is_stored(item, ledger)
            if (
                following.get("role", "assistant") != "assistant"
                or _kind(following) == "function_call_output"
                or (following["id"] not in original if following.get("id") else not may_lack_id)
            ):
                _refuse(f"Reasoning item '{item['id']}' came without the item that followed it.", at, kind)
        elif issued and issued.place:
            before = issued.wire.parts[issued.place - 1]
            if is_reasoning(before) and name_of(before) not in ids:
                _refuse(f"Item '{item['id']}' came without its reasoning item '{name_of(before)}'.", at, kind)


def _check_pairs(placed: list[tuple[Place, Json]], ledger: Ledger) -> None:
    """An output may also answer a call of another kind, such as a tool search, or name no call at all."""
    unanswered: dict[str | None, Place | None] = {"": None}
    for at, item in placed:
        for part in _parts(item, ledger):
            if isinstance(part, CallPart):
                unanswered[part.call_id] = None if item.get("async") else at
            elif isinstance(part, ResultPart):
                if part.call_id not in unanswered:
                    _refuse(f"The output for '{part.call_id}' answers no function call.", at)
                unanswered[part.call_id] = None
            else:
                unanswered[item.get("call_id")] = None
    for call_id, call_at in unanswered.items():
        if call_at:
            _refuse(f"Function call '{call_id}' has no output.", call_at)


def _refuse(message: str, at: Place, kind: RefusalKind = "provider") -> NoReturn:
    raise Refused(message, param="input", at=at, kind=kind)
