"""An incremental parser for server-sent events (WHATWG HTML, section 9.2).

It works on bytes, where only CR and LF end a line and a split character is no special case. The parsers in
httpx and httpx-sse lose the event after a BOM, invent events for keep-alives, or split at U+2028.
"""

import re
from codecs import BOM_UTF8
from typing import NamedTuple

from turnspec.protocol.events import ProtocolError

# One whole frame as providers write it, which is what nearly every chunk of a paced answer is.
_PLAIN_FRAME = re.compile(rb"(?:event: ([^\r\n]*)\n)?data: (.*)\n\n")


class FrameTooLarge(ProtocolError):
    """A frame passed the parser's limit before it ended."""


class SSEFrame(NamedTuple):
    data: str
    event: str = ""
    id: str = ""


class SSEParser:
    def __init__(self, max_frame_bytes: int) -> None:
        self._limit = max_frame_bytes
        self._line = bytearray()
        self._data: list[bytes] = []
        self._data_bytes = 0
        self._event = self._id = ""
        self._first_line = True
        self._after_cr = False

    def feed(self, chunk: bytes) -> list[SSEFrame]:
        """The frames that this chunk completes. One left open when the stream ends is never given."""
        if (
            not (self._line or self._data or self._event or self._first_line)
            and len(chunk) <= self._limit
            and (plain := _PLAIN_FRAME.fullmatch(chunk))
            and b"\r" not in chunk
        ):
            self._after_cr = False
            event, data = plain.groups(b"")
            return [SSEFrame(data.decode(errors="replace"), event.decode(errors="replace"), self._id)]
        frames: list[SSEFrame] = []
        for line in self._lines(chunk):
            if line:
                self._read_field(line)
                continue
            if self._data:
                frames.append(
                    SSEFrame(b"\n".join(self._data).decode(errors="replace"), self._event, self._id)
                )
            self._data, self._data_bytes, self._event = [], 0, ""
        self._check_size(len(self._line) - len(b"data: "))
        return frames

    def _lines(self, chunk: bytes) -> list[bytes]:
        if not chunk:
            return []
        if self._after_cr:
            chunk = chunk.removeprefix(b"\n")
        self._after_cr = chunk.endswith(b"\r")
        lines = chunk.splitlines()
        rest = lines.pop() if lines and not chunk.endswith((b"\n", b"\r")) else b""
        if lines and self._line:
            lines[0] = bytes(self._line) + lines[0]
            self._line.clear()
        if lines and self._first_line:
            lines[0], self._first_line = lines[0].removeprefix(BOM_UTF8), False
        self._line += rest
        return lines

    def _read_field(self, line: bytes) -> None:
        name, _, value = line.partition(b":")
        value = value.removeprefix(b" ")
        if name == b"data":
            self._check_size(self._data_bytes + len(value))
            self._data.append(value)
            self._data_bytes += len(value) + 1
        elif name == b"event":
            self._event = value.decode(errors="replace")
        elif name == b"id" and b"\0" not in value:
            self._id = value.decode(errors="replace")

    def _check_size(self, size: int) -> None:
        if size > self._limit:
            raise FrameTooLarge(f"A frame is larger than the limit of {self._limit:,} bytes")
