"""Other people's text: hiding secrets in it, cutting it, and showing what cannot be printed."""

import re
from collections.abc import Iterable
from itertools import takewhile
from json import dumps
from operator import eq
from urllib.parse import quote

HIDDEN = "[hidden]"
CUT_MARK = re.compile(r"(\[… \d[\d,]{0,20} characters? cut …\])")
# Controls other than tab and line feed, the marks that reorder text, and what XML or UTF-8 cannot hold.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_CONTEXT = 200
_DIFFERENCE = 1500


def count_of(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{seconds:.1f} s"


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def cut_mark(characters: int) -> str:
    return f"[… {count_of(characters, 'character')} cut …]"


def shorten(text: str, limit: int, *, head_share: float = 0.75) -> str:
    """Both ends of a long text, around a mark that says how much is missing."""
    if len(text) <= limit or len(text) <= limit + len(cut_mark(len(text))):
        return text
    head = int(limit * head_share)
    tail = len(text) - limit + head
    cut_before = sum(int(re.sub(r"\D", "", mark)) - len(mark) for mark in CUT_MARK.findall(text, head, tail))
    return text[:head] + cut_mark(tail - head + cut_before) + text[tail:]


def _shared_start(first: str, second: str) -> int:
    return sum(takewhile(bool, map(eq, first, second)))


def around_difference(expected: str, seen: str) -> tuple[str, str]:
    """Both texts, cut so that the place where they part is kept."""
    start = _shared_start(expected, seen)
    end = _shared_start(expected[start:][::-1], seen[start:][::-1])
    before = shorten(expected[:start], _CONTEXT, head_share=0.25)
    after = shorten(expected[len(expected) - end :], _CONTEXT)
    first, second = (shorten(text[start : len(text) - end], _DIFFERENCE) for text in (expected, seen))
    return before + first + after, before + second + after


def _writable(text: str) -> str:
    """Half of a surrogate pair, which a JSON stream can carry, cannot be written to a file."""
    return text.encode(errors="backslashreplace").decode()


class Censor:
    """Hides a run's secrets. Text passes through it before it is cut, since half a key matches nothing."""

    def __init__(self, secrets: Iterable[str]) -> None:
        spellings = {
            spelling
            for secret in filter(None, map(str.strip, secrets))
            for spelling in (secret, dumps(secret)[1:-1], quote(secret, safe=""))
        }
        # A placeholder key such as "x" is hidden where it stands alone, not inside every word.
        self._patterns = {
            secret: re.escape(secret) if len(secret) >= 8 else rf"(?<!\w){re.escape(secret)}(?!\w)"
            for secret in sorted(spellings, key=len, reverse=True)
        }

    def finds_secret_in(self, text: str) -> bool:
        return self._without_secrets(text) != text

    def hide(self, text: str) -> str:
        return _writable(self._without_secrets(text))

    def excerpt(self, text: str, limit: int = 4000) -> str:
        return _writable(shorten(self._without_secrets(text), limit))

    def optional(self, text: str | None, limit: int = 4000) -> str | None:
        return None if text is None else self.excerpt(text, limit)

    def _without_secrets(self, text: str) -> str:
        for secret, pattern in self._patterns.items():
            if secret in text:
                text = re.sub(pattern, HIDDEN, text)
        return text
