"""Checking an event's fields as a protocol's own client does.

A shape is a type, a set of the words allowed, a list that holds the shape of every entry, a tuple of
alternatives, or a table of fields. A field's name ends in `?` if it may be left out, and in `??` if it may be
null as well. Fields that the table does not name are allowed.
"""

import json
from collections.abc import Mapping
from typing import Any, NoReturn

from turnspec.protocol import ProtocolError

Shape = Any
_IN_WORDS = {str: "text", bool: "true or false", int: "a whole number", dict: "an object", list: "a list"}


def parse_event(data: str) -> dict[str, Any]:
    try:
        event = json.loads(data, parse_constant=_refuse)
    except (ValueError, RecursionError) as error:
        raise ProtocolError("An event is not JSON") from error
    if not (isinstance(event, dict) and isinstance(event.get("type"), str) and event["type"]):
        raise ProtocolError("An event is not an object with a type")
    return event


def check_fields(event: Mapping[str, Any], fields: Mapping[str, Shape]) -> None:
    if problem := _problem_in(event, fields, ""):
        raise ProtocolError(f"In a {event['type']} event, {problem}")


def is_whole(value: Any) -> bool:
    """JSON does not tell 3.0 from 3."""
    return type(value) is int or (type(value) is float and value.is_integer())


def _problem_in(table: Mapping[str, Any], fields: Mapping[str, Shape], within: str) -> str | None:
    for marked, shape in fields.items():
        name = marked.rstrip("?")
        if name not in table:
            if name == marked:
                return f"{within}{name} is missing"
        elif not (table[name] is None and marked.endswith("??")) and (
            problem := _problem(table[name], shape, within + name)
        ):
            return problem
    return None


def _problem(value: Any, shape: Shape, place: str) -> str | None:
    if isinstance(shape, dict) and isinstance(value, dict):
        return _problem_in(value, shape, f"{place}.")
    if isinstance(shape, list) and isinstance(value, list):
        return next(filter(None, (_problem(each, shape[0], f"{place}[]") for each in value)), None)
    if _fits(value, shape):
        return None
    return f"{place} is {json.dumps(value, ensure_ascii=False):.60}, and should be {_in_words(shape)}"


def _fits(value: Any, shape: Shape) -> bool:
    if isinstance(shape, tuple):
        return any(_problem(value, each, "") is None for each in shape)
    if isinstance(shape, set):
        return isinstance(value, str) and value in shape
    return is_whole(value) if shape is int else isinstance(shape, type) and isinstance(value, shape)


def _in_words(shape: Shape) -> str:
    if isinstance(shape, set):
        return "one of " + ", ".join(sorted(shape))
    if isinstance(shape, tuple):
        return " or ".join(map(_in_words, shape))
    return _IN_WORDS[shape if isinstance(shape, type) else type(shape)]


def _refuse(constant: str) -> NoReturn:
    raise ValueError(constant)  # Python writes NaN, and no browser reads it
