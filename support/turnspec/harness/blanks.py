"""The blanks in a sentence: the kinds of value that fill them, and how each is read and written."""

import json
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from turnspec.harness.checks.comparing import as_json
from turnspec.harness.errors import CannotTell

BLANK = re.compile(r"\{(\w+):(\w+)\}")
_NUMBER = r"\d[\d,]*"
_ESCAPE = re.compile(r'(?:\\u[0-9a-fA-F]{4})+|\\["\\nrt]')
_UNITS = {"bytes": 1, "KB": 1000, "KiB": 1024, "MB": 1000**2, "MiB": 1024**2}
_SMALL_TIMES = {"once": 1, "twice": 2}
VALUE_WORDS = (*_UNITS, *_SMALL_TIMES, "times", "second", "seconds")


class Kind(NamedTuple):
    pattern: str
    read: Callable[[str], object]
    write: Callable[[Any], str]


class Sentence(NamedTuple):
    """One wording of a step. `fixed` are the values that its words stand for, beside those in its blanks."""

    keyword: str
    pattern: str
    fixed: Mapping[str, object]

    def filled(self, values: Mapping[str, object]) -> str:
        return BLANK.sub(lambda blank: KINDS[blank[2]].write(values[blank[1]]), self.pattern)


def wordings(keyword: str, pattern: str, values: Mapping[str, Any]) -> list[Sentence]:
    """The sentences that one declaration makes.

    A value that is named by a blank with no kind holds the phrases that may fill it. Each phrase makes a
    sentence, which stands for that phrase, or for its value if the phrases are a mapping.
    """
    for name in values:
        if (blank := f"{{{name}}}") in pattern:
            phrases: Collection[str] = values[name]
            meanings = phrases if isinstance(phrases, Mapping) else {each: each for each in phrases}
            return [
                Sentence(keyword, pattern.replace(blank, phrase), {**values, name: meaning})
                for phrase, meaning in meanings.items()
            ]
    return [Sentence(keyword, pattern, values)]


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


def _number(text: str) -> int:
    return int(text.split(maxsplit=1)[0].replace(",", ""))


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda found: json.loads(f'"{found[0]}"'), text)


def _escaped(text: str) -> str:
    return "".join(
        each if each.isprintable() and each not in '\\"' else json.dumps(each)[1:-1] for each in text
    )


def _json_as_written(text: str) -> str:
    """Passes JSON on unparsed, since a scenario may break it on purpose. Curly quotes are a mistake."""
    if re.search("[“”]|[{:,]\\s*\u2018", text) and as_json(text) is text:
        raise CannotTell('This JSON has curly quotes (“ ”). Retype them as straight ones (").')
    return text


KINDS = {
    "Text": Kind(r'(?:[^"\\]|\\.)*', _unescaped, _escaped),
    "Number": Kind(_NUMBER, _number, "{:,}".format),
    "Times": Kind(
        f"once|twice|{_NUMBER} times",
        lambda text: _SMALL_TIMES.get(text) or _number(text),
        "{:,} times".format,
    ),
    "Size": Kind(
        f"{_NUMBER} (?:{'|'.join(_UNITS)})",
        lambda text: _number(text) * _UNITS[text.split()[1]],
        "{:,} bytes".format,
    ),
    "Seconds": Kind(r"\d+(?:\.\d+)? seconds?", lambda text: float(text.split()[0]), "{:g} seconds".format),
    "Json": Kind(r"\{.*", _json_as_written, str),
}
