"""Reads a request to the Responses API, and refuses the histories that the real one refuses."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NoReturn

from turnspec.providers import CallPart, OpaquePart, Part, PromptPart, ResultPart, TextPart
from turnspec.providers._history import is_reasoning
from turnspec.replay._ledger import Ledger, Refused, instructions_in, name_of, text_of, texts_of
from turnspec.replay._wire import Json, Wire


def read(body: Json, ledger: Ledger) -> tuple[list[Part], str | None]:
    items = _items(body, ledger)
    conversation = [part for item in items for part in _parts(item, ledger)]
    return conversation, instructions_in(items, body.get("instructions"))


def remember(body: Json, wire: Wire, ledger: Ledger) -> None:
    """Keep the response for `previous_response_id`, as the API does unless it is told not to."""
    if body.get("store") is not False:
        output = [{"type": "item_reference", "id": name_of(part)} for part in wire.parts]
        ledger.stored_responses[wire.response_id] = _items(body, ledger) + output


def check_key(headers: Mapping[str, str]) -> None:
    scheme, _, key = headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not key.strip():
        raise Refused("The request has no API key in an 'Authorization: Bearer' header.", status=401)


def check(body: Json, headers: Mapping[str, str], ledger: Ledger) -> None:
    check_key(headers)
    if (previous := body.get("previous_response_id")) and previous not in ledger.stored_responses:
        message = f"No stored response has the id '{previous}'."
        raise Refused(message, param="previous_response_id", code="previous_response_not_found")
    if not (items := _items(body, ledger)):
        _refuse("The input is empty.")
    ids: Counter[str] = Counter()
    for place, item in enumerate(items):
        _check_item(item, f"input[{place}]", ledger, stored=body.get("store") is not False)
        if item_id := item.get("id"):
            if ids[item_id] > ledger.repeats[item_id]:
                _refuse(f"Two items have the id '{item_id}'.")
            ids[item_id] += 1
    for item, following in zip(items, [*items[1:], None], strict=True):
        _check_neighbours(item, following, ids, ledger)
    _check_pairs([part for item in items for part in _parts(item, ledger)])


def _items(body: Json, ledger: Ledger) -> list[Json]:
    given = body.get("input") or []
    earlier = ledger.stored_responses.get(body.get("previous_response_id") or "", [])
    return [*earlier, *([{"role": "user", "content": given}] if isinstance(given, str) else given)]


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
        yield from (PromptPart(text=text) for text in texts_of(item["content"]))
    elif item["role"] == "assistant":
        yield TextPart(kind="message", text=text_of(item["content"]))


def _check_item(item: Json, where: str, ledger: Ledger, *, stored: bool) -> None:
    kind, sealed = _kind(item), item.get("encrypted_content")
    if kind == "reasoning" and item.get("summary") is None:
        raise Refused(
            f"{where} has no 'summary'.", param=f"{where}.summary", code="missing_required_parameter"
        )
    if kind == "reasoning" and sealed and sealed not in ledger.seals:
        raise Refused(f"The encrypted content of {where} was altered.", code="invalid_encrypted_content")
    if (
        kind in {"reasoning", "item_reference"}
        and not sealed
        and not (stored and item["id"] in ledger.issued)
    ):
        message = f"Item '{item['id']}' is not stored. Without 'store', send it with its encrypted content."
        raise Refused(message, status=404, param="input")
    parts = item["content"] if item.get("role") == "assistant" and isinstance(item["content"], list) else ()
    if any(part["type"] == "input_text" for part in parts):
        message = f"{where} is an assistant message, so its text must be 'output_text', not 'input_text'."
        raise Refused(message, param=f"{where}.content", code="invalid_value")


def _check_neighbours(item: Json, following: Json | None, ids: Counter[str], ledger: Ledger) -> None:
    issued = ledger.issued.get(item.get("id") or "")
    if _kind(item) == "reasoning" or (issued and is_reasoning(issued.part)):
        # The item that follows may leave out its id, but it must be the model's, and not some other one.
        original = [name_of(part) for part in issued.answer[issued.place + 1 :][:1]] if issued else []
        if (
            following is None
            or following.get("role", "assistant") != "assistant"
            or _kind(following) == "function_call_output"
            or (issued and following.get("id") not in {None, *original})
        ):
            _refuse(f"Reasoning item '{item.get('id')}' came without the item that followed it.")
    elif issued and issued.place:
        before = issued.answer[issued.place - 1]
        if is_reasoning(before) and name_of(before) not in ids:
            _refuse(f"Item '{item['id']}' came without its reasoning item '{name_of(before)}'.")


def _check_pairs(conversation: list[Part]) -> None:
    answered: dict[str, bool] = {}
    for part in conversation:
        if isinstance(part, ResultPart) and part.call_id not in answered:
            _refuse(f"The output for '{part.call_id}' answers no function call.")
        if isinstance(part, CallPart | ResultPart):
            answered[part.call_id] = isinstance(part, ResultPart)
    for call_id, has_output in answered.items():
        if not has_output:
            _refuse(f"Function call '{call_id}' has no output.")


def _refuse(message: str) -> NoReturn:
    raise Refused(message, param="input")
