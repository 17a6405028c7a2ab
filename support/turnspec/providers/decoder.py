"""What the stream decoders share: framing, text blocks, and the ways a stream can fail. No I/O."""

import json
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping
from typing import Any, Literal

from pydantic_core import from_json

from turnspec.protocol.sse import FrameTooLarge, SSEParser
from turnspec.providers.rejections import TOO_LONG, says_too_long
from turnspec.providers.stream import Finish, ModelEvent, ProviderError, TextDelta, TextEnd, TextStart
from turnspec.providers.transcript import MAX_CALL_BYTES, Native

MAX_FRAME_BYTES = 16 * 1024 * 1024
TOO_LARGE = "item_too_large"

_PASSING_TROUBLE = frozenset(
    {
        "api_error",
        "overloaded_error",
        "rate_limit_error",
        "rate_limit_exceeded",
        "server_error",
        "server_is_overloaded",
        "timeout_error",
    }
)


def too_large(limit: int) -> str:
    return f"An item grew past the limit of {limit:,} bytes (TURNSPEC_MAX_ITEM_BYTES)."


def _parse(data: str) -> Any:
    try:
        return from_json(data)
    except ValueError:
        return json.loads(data)  # slower, but it accepts half a surrogate pair, which a delta can hold


class Decoder(ABC):
    """Bytes of one model call in, ModelEvents out.

    A failure is kept until `close`, so the events that came before it are never lost.
    """

    def __init__(self, max_frame_bytes: int = MAX_FRAME_BYTES) -> None:
        self.ended = False
        self.max_call_bytes = MAX_CALL_BYTES
        self._call_bytes: Counter[int] = Counter()
        self._limit = max_frame_bytes
        self._parser = SSEParser(max_frame_bytes)
        self._failure: ProviderError | None = None
        self._events: list[ModelEvent] = []
        self._open_blocks: dict[int, None] = {}

    def answers(self, request: dict[str, Any]) -> None:  # noqa: B027 - only some need to know
        """Says which request the stream answers."""

    def feed(self, chunk: bytes) -> list[ModelEvent]:
        """The events that this chunk completes, with neighbouring deltas of one block merged."""
        self._events = []
        try:
            # In slices, so that a frame over the limit cannot take good frames before it down too.
            for start in range(0, len(chunk), self._limit):
                for frame in self._parser.feed(chunk[start : start + self._limit]):
                    if self.ended:
                        return self._events
                    self._read_frame(frame.data)
        except FrameTooLarge:
            message = f"The provider sent a frame larger than the limit of {self._limit:,} bytes"
            self._fail(ProviderError("provider_frame_too_large", message))
        return self._events

    def close(self) -> list[ModelEvent]:
        """The last events, once no more bytes will come. Raises ProviderError unless the call ended well."""
        self._events = []
        if not self.ended:
            self._body_ended()
        if self._failure:
            raise self._failure
        if not self.ended:
            message = "The provider's stream broke off before the answer was finished"
            raise ProviderError("provider_cut", message, retryable=True)
        return self._events

    @abstractmethod
    def _read(self, event: dict[str, Any]) -> None: ...

    def _body_ended(self) -> None:  # noqa: B027 - most APIs end with an event
        """The body ended before the call did."""

    def _done_came(self) -> None:  # noqa: B027 - gateways add it to APIs where it means nothing
        """A frame said [DONE]."""

    def _read_frame(self, data: str) -> None:
        try:
            self._read(_parse(data))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            if data.strip() == "[DONE]":
                self._done_came()
            elif data.strip():
                message = f"The provider sent a malformed frame{_fault_in(error)}: {data[:120]!r}"
                self._fail(ProviderError("provider_malformed", message))

    def _text(self, block: int, kind: Literal["message", "reasoning"], text: str) -> None:
        if type(text) is not str:
            raise TypeError("its text is not a string")
        if not text:
            return
        events = self._events
        if events and type(last := events[-1]) is TextDelta and last.block == block:
            last.text += text
            return
        if block not in self._open_blocks:
            self._open_blocks[block] = None
            events.append(TextStart(block, kind))
        events.append(TextDelta(block, text))

    def _weigh(self, block: int, piece: str) -> None:
        """Counts a piece of a call, which nobody else sees until the call is whole."""
        if type(piece) is not str:
            raise TypeError("its text is not a string")
        self._call_bytes[block] += len(piece.encode(errors="replace"))
        if self._call_bytes[block] > self.max_call_bytes:
            self._fail(ProviderError(TOO_LARGE, too_large(self.max_call_bytes)))

    def _end_text(self, block: int, native: Native | None = None) -> None:
        if block in self._open_blocks:
            del self._open_blocks[block]
            self._events.append(TextEnd(block, native))

    def _finish(self, reason: str) -> None:
        for block in list(self._open_blocks):
            self._end_text(block)
        self._events.append(Finish(reason))
        self.ended = True

    def _report(self, error: Mapping[str, Any]) -> None:
        kind = error.get("code") or error.get("type") or "error"
        message = f"The provider reported {kind}: {error.get('message') or 'no reason given'!s:.500}"
        passing = kind == 429 or kind >= 500 if isinstance(kind, int) else kind in _PASSING_TROUBLE
        code = TOO_LONG if says_too_long(message) else "provider_error"
        self._fail(ProviderError(code, message, retryable=passing))

    def _fail(self, failure: ProviderError) -> None:
        if not self.ended:
            self._failure, self.ended = failure, True


def _fault_in(error: Exception) -> str:
    if isinstance(error, KeyError):
        return (
            f", which has no {error}" if isinstance(error.args[0], str) else ", for a block that never began"
        )
    if isinstance(error, json.JSONDecodeError):
        return ", which is not JSON"
    return f" ({' '.join(str(error).split()):.200})"
