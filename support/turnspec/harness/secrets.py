"""The run's secrets, and the one function that hides them. Only output is hidden: checks see the real text.

`SECRETS` is this process's registry. A job sends its parent `SECRETS.known()`, for `SECRETS.add(*known)`.
"""

import re
from collections.abc import Iterator
from typing import Any

from turnspec.harness._credentials import credentials_in, is_address, is_placeholder, spellings_of

HIDDEN = "[hidden]"
_DISTINCTIVE = 8  # a shorter secret is hidden only where it stands alone
_PART, _PART_OF_A_PHRASE = 12, 24  # this much of a longer one is recognised, whatever cut it
_EVERY_PART_WITHIN, _SPARSE_STEP = 128, 4  # further into a secret, fewer parts are kept, to save memory
_ANCHOR = 4
_STRIDE = _DISTINCTIVE - _ANCHOR + 1  # so that an anchor is looked up within the start of every part
_ALONE = r"(?:(?<!\w)|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
_LABELLED = r"(?:(?i:pass(?:word|wd)?|secret|token|key)[\\\"']{0,4}\ ?[:=]\ ?[\\\"']{0,4}|Bearer\ )"
_URL_PASSWORD = re.compile(r"://[^\s/:@\"']{0,100}:([^\s/\"']{1,300})@")


class Secrets:
    def __init__(self, *secrets: str) -> None:
        self._known: dict[str, None] = {}
        self._followed: list[set[str]] = []
        self._parts: dict[int, set[str]] = {}  # by their length
        self._anchors: set[str] = set()
        self._short: dict[str, set[str]] = {_ALONE: set(), _LABELLED: set()}  # by what must come before
        self.add(*secrets)

    def add(self, *secrets: str | None) -> None:
        new = [each.strip() for each in secrets if each and each not in self._known]
        for secret in (*new, *credentials_in(new)):  # such as the password in an address
            if secret and secret not in self._known:
                for spelling in spellings_of(secret):
                    self._index(spelling, secret)
                self._known[secret] = None

    def add_fields(self, value: Any) -> None:
        """Adds whatever looks like a credential in JSON, in settings by name, or in a text."""
        self.add(*credentials_in(value))

    def follow(self, secrets: set[str]) -> None:
        """Adds all that a growing set will ever hold."""
        self._followed.append(secrets)

    def known(self) -> list[str]:
        self._catch_up()
        return [*self._known]

    def hide(self, text: str, numbers: dict[str, int] | None = None) -> str:
        """Takes linear time. Texts that share `numbers` get a different mark for each thing hidden."""
        self._catch_up()
        spans: list[list[int]] = []
        for start, end in sorted(self._spans(text)):
            if spans and start <= spans[-1][1]:
                spans[-1][1] = max(end, spans[-1][1])
            else:
                spans.append([start, end])
        pieces, shown_from = [], 0
        for start, end in spans:
            number = numbers is not None and numbers.setdefault(text[start:end], len(numbers) + 1)
            pieces += [text[shown_from:start], f"[hidden {number}]" if number else HIDDEN]
            shown_from = end
        return "".join([*pieces, text[shown_from:]])

    def _catch_up(self) -> None:
        for secrets in self._followed:
            self.add(*secrets)

    def _index(self, spelling: str, secret: str) -> None:
        if is_placeholder(secret) or len(spelling) < _DISTINCTIVE:
            self._short[_LABELLED if is_placeholder(secret) else _ALONE].add(spelling)
            return
        # Parts of an address, and short parts of a phrase, turn up in other texts.
        size = len(spelling) if is_address(secret) else _PART_OF_A_PHRASE if " " in spelling else _PART
        last = len(spelling) - (size := min(size, len(spelling)))
        starts = {*range(min(last, _EVERY_PART_WITHIN)), *range(0, last, _SPARSE_STEP), last}
        self._parts.setdefault(size, set()).update([spelling[at : at + size] for at in starts])
        self._anchors.update([spelling[at : at + _ANCHOR] for at in range(last + _STRIDE)])

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        anchors, by_size = self._anchors, [*self._parts.items()]
        for anchor in [at for at in range(0, len(text), _STRIDE) if text[at : at + _ANCHOR] in anchors]:
            for at in range(max(anchor - _STRIDE + 1, 0), anchor + 1):
                yield from ((at, at + size) for size, parts in by_size if text[at : at + size] in parts)
        for before, short in self._short.items():
            if present := sorted((each for each in [*short] if each in text), key=len, reverse=True):
                pattern = rf"{before}({'|'.join(map(re.escape, present))})(?!\w)"
                yield from (found.span(1) for found in re.finditer(pattern, text))
        yield from (found.span(1) for found in _URL_PASSWORD.finditer(text) if "[hidden" not in found[1])


SECRETS = Secrets()
hide = SECRETS.hide
