"""Writes to a terminal or a pipe. The only escape sequences that reach it are ours."""

import os
import shutil
import textwrap
from typing import TextIO

from turnspec.report._github import on_github, without_commands
from turnspec.report.text import printable

BOLD, DIM, MARKED = "1", "2", "7"
COLOURS = {
    "passed": "32",
    "partly": "36",
    "failed": "31",
    "expected_failure": "35",
    "suggestion": "36",
    "error": "33",
    "critical": "31",
    "major": "33",
    "minor": "36",
}
_WIDEST = 120


class Terminal:
    def __init__(self, stream: TextIO, *, coloured: bool) -> None:
        self.lines = 0  # how many have been written
        self.abandoned = False  # by its reader, such as `head`
        self._stream = stream
        self._coloured = coloured and not os.environ.get("NO_COLOR")

    def paint(self, text: str, *styles: str | None) -> str:
        """All text passes through here before it is written."""
        codes = ";".join(filter(None, styles))
        return f"\x1b[{codes}m{printable(text)}\x1b[0m" if codes and self._coloured else printable(text)

    def wrapped(self, text: str, margin: int) -> str:
        """Lines are broken only for a person. In a file or a pipe they stay whole, to be searched."""
        if not self._stream.isatty():
            return text
        width = max(min(shutil.get_terminal_size().columns, _WIDEST) - margin, 30)
        lines = (textwrap.fill(line, width, break_on_hyphens=False) for line in text.split("\n"))
        return "\n".join(lines)

    def say(self, text: str = "", *, margin: int = 0, end: str = "\n") -> None:
        self.write(textwrap.indent(without_commands(text) if on_github() else text, " " * margin) + end)

    def write(self, text: str) -> None:
        self.lines += text.count("\n")
        encoding = self._stream.encoding or "utf-8"
        try:
            self._stream.write(text.encode(encoding, "replace").decode(encoding))
            self._stream.flush()
        except BrokenPipeError:
            self.abandoned = True
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())  # for every later write
