"""Comparisons that fail in a sentence, with what was expected beside what was seen."""

import json
from typing import Any

from turnspec.harness._errors import BrokenPromise


def expect_same(message: str, expected: object, seen: object) -> None:
    if expected != seen:
        raise BrokenPromise(message, expected=_shown(expected), seen=_shown(seen))


def expect_mention(subject: str, words: str, text: str) -> None:
    if words.casefold() not in text.casefold():
        raise BrokenPromise(f'{subject} does not mention "{words}".', expected=words, seen=text)


def as_json(text: str) -> Any:
    """What JSON text means, whatever its spacing. Any other text stands for itself."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def holds_result(text: str, output: str) -> bool:
    """A tool's result may be wrapped in other words, or be written out as JSON once more."""
    return output in text or as_json(text) in (output, as_json(output))


def _shown(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=1)
