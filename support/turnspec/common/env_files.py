"""Mistakes in `.env` and `.env.local` that dotenv would pass over, or take for part of a value."""

import re
from collections.abc import Callable
from io import StringIO
from pathlib import Path

from dotenv.parser import Binding, parse_stream

from turnspec.common.errors import UsageError

ENV_FILES = (".env", ".env.local")
CURLY_QUOTES = "\u201c\u201d\u201e\u2018\u2019\u201a"
CURLY_ADVICE = "has curly quotes, as a word processor types them: use straight ones (\" or ')"
_LINE = re.compile(r"(\s*)(?:export\s+)?(\w*)\s*=?\s*(.?)")


def check_env_files(folder: Path, matters: Callable[[str], bool]) -> set[str]:
    """Gives the names that the files set, in capitals. Lines of other programs' settings are not judged."""
    names = set()
    for file in (folder / name for name in ENV_FILES if (folder / name).is_file()):
        try:
            text = file.read_text("utf-8-sig")
        except UnicodeDecodeError as error:
            raise UsageError(f"{file.name} is not UTF-8 text: save it as UTF-8") from error
        except OSError as error:
            raise UsageError(f"{file.name} cannot be read: {error.strerror}") from error
        for binding in parse_stream(StringIO(text)):
            if line := _LINE.match(binding.original.string):
                blank, name, opening = line[1], line[2].upper(), line[3]
                if matters(name) and (mistake := _mistake(binding, opening)):
                    number = binding.original.line + blank.count("\n")
                    raise UsageError(f"{file.name}, line {number}: {name} {mistake}")
                if binding.value:
                    names.add((binding.key or "").upper())
    return names


def has_curly_quotes(text: str) -> bool:
    return any(quote in text for quote in CURLY_QUOTES)


def _mistake(binding: Binding, opening: str) -> str | None:
    if has_curly_quotes(binding.original.string if binding.error else opening):
        return CURLY_ADVICE
    return "cannot be read: write NAME=value, and close any quotes" if binding.error else None
