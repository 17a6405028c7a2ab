"""Other people's text: hiding secrets in it, cutting it, and showing what cannot be printed."""

import re
from functools import lru_cache
from itertools import takewhile
from operator import eq

from turnspec.harness.secrets import SECRETS, Secrets

CUT_MARK = re.compile(r"(\[… \d[\d,]{0,20} characters? cut …\])")
# Controls other than tab and line feed, the marks that reorder text, and what XML or UTF-8 cannot hold.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_CONTEXT = 200
_DIFFERENCE = 1500
_REMEMBERED = 2048
_MARGIN = 500  # what is further than this from all that will be shown is not searched for secrets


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
    """Makes text fit for a report: its secrets are hidden, and only then is it cut. Make one for each use."""

    def __init__(self, secrets: Secrets = SECRETS) -> None:
        self._secrets = secrets
        self._hide = lru_cache(_REMEMBERED)(secrets.hide)
        self.excerpt = lru_cache(_REMEMBERED)(self._excerpt)  # most of what a model is sent is sent again

    def finds_secret_in(self, text: str, limit: int) -> bool:
        """In as much of its start as will be shown."""
        return self._hide(start := text[: limit + _MARGIN]) != start

    def hide(self, text: str) -> str:
        return _writable(self._hide(text))

    def compared(self, expected: str, seen: str) -> tuple[str, str]:
        """Texts that differ only in their secrets get numbered marks, so that they still differ."""
        first, second = self._hide(expected), self._hide(seen)
        if first == second and expected != seen:
            numbers: dict[str, int] = {}
            first, second = (self._secrets.hide(text, numbers) for text in (expected, seen))
        return around_difference(_writable(first), _writable(second))

    def _excerpt(self, text: str, limit: int = 4000) -> str:
        return _writable(shorten(self._hide(shorten(text, limit + 4 * _MARGIN)), limit))

    def optional(self, text: str | None, limit: int = 4000) -> str | None:
        return None if text is None else self.excerpt(text, limit)
