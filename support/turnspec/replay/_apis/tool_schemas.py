"""The rules on a tool's name and JSON Schema that several providers share."""

import re
from collections.abc import Iterator

from turnspec.replay._refusal import Place, refuse
from turnspec.replay._wire import Json

_NAME = re.compile(r"[A-Za-z0-9_-]{1,128}")
_TYPES = {"array", "boolean", "integer", "null", "number", "object", "string"}


def check_name(name: str, at: Place) -> None:
    if not _NAME.fullmatch(name):
        refuse(at, "a tool's name may hold only letters, digits, _ and -", "invalid_value")


def checked_schemas(
    root: Json, at: Place, *, strict: bool, code: str | None = None
) -> list[tuple[Place, Json]]:
    """Every schema within a tool's, for a provider's further rules."""
    if root.get("type") != "object" or root.keys() & {"allOf", "anyOf", "oneOf"}:
        refuse(at, "a tool's schema must have the type object, and no allOf, anyOf or oneOf at its top", code)
    schemas = list(_schemas_in(root, at))
    for place, schema in schemas:
        if unknown := types_of(schema) - _TYPES:
            refuse((*place, "type"), f"{min(unknown)} is not a type in JSON Schema", code)
        if not isinstance(schema.get("required", []), list):
            refuse((*place, "required"), "this must be a list of names", code)
        if strict and "object" in types_of(schema) and schema.get("additionalProperties") is not False:
            refuse(place, "an object in a strict tool must set additionalProperties to false", code)
    return schemas


def types_of(schema: Json) -> set[str]:
    stated = schema.get("type", [])
    return {stated} if isinstance(stated, str) else set(stated)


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
