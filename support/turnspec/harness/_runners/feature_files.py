"""Reading feature files as editors save them."""

import os
import re
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from behave import parser

ANY_FEATURE = "*.[fF][eE][aA][tT][uU][rR][eE]"
_NO_BREAK_AFTER_KEYWORD = re.compile(r"(?im)^([^\S\n]*(?:given|when|then|and|but))\xa0")


def features_under(folder: str | Path) -> list[Path]:
    """Follows links to folders, as behave does and `Path.rglob` does not."""
    walk = os.walk(folder, followlinks=True)
    return sorted(
        Path(place, name) for place, _, names in walk for name in names if fnmatch(name, ANY_FEATURE)
    )


def accept_files_as_saved() -> None:
    """Behave stops the whole run at a byte order mark, or at a no-break space after a keyword."""
    parser.parse_file = _parse


def _parse(filename: str, language: str | None = None) -> Any:
    try:
        text = Path(filename).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise parser.ParserError("it is not UTF-8 text: save it as UTF-8", None, filename) from error
    return parser.parse_feature(_NO_BREAK_AFTER_KEYWORD.sub(r"\1 ", text), language, filename)
