"""Replaces email addresses, phone numbers and keys. The same one always gets the same stand-in."""

import re
from collections import defaultdict
from typing import Any

_PASSWORD = r"(?:pass(?:word|wd|phrase|code)|pwd)"  # noqa: S105 - its names
_KEY_NAME = rf"(?:{_PASSWORD}|secret|token|authorization|(?:api|access|secret|private)[ _-]?key)"
_NO_KEY_NAME = r"(?i)(next|max|(next_?)?page)_?token"
_PHONE_NAME = r"(?:phone|mobile|cell(?!ar)|tel(?!l)|fax|whatsapp|sms|call(?!ed)|text me|reach me|my number)"
_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----(?:[^-]++|-(?!-))*+(?:-----END [A-Z ]{0,30}-----)?"
    r"|(?<![\w-])(?![spr]k_(?!live|test)[a-z_]{1,80}\d{0,4}\b)"  # which is a name in a database
    r"(?:(?:[spr]k|gh[pousr]|github_pat|glpat|xox[a-z]|hf|gsk|xai|whsec|npm)[-_]|AIza|A[KS]IA)"
    r"(?=[\w-]{0,200}[\dA-Z])[\w-]{12,}"
    r"|(?<![\w-])(?:eyJ[\w-]{8,}\.[\w-]+\.[\w-]*|SG\.[\w-]{16,}\.[\w-]+|ya29\.[\w-]{20,})"
    r"|(?<=hooks\.slack\.com/services/)[\w/]+"
    # A long run of letters and digits. With slashes, it has an AWS key's length. With dashes, it is no title.
    r"|(?<![\w+/.])(?=[\w+/]{0,39}\d)(?=[\w+/]{0,39}[A-Z]{2})(?=[\w+/]{0,39}[a-z])[A-Za-z\d+/]{40}(?![\w+/])"
    r"|(?<![\w+-])(?=[\w+-]{0,200}\d)(?=[\w+-]{0,200}[a-z][A-Z]{2})[\w+-]{32,}=*"
    r"|(?<![A-Za-z\d+])(?=[A-Za-z+]{0,200}\d)"
    r"(?:(?=[a-z\d+]{0,200}[A-Z])(?=[A-Z\d+]{0,200}[a-z])[A-Za-z\d+]{32,}=*|[\da-f]{32,}\b)",
    re.ASCII,
)
_QUOTES, _SPACE = r"[\"'*`]{0,3}", r" {0,4}(?:\r?\n)?(?!Bearer |Basic |https?://|```)"
_WORD = r"(?-i:[A-Za-z][a-z]{0,14}(?:-[a-z]{1,12}|(?:\.[a-z_]\w{0,20}){1,4})?|[A-Z]{1,15})"
_WORD_OR_CODE = rf"{_WORD}[.,;:!?\"'*`)]{{0,3}}(?:\s|$)|[a-z][\w.]{{0,40}}\([\"')]"
# A short key is known by the words before it. One that could be a word, or code, needs surer signs.
_NAMED_KEY = re.compile(
    rf"(?:{_KEY_NAME}{_QUOTES}(?:(?: for \S{{1,40}})? is:?| {{0,4}}[:=]){_SPACE}{_QUOTES}"
    rf"|\bBearer |\bBasic (?=\S{{12}}))(?!{_WORD_OR_CODE})([^\s\"'`]{{3,}}[^\s\"'`.,;)*])"
    rf"|{_KEY_NAME}[\"']?(?:=| {{0,4}}[:=] {{0,4}}[\"'])(?!Bearer |Basic )([^\s\"'&]{{4,}})"
    rf"|{_PASSWORD}:{_SPACE}(\S{{4,200}})\r?$"
    rf"|\bmy {_PASSWORD} is (?!wrong|invalid|incorrect|expired|correct|weak)([a-z]{{4,40}})\.?\r?$"
    r"|\bpin(?: is|:) (\d{4,8})\b"
    r"|://[^\s/:@]{0,100}:([^\s/]{1,200})@",
    re.IGNORECASE | re.MULTILINE,
)
_LETTER = r"[^\W\u3000-\ud7ff]"  # not of a script that runs its words together
_EMAIL = re.compile(
    rf"(?<!{_LETTER}){_LETTER}(?:{_LETTER}|[.%+'\u2019-]){{0,63}}(?:@|%40)"
    rf"(?:(?:{_LETTER}|-){{1,63}}\.){{1,8}}(?!\d){_LETTER}{{2,24}}"
)
_GAP = "[ \xa0\u202f\u2010-\u2015.-]"
_PHONE = re.compile(
    rf"(?<![\w+#$-])(?<!\d\.)(?<![a-z]/)(?:(?:\+|00(?=[1-9]\d{{0,2}} ))\d(?:(?:{_GAP}|[()]){{0,2}}\d){{7,14}}"
    rf"|(?:1{_GAP}?)?(?:\(\d{{2,3}}\){_GAP}?\d{{3,5}}{_GAP}?|\d{{3}}{_GAP}\d{{3}}{_GAP}|\d{{3}}-\d{{3}})\d{{4}}"
    rf"|(?!\d\d[./-]\d\d[./-]\d{{4}})(?<!/)\(?0[1-9](?:(?:{_GAP}|[)/]){{0,2}}\d){{8,10}})"
    r"(?!(?!x\d)[\w-]|[.:]\d)",
    re.ASCII,
)
_NAMED_PHONE = re.compile(
    rf"(?i)(?<![a-z]){_PHONE_NAME}[^\d\n]{{0,20}}"
    r"(?!\d{4}-\d\d-|\d\d[./-]\d\d[./-]\d{4})(\d(?:[ .-]?\d){6,14})(?!\d)"
)
_SHORT = 8  # a value with fewer characters may turn up inside a word or a number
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
            around = (
                value[at - 1 : at] + value[at + len(found) : at + len(found) + 1]
                if 1 < len(found) < _SHORT
                else ""
            )
            found = value[at] if any(each.isascii() and each.isalnum() for each in around) else found
            pieces.append(self._stand_ins.get(found, found))
            at += len(found)
        return "".join(pieces)

    def _note(self, value: Any, name: str = "") -> None:
        if isinstance(value, dict | list):
            for inner_name, each in (
                value.items() if isinstance(value, dict) else ((name, it) for it in value)
            ):
                self._note(inner_name)
                self._note(each, name if re.search(rf"(?i){_PASSWORD}$", name) else inner_name)
        elif len(text := str(value)) > 3 and not isinstance(value, bool | None):
            is_a_pin = name.lower() == "pin" and text.isdecimal()
            if is_a_pin or (re.search(rf"(?i){_KEY_NAME}$", name) and not re.fullmatch(_NO_KEY_NAME, name)):
                self._add("key", text.removeprefix("Bearer "))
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
