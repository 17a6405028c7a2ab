"""Reading feature files as people type them and editors save them."""

import os
import re
from fnmatch import fnmatch
from functools import cache
from pathlib import Path
from typing import Any

from behave import i18n, parser

from turnspec.gherkin.keywords import KeywordCorrector
from turnspec.gherkin.known_steps import step_from
from turnspec.gherkin.respelling import Respeller

ANY_FEATURE = "*.[fF][eE][aA][tT][uU][rR][eE]"
_LANGUAGE = re.compile(r"\A(?:\s*#.*\n)*?\s*#\s*language:(.*)", re.IGNORECASE)


class UnreadableFeature(parser.ParserError):  # type: ignore[misc]
    """Its text is a line for each mistake in the file."""

    def __init__(self, filename: str, text: str, mistakes: dict[int, str]) -> None:
        lines = ["", *text.splitlines()]
        said = (
            located(filename, at, cause, "".join(lines[at : at + 1]))
            for at, cause in sorted(mistakes.items())
        )
        super().__init__("\n".join(said), None)

    def __str__(self) -> str:
        return str(self.args[0])


def located(filename: str, line: int, cause: str, quoted: str = "") -> str:
    """A mistake as compilers report one, so that a terminal or an editor can jump to it."""
    file, here = Path(filename).absolute(), Path.cwd()
    place = f"{file.relative_to(here) if file.is_relative_to(here) else file}{f':{line}' if line else ''}"
    quote = f"“{quoted.strip()[:200]}”: " if quoted.strip() else ""
    stop = "" if cause.endswith((".", "?", ":", '"', "}")) else "."
    return f"{place}: {quote}{cause}{stop}"


def features_under(folder: str | Path) -> list[Path]:
    """Follows links to folders, as behave does and `Path.rglob` does not."""
    walk = os.walk(folder, followlinks=True)
    return sorted(
        Path(place, name) for place, _, names in walk for name in names if fnmatch(name, ANY_FEATURE)
    )


def accept_files_as_saved() -> None:
    parser.parse_file = read_feature


def read_feature(filename: str, language: str | None = None) -> Any:
    """Parses a feature file. Load the steps first, since their sentences help to tell steps from prose."""
    try:
        text = Path(filename).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise UnreadableFeature(filename, "", {0: "it is not UTF-8 text: save it as UTF-8"}) from error
    except OSError as error:
        raise UnreadableFeature(filename, "", {0: str(error.strerror)}) from error
    named = _LANGUAGE.match(text)
    language = named[1].strip() if named else language
    if language and language not in i18n.languages:
        raise UnreadableFeature(filename, "", {0: f"Gherkin has no language {language}"})
    try:
        return parser.parse_feature(
            text if language not in {None, "en"} else corrected(text, filename), language, filename
        )
    except UnreadableFeature:
        raise
    except parser.ParserError as error:
        raise UnreadableFeature(filename, text, {error.line or 0: _cause(error)}) from error


def corrected(text: str, filename: str, *, only_steps: bool = False) -> str:
    respeller = cache(Respeller)

    def is_sentence(words: str) -> bool:
        return any(respeller().definition_of(step_from(words, kind)) for kind in ("given", "when", "then"))

    corrector = KeywordCorrector(text, is_sentence, only_steps=only_steps)
    if corrector.mistakes:
        raise UnreadableFeature(filename, text, corrector.mistakes)
    return "\n".join(corrector.lines)


def _cause(error: Any) -> str:
    said = str(error.args[0])
    causes = {
        "Malformed table": r"this row has more or fewer cells than the first. Write a | in a cell as \|",
        "STEP REQUIRES": "the first step begins with Given, When or Then",
        "Examples must only": "only a Scenario Outline has Examples, so call the scenario above that",
        "BAD-INDENT": 'text between two """ must be indented at least as far as they are',
        "state=taggable": "the tag above must stand directly over a Rule, a Scenario or Examples",
        "tag: ": "each tag begins with @ and holds no space",
    }
    reason = re.search(r"REASON: (.*)", said)
    behaves = reason[1] if reason else re.sub(r" at line \d+.*", "", said, flags=re.DOTALL).strip()
    fallback = "a keyword is misspelt or out of place" if "state=" in behaves else behaves
    return next((ours for theirs, ours in causes.items() if theirs in said), fallback)
