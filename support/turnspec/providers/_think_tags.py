"""Separates thinking from the answer where a server leaves it in the text, between <think> tags."""

from collections.abc import Iterator
from typing import Literal

_OPEN, _CLOSE = "<think>", "</think>"

Piece = tuple[Literal["message", "reasoning"], str]


class ThinkTags:
    """Only a tag that opens the text counts. A tag may be split across deltas, so its start is held back."""

    def __init__(self) -> None:
        self._state: Literal["opening", "thinking", "closed", "answering"] = "opening"
        self._held = ""

    def feed(self, delta: str) -> Iterator[Piece]:
        text, self._held = self._held + delta, ""
        if self._state == "opening":
            start = text.lstrip("\n")
            if start.startswith(_OPEN):
                self._state, text = "thinking", start.removeprefix(_OPEN).lstrip("\n")
            elif _OPEN.startswith(start) and len(text) < 2 * len(_OPEN):
                self._held = text
                return
            else:
                self._state = "answering"
        if self._state == "thinking":
            thought, closed, text = text.partition(_CLOSE)
            if closed:
                self._state = "closed"
            elif (at := thought.rfind("<")) >= 0 and _CLOSE.startswith(thought[at:]):
                thought, self._held = thought[:at], thought[at:]
            yield "reasoning", thought
        if self._state == "closed" and (text := text.lstrip("\n")):
            self._state = "answering"
        yield "message", text

    def flush(self) -> Piece:
        held, self._held = self._held, ""
        return "reasoning" if self._state == "thinking" else "message", held
