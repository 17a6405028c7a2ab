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
_ITEMS = ("function_call", "function_call_output", "reasoning")  # OpenAI's that have no role
_SPACE = re.compile(r"[\s\ufeff]*")


def message_lists(text: str) -> list[list[Message]]:
    """Raises ValueError if the text is not JSON, one value or many."""
    values = [*_values_in(text)]
    if spans := [*_spans_in(values)]:
        return [[*_messages_in(span)] for span in spans]
    records = values[0] if len(values) == 1 and isinstance(values[0], list) else values
    objects = (each for each in records if isinstance(each, dict))
    if any("role" in each or isinstance(each.get("message"), dict) for each in objects):
        records = [records]  # each is one message of the same conversation
    return [[*_messages_in(record)] for record in records]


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
            yield {name: json.loads(each) if isinstance(each, str) else each for name, each in held.items()}
        else:
            yield from _spans_in([*value.values()])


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
    elif isinstance(value, dict) and ("role" in value or value.get("type") in _ITEMS):
        yield value
    elif isinstance(value, dict):
        for name in _HOLDERS:
            held = value.get(name)
            if name == "input" and isinstance(held, str):
                yield {"role": "user", "content": held}
            # Of several choices, a reader is shown one.
            yield from _messages_in(held[:1] if name == "choices" and held else held)
