"""Comparisons that fail in a sentence, with what was expected beside what was seen."""

import json
from typing import Any, TypeVar

from turnspec.common.via import leads_the_way
from turnspec.harness.errors import BrokenPromise
from turnspec.protocol import Response

_Item = TypeVar("_Item")


def expect_same(message: str, expected: object, seen: object, told_as: str = "{}") -> None:
    """`told_as` says what a bare number or id is, such as "calls: {}"."""
    if expected != seen:
        sides = [_in_words(expected), _in_words(seen)]
        sides = sides if sides[0] != sides[1] else [json.dumps(expected), json.dumps(seen)]
        raise BrokenPromise(message, expected=told_as.format(sides[0]), seen=told_as.format(sides[1]))


def expect_mention(subject: str, words: str, text: str) -> None:
    if words.casefold() not in text.casefold():
        raise BrokenPromise(f'{subject} does not mention "{words}".', expected=words, seen=text)


def items_in(response: Response, kind: type[_Item]) -> list[_Item]:
    return [item for item in response.output_items if isinstance(item, kind) and not leads_the_way(item)]


def error_note(response: Response | None) -> str:
    """A sentence to add to a complaint, if the turn ended in an error that may explain it."""
    return f" The turn ended in an error: {response.error.message}" if response and response.error else ""


def as_shown(text: str, shown: str) -> str:
    """A sound backend may turn CRLF into LF, and replace or drop NUL, which PostgreSQL cannot hold."""
    text = text if "\r\n" in shown else text.replace("\r\n", "\n")
    if "\0" not in text or "\0" in shown:
        return text
    return text.replace("\0", "\ufffd" if "\ufffd" in shown else "")


def as_json(text: str) -> Any:
    """What JSON text means, whatever its spacing. Any other text stands for itself."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def holds_result(text: str, output: str) -> bool:
    """A tool's result may be wrapped in other words, or be written out as JSON once more."""
    return output in text or as_json(text) in (output, as_json(output))


def _in_words(value: object, between: str = "\n") -> str:
    """With a line for each entry, and none of JSON's brackets."""
    if value in (None, [], {}):
        return "nothing"
    if isinstance(value, dict):
        return between.join(f"{name}: {_in_words(each, ', ')}" for name, each in value.items())
    if isinstance(value, list | tuple):
        return between.join(_in_words(each, ", ") for each in value)
    return ("yes" if value else "no") if isinstance(value, bool) else str(value)
