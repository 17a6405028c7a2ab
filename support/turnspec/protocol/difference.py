"""Comparing a fixture's `expected_response` with a Response."""

import json
from collections.abc import Iterator, Mapping
from os.path import commonprefix
from typing import Any

_SHOWN = 160


def difference(expected: Mapping[str, Any], seen: Mapping[str, Any]) -> str | None:
    """The first place where they differ. "any" matches any value; keys left out are not compared."""
    return next(_differences(expected, seen, ""), None)


def _differences(expected: Any, seen: Any, path: str) -> Iterator[str]:
    if expected == "any":
        return
    if isinstance(expected, Mapping) and isinstance(seen, Mapping):
        for key, value in expected.items():
            yield from _differences(value, seen.get(key), f"{path}.{key}" if path else key)
    elif isinstance(expected, list) and isinstance(seen, list):
        for place, pair in enumerate(zip(expected, seen, strict=False)):
            yield from _differences(*pair, f"{path}[{place}]")
        if len(expected) < len(seen):
            yield f"{path}[{len(expected)}]: expected nothing, saw {_shown(seen[len(expected)])}"
        elif len(expected) > len(seen):
            yield f"{path}[{len(seen)}]: expected {_shown(expected[len(seen)])}, saw nothing"
    elif _comparable(expected, path) != _comparable(seen, path):
        both_text = isinstance(expected, str) and isinstance(seen, str)
        if both_text and (skipped := len(commonprefix([expected, seen])) - _SHOWN // 2) > 0:  # noqa: RUF071
            expected, seen = f"…{expected[skipped:]}", f"…{seen[skipped:]}"
        yield f"{path}: expected {_shown(expected)}, saw {_shown(seen)}"


def _comparable(value: Any, path: str) -> tuple[Any, bool]:
    return "completed" if (path, value) == ("status", "complete") else value, isinstance(value, bool)


def _shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _SHOWN else f"{text[:_SHOWN]}…"
