"""Refuses the tool definitions that the real APIs refuse."""

import re
from collections.abc import Iterator
from typing import NoReturn

from turnspec.replay._reply import Api
from turnspec.replay._requests import Place, Refused
from turnspec.replay._wire import Json

_NAME = re.compile(r"[A-Za-z0-9_-]{1,128}")
_TYPES = {"array", "boolean", "integer", "null", "number", "object", "string"}


def check_tools(api: Api, body: Json) -> None:
    names: set[str] = set()
    for index, given in enumerate(body.get("tools") or ()):
        if (given.get("type") or "custom") != ("custom" if api == "anthropic" else "function"):
            continue  # a tool of the provider's own
        at: Place = ("tools", index, "function") if api == "chat" else ("tools", index)
        if (tool := given.get("function") if api == "chat" else given) is None or "name" not in tool:
            _refuse(at, "a tool needs a name here")
        if not _NAME.fullmatch(tool["name"]):
            _refuse((*at, "name"), "a tool's name may hold only letters, digits, _ and -")
        if api == "anthropic" and tool["name"] in names:
            _refuse((*at, "name"), f"two tools are named {tool['name']}")
        names.add(tool["name"])
        key = "input_schema" if api == "anthropic" else "parameters"
        if api == "anthropic" or tool.get(key):
            _check_schema(api, tool.get(key) or {}, (*at, key), strict=tool.get("strict") is True)


def _check_schema(api: Api, root: Json, root_at: Place, *, strict: bool) -> None:
    if root.get("type") != "object" or root.keys() & {"allOf", "anyOf", "oneOf"}:
        _refuse(root_at, "a tool's schema must have the type object, and no allOf, anyOf or oneOf at its top")
    for at, schema in _schemas_in(root, root_at):
        stated = schema.get("type", [])
        if unknown := (types := {stated} if isinstance(stated, str) else set(stated)) - _TYPES:
            _refuse((*at, "type"), f"{min(unknown)} is not a type in JSON Schema")
        if not isinstance(schema.get("required", []), list):
            _refuse((*at, "required"), "this must be a list of names")
        if api != "anthropic" and "array" in types and "items" not in schema:
            _refuse(at, "an array must say what its items are")
        if strict and "object" in types:
            if schema.get("additionalProperties") is not False:
                _refuse(at, "an object in a strict tool must set additionalProperties to false")
            if api != "anthropic" and schema.get("properties", {}).keys() - set(schema.get("required", ())):
                _refuse(at, "an object in a strict tool must require all of its properties")


def _schemas_in(schema: object, at: Place) -> Iterator[tuple[Place, Json]]:
    if not isinstance(schema, dict):
        return
    yield at, schema
    for key in ("items", "additionalProperties"):
        yield from _schemas_in(schema.get(key), (*at, key))
    for key in ("properties", "$defs", "definitions"):
        for name, inner in (schema.get(key) or {}).items():
            yield from _schemas_in(inner, (*at, key, name))
    for key in ("allOf", "anyOf", "oneOf", "prefixItems"):
        for index, inner in enumerate(schema.get(key) or ()):
            yield from _schemas_in(inner, (*at, key, index))


def _refuse(at: Place, reason: str) -> NoReturn:
    path = ".".join(map(str, at))
    raise Refused(f"{path}: {reason}", param=path, code="invalid_function_parameters", at=at)
