"""A model call as bytes, and the pieces that the APIs' renderers share."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from secrets import token_hex, token_urlsafe
from typing import Any, NamedTuple

from turnspec.providers import CallPart, OpaquePart, TextPart
from turnspec.replay._reply import CallTool, Reply, Say, Think

Json = dict[str, Any]

# The frames of a block's deltas are rendered once, with these marks where they differ.
DELTA, NUMBER = "\0delta", "\0number"

_WORD = re.compile(r"\s*\S+|\s+")
_WORD_AND_SPACE = re.compile(r"\s*\S+\s*|\s+")
_ARGUMENT_DELTA = 24
_quoted = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def encode(value: Any) -> bytes:
    """JSON in UTF-8, where half a surrogate pair comes out as its JSON escape."""
    return _quoted(value).encode(errors="backslashreplace")


def frame(event: Json) -> bytes:
    name = f"event: {event['type']}\n".encode() if "type" in event else b""
    return b"%bdata: %b\n\n" % (name, encode(event))


class Span(NamedTuple):
    """One block of text: its deltas, and the frame that carries each."""

    kind: str
    deltas: Sequence[str]
    frames: Sequence[int]


@dataclass(slots=True)
class Wire:
    response_id: str
    frames: list[bytes] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)
    parts: list[TextPart | CallPart | OpaquePart] = field(default_factory=list)  # what a backend may replay
    seals: list[str] = field(default_factory=list)  # every form of its encrypted reasoning
    wanted_back: dict[str, tuple[str, Any]] = field(default_factory=dict)  # a field and its value, by call id
    framing: Callable[[Json], bytes] = frame

    def add(self, event: Json) -> None:
        self.frames.append(self.framing(event))

    def add_deltas(self, block: "Block", event: Json) -> None:
        """One frame for each of the block's deltas, with the delta for DELTA and its place for NUMBER."""
        head, tail = self.framing(event).split(encode(DELTA))
        first = len(self.frames)
        if encode(NUMBER) in head:
            before, after = head.split(encode(NUMBER))
            numbered = enumerate(block.deltas, first)
            self.frames += [b"%b%d%b%b%b" % (before, n, after, encode(text), tail) for n, text in numbered]
        else:
            self.frames += [head + encode(text) + tail for text in block.deltas]
        if block.kind != "call":
            self.spans.append(Span(block.kind, block.deltas, range(first, len(self.frames))))

    def position_after(self, words: str) -> int:
        """How many frames have gone out once these words have."""
        for span in self.spans if words else ():
            before, found, _ = joined(span.deltas).partition(words)
            if not found:
                continue
            remaining = len(_utf16(before + found))
            for delta, index in zip(span.deltas, span.frames, strict=True):
                if (remaining := remaining - len(_utf16(delta))) <= 0:
                    return index + 1
        return min(1, len(self.frames))


@dataclass(frozen=True, slots=True)
class Block:
    """A part of a reply, with the ids and the seal that a provider would give it."""

    kind: str  # message, reasoning or call
    text: str
    deltas: Sequence[str]
    whole: bool
    name: str = ""
    call_id: str | None = None
    serial: str = field(default_factory=lambda: token_hex(12))
    seal: str = field(default_factory=lambda: token_urlsafe(48))


def blocks_of(reply: Reply, *, whole_characters: bool = False) -> list[Block]:
    """With `whole_characters` no delta ends inside a surrogate pair, which some APIs cannot write."""
    unfinished = reply.fault is not None or reply.stop == "length"
    last = len(reply.parts) - 1
    word = _WORD_AND_SPACE if reply.spaces_trail else _WORD
    blocks = [
        _block(part, word, whole=at < last or not unfinished, whole_characters=whole_characters)
        for at, part in enumerate(reply.parts)
    ]
    size = reply.delta_size
    return [replace(block, deltas=_cut(block.text, size)) for block in blocks] if size else blocks


def _cut(text: str, size: int) -> list[str]:
    return [text[at : at + size] for at in range(0, len(text), size)]


def _block(
    part: Say | Think | CallTool, word: re.Pattern[str], *, whole: bool, whole_characters: bool
) -> Block:
    if isinstance(part, CallTool):
        text = part.arguments if whole else part.arguments[: len(part.arguments) // 2]
        return Block("call", text, _cut(text, _ARGUMENT_DELTA), whole, part.name, part.call_id)
    if isinstance(part, Say) and part.delta_size and whole_characters:
        deltas = _cut(part.text, part.delta_size)
    elif isinstance(part, Say) and part.delta_size:
        units, step = _utf16(part.text), 2 * part.delta_size
        deltas = [
            units[at : at + step].decode("utf-16-le", "surrogatepass") for at in range(0, len(units), step)
        ]
    else:
        deltas = word.findall(part.text)
    return Block("message" if isinstance(part, Say) else "reasoning", part.text, deltas, whole)


def joined(deltas: Sequence[str]) -> str:
    """The deltas as one text, with surrogate pairs made whole."""
    return _utf16("".join(deltas)).decode("utf-16-le", "surrogatepass")


def _utf16(text: str) -> bytes:
    return text.encode("utf-16-le", "surrogatepass")
