"""Declaring step sentences: the kinds of value in them, and steps that are handed the Scenario."""

import inspect
import json
import re
from collections.abc import Callable, Collection, Mapping
from functools import partial, wraps
from typing import Any, TypeVar

import behave
from parse import with_pattern

from turnspec.harness.checks.comparing import as_json
from turnspec.harness.errors import CannotTell

__all__ = ["columns", "given", "size_in", "then", "when"]

_Step = TypeVar("_Step", bound=Callable[..., object])
_NUMBER = r"\d[\d,]*"
_ESCAPE = re.compile(r'(?:\\u[0-9a-fA-F]{4})+|\\["\\nrt]')
_LAST_TEXT = re.compile(r' "\{(\w+):Text\}"$')
_UNITS = {"bytes": 1, "KB": 1000, "KiB": 1024, "MB": 1000**2, "MiB": 1024**2}
_SMALL_TIMES = {"once": 1, "twice": 2}
VALUE_WORDS = (*_UNITS, *_SMALL_TIMES, "times", "second", "seconds")


def _number(text: str) -> int:
    return int(text.split(maxsplit=1)[0].replace(",", ""))


def _json_as_written(text: str) -> str:
    """Passes JSON on unparsed, since a scenario may break it on purpose. Curly quotes are a mistake."""
    if re.search("[“”]|[{:,]\\s*\u2018", text) and as_json(text) is text:
        raise CannotTell('This JSON has curly quotes (“ ”). Retype them as straight ones (").')
    return text


_KINDS: dict[str, tuple[str, Callable[[str], object]]] = {
    "Text": (r'(?:[^"\\]|\\.)*', lambda text: _ESCAPE.sub(lambda found: json.loads(f'"{found[0]}"'), text)),
    "Number": (_NUMBER, _number),
    "Times": (f"once|twice|{_NUMBER} times", lambda text: _SMALL_TIMES.get(text) or _number(text)),
    "Size": (f"{_NUMBER} (?:{'|'.join(_UNITS)})", lambda text: _number(text) * _UNITS[text.split()[1]]),
    "Seconds": (r"\d+(?:\.\d+)? seconds?", lambda text: float(text.split()[0])),
    "Json": (r"\{.*", _json_as_written),
}


def columns(rows: list[dict[str, str]] | None, *headings: str) -> list[tuple[str, ...]]:
    """The cells of a step's table under these headings, in any letter case."""
    table = [{heading.lower(): cell for heading, cell in row.items()} for row in rows or ()]
    if not table or not set(headings) <= table[0].keys():
        raise CannotTell(f"This step needs a table under it, headed | {' | '.join(headings)} |.")
    return [tuple(row[heading] for heading in headings) for row in table]


def size_in(cell: str) -> int:
    """A table's cell as a number of bytes."""
    units = {"": 1, "b": 1} | {unit.lower(): size for unit, size in _UNITS.items()}
    found = re.fullmatch(rf"(\d+(?:,\d{{3}})*(?:\.\d+)?)\s*({'|'.join(units)})", cell.strip().lower())
    if not found:
        raise CannotTell(f'"{cell}" is not a size. Write a number and one of: {", ".join(_UNITS)}.')
    return round(float(found[1].replace(",", "")) * units[found[2]])


def _declare(
    keyword: str, sentence: str, /, **choice: Mapping[str, object] | Collection[str]
) -> Callable[[_Step], _Step]:
    """Registers a sentence with behave.

    A keyword argument names a blank and the phrases that may fill it. Each phrase makes a sentence of its
    own, and the step is given the phrase, or its value if the phrases are a mapping. A sentence that ends in
    quoted text may also end in a colon, with the text in a block below it.
    """
    # behave forgets its types before it loads each file of steps.
    behave.register_type(**{name: with_pattern(pattern)(read) for name, (pattern, read) in _KINDS.items()})
    spellings = [
        (
            sentence.replace(f"{{{name}}}", phrase),
            {name: phrases[phrase] if isinstance(phrases, Mapping) else phrase},
        )
        for name, phrases in choice.items()
        for phrase in phrases
    ]

    def register(function: _Step) -> _Step:
        for spelling, chosen in spellings or [(sentence, {})]:
            behave.step(spelling)(_in_scenario(keyword, spelling, function, chosen))
            if last := _LAST_TEXT.search(spelling):
                behave.step(f"{spelling[: last.start()]}:")(
                    _in_scenario(keyword, spelling, function, chosen, last[1])
                )
        return function

    return register


def _in_scenario(
    keyword: str,
    sentence: str,
    function: Callable[..., object],
    chosen: Mapping[str, object],
    text_below: str = "",
) -> Callable[..., None]:
    """Wraps a step so that it is handed the Scenario. The proofreader reads the wrapper's attributes."""

    @wraps(function)
    def run(context: Any, **values: object) -> None:
        values |= {"rows": [row.as_dict() for row in context.table]} if context.table else {}
        values |= {text_below: str(context.text)} if text_below else {}
        context.turnspec.perform(sentence, partial(function, **chosen, **values))

    takes_table = "rows" in inspect.signature(function).parameters
    vars(run).update(usual_keyword=keyword, takes_text_below=bool(text_below), takes_table=takes_table)
    return run


# As in Cucumber, a sentence works after any keyword. The name says where it usually stands, and a
# scenario must have a sentence that was declared with `then`.
given, when, then = (partial(_declare, keyword) for keyword in ("given", "when", "then"))
