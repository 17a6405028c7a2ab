"""Replaces email addresses, phone numbers and keys. The same one always gets the same stand-in."""

import re
from collections import defaultdict
from typing import Any

_KEY_NAME = r"(?:pass(?:word|wd|phrase|code)|secret|token|(?:api|access|secret|private)[ _-]?key)"
_PHONE_NAME = r"(?:phone|mobile|cell|tel|fax|whatsapp|sms|call(?: me| us)?|text me|reach me|my number)"
_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----[^-]*(?:-----END [A-Z ]{0,30}-----)?"
    r"|(?<![\w-])(?:(?:[spr]k|gh[pousr]|github_pat|glpat|xox[a-z]|hf|gsk|xai|whsec|npm)[-_]|AIza|A[KS]IA)"
    r"(?=[\w-]{0,200}[\dA-Z])[\w-]{12,}"
    r"|(?<![\w-])eyJ[\w-]{8,}\.[\w-]+\.[\w-]*"
    r"|(?<![\w+])(?=[\w+]{0,200}\d)(?:(?=[\w+]{0,200}[A-Z])(?=[\w+]{0,200}[a-z])[\w+]{32,}=*|[\da-f]{32,}\b)",
    re.ASCII,
)
# A short key is known by the words before it.
_NAMED_KEY = re.compile(
    rf"(?:{_KEY_NAME}[\"'*`]{{0,3}}(?: is:?| ?[:=]) ?[\"'*`]{{0,3}}|\bBearer |\bBasic (?=\S{{12}}))"
    r"(?![a-z]{1,15}(?:[.,;:!?\"'*`)]{0,3}(?:\s|$)))([^\s\"'`]{4,}[^\s\"'`.,;)*])"
    rf"|{_KEY_NAME}[\"']?(?:=|: ?[\"'])([^\s\"'&]{{4,}})|password: (\S{{4,200}})$"
    r"|://[^\s/:@]{0,100}:([^\s/@]{1,200})@",
    re.IGNORECASE | re.MULTILINE,
)
_LETTER = r"[^\W\u3000-\ud7ff]"  # not of a script that runs its words together
_EMAIL = re.compile(
    rf"(?<!{_LETTER}){_LETTER}(?:{_LETTER}|[.%+'\u2019-]){{0,63}}(?:@|%40)"
    rf"(?:(?:{_LETTER}|-){{1,63}}\.){{1,8}}(?!\d){_LETTER}{{2,24}}"
)
_GAP = "[ \xa0\u202f.-]"
_PHONE = re.compile(
    rf"(?<![\w.+/#$-])(?:\+\d(?:(?:{_GAP}|[()]){{0,2}}\d){{7,14}}"
    rf"|(?:1{_GAP}?)?(?:\(\d{{3}}\){_GAP}?|\d{{3}}{_GAP})\d{{3}}{_GAP}\d{{4}}"
    rf"|(?!\d\d[./-]\d\d[./-]\d{{4}})\(?0[1-9](?:(?:{_GAP}|[)/]){{0,2}}\d){{8,10}})(?![\w-]|[.:]\d)",
    re.ASCII,
)
_NAMED_PHONE = re.compile(
    rf"(?i)(?<![a-z]){_PHONE_NAME}[^\d\n]{{0,20}}(?!\d{{4}}-\d\d-)(\d(?:[ .-]?\d){{6,14}})(?!\d)"
)
_STAND_INS = {
    "key": "replaced-key-{}",
    "email address": "person{}@example.com",
    "phone number": "+1-202-555-01{:02}",
}


class Redactor:
    """It is shown everything first, since a value may be told from its surroundings in only one place."""

    def __init__(self, everything: Any) -> None:
        self.replaced: dict[str, list[str]] = defaultdict(list)  # the stand-ins, by their kind
        self._stand_ins: dict[str, str] = {}
        self._note(everything)
        self._sizes: dict[str, list[int]] = defaultdict(list)  # of the values, by their first character
        for start, size in sorted({(each[0], -len(each)) for each in self._stand_ins}):
            self._sizes[start].append(-size)

    def redact(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.redact(name): self.redact(each) for name, each in value.items()}
        if isinstance(value, list):
            return [*map(self.redact, value)]
        if not isinstance(value, str):
            return self._stand_ins.get(str(value), value)
        pieces, at = [], 0
        while at < len(value):
            there = (value[at : at + size] for size in self._sizes.get(value[at], ()))
            found = next((each for each in there if each in self._stand_ins), value[at])
            pieces.append(self._stand_ins.get(found, found))
            at += len(found)
        return "".join(pieces)

    def _note(self, value: Any, name: str = "") -> None:
        if isinstance(value, dict | list):
            for inner_name, each in (
                value.items() if isinstance(value, dict) else ((name, it) for it in value)
            ):
                self._note(inner_name)
                self._note(each, inner_name)
        elif len(text := str(value)) > 3 and not isinstance(value, bool | None):
            if re.search(rf"(?i){_KEY_NAME}$", name):
                self._add("key", text)
            elif re.search(r"(?i)phone|mobile|^tel", name) and re.fullmatch(r"[\d ().+-]{7,25}", text):
                self._add("phone number", text)
            patterns = {_KEY: "key", _NAMED_KEY: "key", _EMAIL: "email address"}
            for pattern, kind in (patterns | {_PHONE: "phone number", _NAMED_PHONE: "phone number"}).items():
                for found in pattern.finditer(text):
                    self._add(kind, found[found.lastindex or 0])
                text = pattern.sub("\n", text)

    def _add(self, kind: str, value: str) -> None:
        if len(value) > 3 and value not in self._stand_ins:
            self._stand_ins[value] = stand_in = _STAND_INS[kind].format(len(self.replaced[kind]) + 1)
            self.replaced[kind].append(stand_in)
