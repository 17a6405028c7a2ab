"""What looks like a credential, and the ways in which one gets written."""

import html
import os
import re
from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping
from contextlib import suppress
from json import dumps
from typing import Any
from urllib.parse import quote, quote_plus, unquote

_LONGEST = 8192  # of a value that is only guessed to be a credential
_LONGEST_IN_BASIC = 128
_SHORTEST, _SHORTEST_IN_A_FRAME = 6, 20
_DEEPEST = 8
_PASSWORD_NAME = re.compile(r"(pass(word|wd|phrase|code)?|pwd|secret)$", re.IGNORECASE)
_CREDENTIAL_NAME = re.compile(
    r"auth(?!or(?!iz))|cookie|credential|jwt|key|passw|secret|salt|token(?!iz)", re.IGNORECASE
)
_ABOUT_A_CREDENTIAL = re.compile(
    r"(domain|file|header|host|mode|model|name|path|prefix|type)$", re.IGNORECASE
)
# A field of JSON, a form, a query or a log. Fewer names count here than in settings.
_FIELD = re.compile(
    r"""(?=[ajpst]) (token|secret|password|jwt|(?:api|access|secret|private)[_-]?key)
        [\\"']{0,4} \ ?[:=]\ ? [\\"']{0,4} ((?:[^\s\\"'&,;{}\[\]]|\\/){6,})""",
    re.IGNORECASE | re.VERBOSE,
)
_FIELD_CUES = ("token", "secret", "password", "jwt", "key")  # these are far quicker to look for
_ADDRESS = re.compile(r"[\w+.-]{2,30}://|/[\w.-]{1,20}/")
_IN_AN_ADDRESS = re.compile(r"://[^/:@]*:([^/]+)@|[/=]([\w-]{20,})")
_WORD_IN_A_NAME = re.compile(r"[a-z]{0,15}(?:[A-Z][a-z]{2,14})*\d{0,4}")
_SCHEME = re.compile(r"(bearer|basic|token) +(\S+)", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]{1,15}|[\d.]{1,9}|\d{4}-\d\d-\d\d[T\d:.Z+-]*|[\w.+-]+@[\w-]+\.[a-z.]+")
_PLACEHOLDER = re.compile(
    r".{1,3}|[a-z]{4,5}|\d{4}|bearer|default|example|hidden|password|postgres|secret|undefined", re.IGNORECASE
)


def is_placeholder(secret: str) -> bool:
    """Whether it is so common, as `1` and `true` are, that hiding it everywhere would spoil a report."""
    return bool(_PLACEHOLDER.fullmatch(secret))


def is_address(text: str) -> bool:
    return bool(_ADDRESS.match(text))


def is_opaque(text: str, shortest: int = _SHORTEST) -> bool:
    """Whether it could be a key: it is no word, number, date, phrase or address."""
    return shortest <= len(text) <= _LONGEST and not (
        " " in text or _WORD.fullmatch(text) or is_address(text)
    )


def credentials_in(value: Any, name: str = "", depth: int = 0) -> Iterator[str]:
    """`name` is that of the field or the setting that holds the value."""
    if isinstance(value, Mapping | list):
        fields = value.items() if isinstance(value, Mapping) else ((name, each) for each in value)
        for inner_name, inner in fields if depth < _DEEPEST else ():
            yield from credentials_in(inner, str(inner_name), depth + 1)
    elif isinstance(value, str | int):
        text = str(value).strip()
        is_named = _CREDENTIAL_NAME.search(name) and not _ABOUT_A_CREDENTIAL.search(name)
        is_key = is_named and (is_opaque(text) or text.startswith("-----BEGIN"))
        if (is_key or _PASSWORD_NAME.search(name)) and len(text) <= _LONGEST and text[:1] + text[-1:] != "{}":
            yield text
        yield from _inside(text)


def tokens_in(text: str, shortest: int = _SHORTEST_IN_A_FRAME) -> Iterator[str]:
    """The credentials among a text's fields. A frame may well call one of the model's words a token."""
    folded = text.casefold()
    for name, found in _FIELD.findall(text) if any(cue in folded for cue in _FIELD_CUES) else ():
        if is_opaque(found, shortest) or (_PASSWORD_NAME.search(name) and len(found) <= _LONGEST):
            yield found.replace("\\/", "/")


def _inside(text: str) -> Iterator[str]:
    yield from tokens_in(text, _SHORTEST)
    if is_address(text) and len(text) <= _LONGEST:
        yield from (found[1] or found[2] for found in _IN_AN_ADDRESS.finditer(text) if not _is_a_name(found))
    if (header := _SCHEME.fullmatch(text)) and is_opaque(header[2]):
        yield header[2]
        with suppress(ValueError):
            yield b64decode(header[2], validate=True).decode().partition(":")[2]


def _is_a_name(found: re.Match[str]) -> bool:
    """Whether a long part of a path is made of words, or names a folder or file of this machine."""
    path, words = found.string[: found.end()].rpartition("://")[2], re.split("[-_]", found[0][1:])
    is_there = os.path.exists(path)  # noqa: PTH110 - it never raises
    return found[0][0] == "/" and (is_there or all(map(_WORD_IN_A_NAME.fullmatch, words)))


def spellings_of(secret: str) -> set[str]:
    """As it is, and as JSON, Python, HTML, a URL, a form and Basic authentication write it."""
    plain = {secret, unquote(secret)}
    data = secret.encode(errors="replace")
    in_json = {dumps(each, ensure_ascii=escaped)[1:-1] for each in plain for escaped in (True, False)}
    in_json |= {each.replace("/", "\\/") for each in in_json}
    spellings = {*plain, *in_json, *(dumps(each)[1:-1] for each in in_json), repr(secret)[1:-1]}
    spellings |= {escape(data, safe) for escape in (quote, quote_plus) for safe in ("", "/", "*", "!*'()")}
    if len(data) <= _LONGEST_IN_BASIC and not is_placeholder(secret):
        # After a user's name, it may begin at any of three places in a group of base64.
        for shift, mixed in enumerate((0, 2, 3)):
            spellings.add(b64encode(bytes(shift) + data).decode().rstrip("=")[mixed:])
    return {*spellings, html.escape(secret)}
