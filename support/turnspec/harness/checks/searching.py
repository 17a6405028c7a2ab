"""Looking for words in text and in JSON. Letter case, spacing and escapes make no difference."""

import html
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import unquote

from turnspec.harness.checks.comparing import as_json
from turnspec.harness.errors import CannotTell

Path = tuple[str, ...]
_ESCAPE = re.compile(r'(?:\\u[\da-fA-F]{4}|\\["\\/nrt])+')


def first_holding(words: str, texts: Iterable[str]) -> str | None:
    if not (sought := plain(words)):
        raise CannotTell("This step looks for some words, and none are between its quotes.")
    return next((text for text in texts if sought in plain(text) or sought in plain(_unescaped(text))), None)


def plain(text: str) -> str:
    return " ".join(text.casefold().split())


def without_spaces(text: str | None) -> str:
    """For words that must be found even where a backend loses or adds some."""
    return "".join((text or "").split())


def leaves(value: Any) -> Iterator[tuple[Path, Any]]:
    """Each plain value in order, with the keys above it. JSON in a string is opened too."""
    waiting: list[tuple[Path, Any]] = [((), value)]
    while waiting:
        path, value = waiting.pop()
        if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
            value = as_json(value)
        if isinstance(value, dict):
            waiting += reversed([((*path[-8:], key), inner) for key, inner in value.items()])
        elif isinstance(value, list):
            waiting += ((path, inner) for inner in reversed(value))
        elif value is not None:
            yield path, value


def texts_in(value: Any) -> list[str]:
    return [str(leaf) for _, leaf in leaves(value)]


def _unescaped(text: str) -> str:
    """Some backends pad each frame with NULs, to hide its length."""
    return html.unescape(unquote(_ESCAPE.sub(lambda run: json.loads(f'"{run[0]}"'), text))).replace("\0", "")
