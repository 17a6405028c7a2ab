"""Reading feature files as editors save them."""

import re
from pathlib import Path
from typing import Any

from behave import parser

ANY_FEATURE = "*.[fF][eE][aA][tT][uU][rR][eE]"
_NO_BREAK_AFTER_KEYWORD = re.compile(r"(?im)^([^\S\n]*(?:given|when|then|and|but))\xa0")


def accept_byte_order_marks() -> None:
    """Behave has no setting for this, and stops the whole run at a file that begins with one."""
    parser.parse_file = _parse


def _parse(filename: str, language: str | None = None) -> Any:
    try:
        text = Path(filename).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise parser.ParserError("it is not UTF-8 text: save it as UTF-8", None, filename) from error
    return parser.parse_feature(_NO_BREAK_AFTER_KEYWORD.sub(r"\1 ", text), language, filename)
