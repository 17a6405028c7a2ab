"""Finds the lists of messages in a log: bare, in requests and replies, or in OpenTelemetry's spans."""

import json
import re
from collections.abc import Iterator
from typing import Any

Message = dict[str, Any]

# Where messages may lie in a record, in the order in which they were said.
_HOLDERS = (
    *("request", "body", "messages", "input", "gen_ai.input.messages"),
    *("response", "choices", "message", "output", "gen_ai.output.messages"),
)
_OF_A_REQUEST = {"request", "body", "messages", "input"}
_CHOICES = {"choices", "gen_ai.output.messages"}  # of which a reader is shown one
_ITEM = re.compile(r"reasoning|\w+_call(_output)?")  # OpenAI's that have no role
_SPACE = re.compile(r"[\s\ufeff]*")


def message_lists(text: str) -> list[list[Message]]:
    """Raises ValueError if the text is not JSON, one value or many."""
    values = [*_values_in(text)]
    if spans := [*_spans_in(values)]:
        return [[*_messages_in(span)] for span in spans]
    records = values[0] if len(values) == 1 and isinstance(values[0], list) else values
    lists: list[list[Message]] = []
    by_id: dict[str, tuple[list[Message], int]] = {}  # each of OpenAI's responses, and where it ends a list
    current, is_answered = list[Message](), False
    for record in records:
        messages = [*_messages_in(record)]
        is_whole = not isinstance(record, dict) or not (_is_message(record) or "message" in _held_in(record))
        begins = is_whole and (_held_in(record) & _OF_A_REQUEST or any(map(_is_a_question, messages)))
        if begins or not lists:
            current, length = by_id.get(_field(record, "previous_response_id"), ([], 0))
            if not length or length < len(current):  # a new conversation, or a fork of one
                lists.append(current := current[:length])
        elif is_whole and is_answered and messages:
            raise TypeError("two replies come in a row, so it is not known which request each answers")
        current += messages
        is_answered = is_whole and (not begins if messages else is_answered)
        if is_whole and (name := _field(record, "id", within=("response",))):
            by_id[name] = current, len(current)
    return lists


def _held_in(record: Any) -> set[str]:
    """The fields that hold more than a log's own words."""
    fields = record.items() if isinstance(record, dict) else ()
    return {name for name, value in fields if isinstance(value, dict | list)}


def _is_a_question(message: Message) -> bool:
    return str(message.get("role")).strip().lower() == "user"


def _field(record: Any, name: str, within: tuple[str, ...] = ("request", "body", "response")) -> str:
    places = [*map(record.get, within), record] if isinstance(record, dict) else []
    return next((str(each[name]) for each in places if isinstance(each, dict) and each.get(name)), "")


def _is_message(record: Message) -> bool:
    is_an_item = _ITEM.fullmatch(str(record.get("type"))) and not record.keys() & {"request", "messages"}
    return "role" in record or bool(is_an_item)


def _values_in(text: str) -> Iterator[Any]:
    decoder, at = json.JSONDecoder(), 0
    while (space := _SPACE.match(text, at)) and space.end() < len(text):
        value, at = decoder.raw_decode(text, space.end())
        yield value


def _spans_in(value: Any) -> Iterator[Message]:
    """The attributes of each span, event or log record that has messages, as the SDKs or OTLP write them."""
    if isinstance(value, list):
        for each in value:
            yield from _spans_in(each)
    elif isinstance(value, dict) and "role" not in value:
        if isinstance(pairs := value.get("attributes"), list):
            value = value | {"attributes": _from_otlp({"kvlistValue": {"values": pairs}})}
        if held := {name: value[name] for name in _HOLDERS if name.startswith("gen_ai.") and name in value}:
            yield {name: _from_text(name, each) for name, each in held.items()}
        else:
            yield from _spans_in([*value.values()])


def _from_text(name: str, value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:  # exporters cut long attributes short
        return [{"role": "system", "parts": [{"type": f"{name} that was cut short"}]}]


def _from_otlp(value: Message) -> Any:
    for kind, inner in value.items():
        if kind == "kvlistValue":
            return {pair["key"]: _from_otlp(pair.get("value", {})) for pair in inner.get("values", ())}
        if kind == "arrayValue":
            return [*map(_from_otlp, inner.get("values", ()))]
        return int(inner) if kind == "intValue" else inner
    return None


def _messages_in(value: Any) -> Iterator[Message]:
    if isinstance(value, list):
        for each in value:
            yield from _messages_in(each)
    elif isinstance(value, dict) and _is_message(value):
        yield value
    elif isinstance(value, dict):
        for name in _HOLDERS:
            held = value.get(name)
            if name == "input" and isinstance(held, str):
                yield {"role": "user", "content": held}
            yield from _messages_in(_first_choice(held) if name in _CHOICES and held else held)


def _first_choice(choices: list[Message]) -> list[Message]:
    """A whole agent's span may list its steps here instead, each with its call."""
    is_steps = any(each.get("role") == "tool" or "tool" in str(each.get("finish_reason")) for each in choices)
    return choices if is_steps and "role" in choices[0] else choices[:1]
