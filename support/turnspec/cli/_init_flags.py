"""Reads the flags of `turnspec init` into the values that turnspec.toml has for them."""

import json
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import parse_qsl

from turnspec.common.env_files import CURLY_ADVICE, has_curly_quotes
from turnspec.common.errors import UsageError
from turnspec.common.urls import is_web_address


def origin_and_path(url: str, flag: str = "--url") -> tuple[str, str]:
    found = re.fullmatch(r"(?i)((?:http|ws)s?://[^/?#]+)([^#]*)", url.strip())
    if not (found and is_web_address(re.sub(r"(?i)^ws", "http", found[1]).replace("{port}", "1"))):
        raise UsageError(
            f"{flag} should look like http://127.0.0.1:8000/chat{', or begin with ws://' * (flag == '--url')}"
        )
    return found[1], f"/{found[2]}" if found[2].startswith("?") else found[2]


def json_object(flag: str, text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(
            f"{flag} {CURLY_ADVICE if has_curly_quotes(text) else f'is not JSON: {error}'}"
        ) from error
    if not isinstance(value, dict):
        raise UsageError(f'{flag} should be a JSON object, such as {{"name": "value"}}')
    kept: dict[str, Any] = _without_nulls(value)
    return kept


def pairs(flag: str, texts: Iterable[str], separator: str, example: str) -> dict[str, str]:
    found = {}
    for text in texts:
        name, is_split, value = text.partition(separator)
        if not (is_split and name.strip()):
            raise UsageError(f"{flag} should look like '{example}'")
        found[name.strip()] = value.strip()
    return found


def first_request(flag: str, text: str) -> dict[str, Any]:
    """`[METHOD] PATH`, and then JSON or a form, if it takes either."""
    found = re.fullmatch(r"((?:[A-Za-z]+\s+)?(?:/|https?://)\S*)\s*(.*)", text.strip(), re.DOTALL)
    if found is None:
        raise UsageError(f'{flag} should be a path and then any JSON, such as \'/login {{"user": "ada"}}\'')
    route, rest = found.groups()
    if re.match(r"[\w.\[\]-]+=", rest):
        return {"route": route, "form": dict(parse_qsl(rest, keep_blank_values=True))}
    return {"route": route} | ({"body": json_object(flag, rest)} if rest else {})


def tool(flag: str, text: str) -> dict[str, Any]:
    """`NAME`, and then its arguments as JSON, if it takes any."""
    if (found := re.fullmatch(r"([^\s{]+)\s*(.*)", text.strip(), re.DOTALL)) is None:
        raise UsageError(
            f'{flag} should be a name and then any JSON, such as \'weather {{"city": "Porto"}}\''
        )
    return {"name": found[1], "arguments": json_object(flag, found[2]) if found[2] else {}}


def _without_nulls(value: Any) -> Any:
    """TOML has no null, and leaving a field out nearly always means the same."""
    if isinstance(value, dict):
        return {name: _without_nulls(inner) for name, inner in value.items() if inner is not None}
    return (
        [_without_nulls(inner) for inner in value if inner is not None] if isinstance(value, list) else value
    )
