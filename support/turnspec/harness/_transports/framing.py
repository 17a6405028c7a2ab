"""Cutting a reply's bytes into frames. No I/O."""

import codecs
from collections.abc import Callable, Iterable, Iterator

from turnspec.harness._transports.stream import MAX_FRAME_BYTES, Chunk
from turnspec.protocol import SSEFrame
from turnspec.protocol.sse import FrameTooLarge, SSEParser


def _events(body: Iterable[bytes]) -> Iterator[Chunk]:
    parser = SSEParser(MAX_FRAME_BYTES)
    for piece in body:
        frames = parser.feed(piece)
        says_nothing = not frames and piece.endswith(b"\n")  # an empty line, or an event with no data
        yield Chunk(frames, int(says_nothing or piece.startswith(b":") or b"\n:" in piece))


def _lines(body: Iterable[bytes]) -> Iterator[Chunk]:
    """An empty line is a keep-alive, and the last line needs no line break."""
    unfinished = bytearray()
    for piece in body:
        _extend(unfinished, piece)
        if b"\n" in piece:
            *lines, unfinished = unfinished.split(b"\n")
            frames = [_frame(line) for line in lines if line.strip()]
            yield Chunk(frames, len(lines) - len(frames))
    if unfinished.strip():
        yield Chunk([_frame(unfinished)])


def _prefixed_lines(body: Iterable[bytes]) -> Iterator[Chunk]:
    """What comes before a line's first colon names its event."""
    for chunk in _lines(body):
        halves = (frame.data.partition(":") for frame in chunk.frames)
        yield chunk._replace(frames=[SSEFrame(data, event) for event, _, data in halves])


def _text(body: Iterable[bytes]) -> Iterator[Chunk]:
    """A piece can end in the middle of a character."""
    for text in codecs.iterdecode(body, "utf-8", errors="replace"):
        yield Chunk([SSEFrame(text)])


def _whole(body: Iterable[bytes]) -> Iterator[Chunk]:
    whole = bytearray()
    for piece in body:
        _extend(whole, piece)
        if piece.isspace():
            yield Chunk([], 1)
    yield Chunk([_frame(whole)])


def _frame(data: bytearray) -> SSEFrame:
    return SSEFrame(data.strip().decode("utf-8-sig", errors="replace"))


def _extend(frame: bytearray, piece: bytes) -> None:
    frame += piece
    if len(frame) > MAX_FRAME_BYTES:
        raise FrameTooLarge(f"A frame is larger than the limit of {MAX_FRAME_BYTES:,} bytes")


FRAMINGS: dict[str, Callable[[Iterable[bytes]], Iterator[Chunk]]] = {
    "sse": _events,
    "json-lines": _lines,
    "prefixed-lines": _prefixed_lines,
    "text": _text,
    "json": _whole,
}
