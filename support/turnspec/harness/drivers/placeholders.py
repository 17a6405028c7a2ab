"""Filling `{name}` in the paths and JSON of turnspec.toml. What is filled in is never searched again."""

import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

_PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+(?:\.\w+)?)\}")


def placeholders_in(value: Any) -> set[str]:
    if isinstance(value, Mapping):
        return placeholders_in([*value.values()])
    if isinstance(value, list):
        return set().union(*map(placeholders_in, value))
    return set(_PLACEHOLDER.findall(value)) if isinstance(value, str) else set()


def fill_json(value: Any, known: Mapping[str, Any]) -> Any:
    """A string that is one placeholder takes its value's type. A field that comes to None is left out."""
    if isinstance(value, Mapping):
        filled = {name: fill_json(inner, known) for name, inner in value.items()}
        return {name: inner for name, inner in filled.items() if inner is not None}
    if isinstance(value, list):
        # Attachments go among a message's other parts.
        runs = (
            known.get("attachments", []) if it == "{attachments}" else [fill_json(it, known)] for it in value
        )
        return [each for run in runs for each in run]
    if not isinstance(value, str):
        return value
    if whole := _PLACEHOLDER.fullmatch(value):
        return known.get(whole[1], value)
    return _PLACEHOLDER.sub(lambda found: _text(known[found[1]]) if found[1] in known else found[0], value)


def fill_path(path: str, known: Mapping[str, Any]) -> str:
    """A parameter of the query that comes to None is left out."""
    head, _, query = path.partition("?")
    absent = {f"{{{name}}}" for name in placeholders_in(query) if known.get(name, "") is None}
    if absent:
        kept = "&".join(pair for pair in query.split("&") if pair.partition("=")[2] not in absent)
        path = f"{head}?{kept}".removesuffix("?")
    return _PLACEHOLDER.sub(
        lambda found: quote(_text(known[found[1]]), safe="") if found[1] in known else found[0], path
    )


def method_and_path(route: str, usual: str = "POST") -> tuple[str, str]:
    """A route may begin with its method, as in `GET /chat`."""
    found = re.fullmatch(r"([A-Za-z]+)\s+(\S.*)", route)
    return (found[1].upper(), found[2]) if found else (usual, route)


def merged(old: Any, new: Any) -> Any:
    """Tables are merged all the way down. Anything else is replaced."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: merged(old.get(key), value) for key, value in new.items()}
    return new


def _text(value: Any) -> str:
    return "" if value is None else json.dumps(value) if isinstance(value, dict | list) else str(value)
