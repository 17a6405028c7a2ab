"""A provider's frames, sorted into model calls and read by the same decoders that read the network."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Final, Literal

from turnspec.protocol import Usage
from turnspec.providers import (
    CallPart,
    CallStart,
    Finish,
    ModelEvent,
    OpaquePart,
    ProviderError,
    TextDelta,
    TextEnd,
    TextPart,
    TextStart,
)
from turnspec.providers.catalogue import PROVIDERS
from turnspec.providers.chat_decoder import ChatDecoder
from turnspec.replay._reply import CallTool, Reply, Say, Think
from turnspec.replay._wire import Span, Wire, joined

ProviderId = Literal["openai", "openai-chat", "anthropic"]

_FRAME_END = re.compile(r"(?>\r\n|\r|\n){2,}")
_EVENT = re.compile(rb"^data: *\{", re.MULTILINE)
_OPENING = re.compile(rb'"type":\s*"(?:(?P<openai>response\.created)|(?P<anthropic>message_start))"')
_TRAILER = re.compile(rb'"type":\s*"(response\.failed|ping)"')
_SEAL = re.compile(rb'"encrypted_content":\s*("[^"]+")')
_STOPS: Final = ("length", "refusal", "content_filter")
_RESPONSE_ID = re.compile(rb'"id":\s*"([^"]*)"')


class BrokenChunk(ValueError):
    def __init__(self, number: int, problem: str) -> None:
        super().__init__(f"chunk {number}: {problem}")


@dataclass(frozen=True, slots=True)
class FixtureCall:
    """One model call of a fixture: its exact bytes, and the same content as a Reply."""

    api: ProviderId
    reply: Reply
    wire: Wire
    event_delay_ms: float
    finish_reason: str | None
    usage: Usage | None
    failure: ProviderError | None

    @property
    def ends_turn(self) -> bool:
        return self.finish_reason not in {"tool_calls", "pause_turn"}


def frames_in(text: str) -> tuple[list[str], str]:
    """The whole frames, each with the blank line that ends it, and what is left over."""
    ends = [0, *(found.end() for found in _FRAME_END.finditer(text))]
    return [text[start:end] for start, end in pairwise(ends)], text[ends[-1] :]


def numbered_frames(chunks: Sequence[str]) -> Iterator[tuple[int, bytes]]:
    for number, chunk in enumerate(chunks, 1):
        frames, rest = frames_in(chunk)
        if rest.strip():
            raise BrokenChunk(number, r'a frame must end with a blank line ("\n\n")')
        yield from ((number, frame.encode(errors="backslashreplace")) for frame in frames)


def calls_in(provider: ProviderId, chunks: Sequence[str], event_delay_ms: float = 0) -> list[FixtureCall]:
    readings = [_Reading(provider)]
    for number, frame in numbered_frames(chunks):
        if readings[-1].is_over_at(frame):
            readings.append(_Reading(provider))
        if opening := _OPENING.search(frame):
            if opening.lastgroup != provider:
                raise BrokenChunk(
                    number, f"this call is {opening.lastgroup}'s, but the fixture is {provider}'s"
                )
            if readings[-1].opened:
                raise BrokenChunk(
                    number, "a model call begins before the last one has had its terminal event"
                )
            readings[-1].opened = True
        readings[-1].add(frame)
        failure = readings[-1].failure() if readings[-1].decoder.ended else None
        if failure and failure.code != "provider_error":
            raise BrokenChunk(number, failure.message)
    return [reading.call(event_delay_ms) for reading in readings]


class _Reading:
    def __init__(self, provider: ProviderId) -> None:
        self.decoder = PROVIDERS[provider].decoder()
        self.opened = False
        self._provider = provider
        self._wire = Wire("")
        self._order: list[int | str] = []  # of text blocks and of calls
        self._texts: dict[int, tuple[Literal["message", "reasoning"], list[str], list[int]]] = {}
        self._calls: dict[str, CallTool] = {}
        self._usage: Usage | None = None
        self._reason: str | None = None

    def is_over_at(self, frame: bytes) -> bool:
        """Whether this frame belongs to the next call."""
        if isinstance(self.decoder, ChatDecoder) and self.decoder.finish_word:  # [DONE] may never come
            found = _RESPONSE_ID.search(frame)
            if found and found[1].decode() not in {"", self._wire.response_id}:
                return True
        return self.decoder.ended and bool(_EVENT.search(frame)) and not _TRAILER.search(frame)

    def add(self, frame: bytes) -> None:
        for event in self.decoder.feed(frame):
            self._apply(event)
        self._wire.frames.append(frame)
        self._wire.seals += map(json.loads, _SEAL.findall(frame))
        if not self._wire.response_id and (found := _RESPONSE_ID.search(frame)):
            self._wire.response_id = found[1].decode()

    def failure(self) -> ProviderError | None:
        try:
            for event in self.decoder.close():
                self._apply(event)
        except ProviderError as failure:
            return failure
        return None

    def call(self, event_delay_ms: float) -> FixtureCall:
        failure = self.failure()
        usage = self._usage or Usage()
        self._wire.spans = [Span(*text) for text in self._texts.values()]
        reply = Reply(
            parts=tuple(map(self._part, self._order)),
            usage=(usage.prompt_tokens, usage.completion_tokens),
            stop=next((stop for stop in _STOPS if stop == self._reason), "stop"),
            fault=None if failure is None else "error" if self.decoder.ended else "closed",
        )
        return FixtureCall(
            self._provider, reply, self._wire, event_delay_ms, self._reason, self._usage, failure
        )

    def _part(self, key: int | str) -> Say | Think | CallTool:
        if isinstance(key, str):
            return self._calls[key]
        kind, deltas, _ = self._texts[key]
        return Say(joined(deltas)) if kind == "message" else Think(joined(deltas))

    def _apply(self, event: ModelEvent) -> None:
        match event:
            case TextStart(block, kind):
                self._order.append(block)
                self._texts[block] = (kind, [], [])
            case TextDelta(block, text):
                self._texts[block][1].append(text)
                self._texts[block][2].append(len(self._wire.frames))
            case TextEnd(block, native):
                kind, deltas, _ = self._texts[block]
                self._wire.parts.append(TextPart(kind=kind, text=joined(deltas), native=native))
            case CallStart(call_id, name):
                self._order.append(call_id)
                self._calls[call_id] = CallTool(name, call_id=call_id)
            case CallPart():
                self._calls[event.call_id] = CallTool(event.name, event.arguments, event.call_id)
                self._wire.parts.append(event)
            case OpaquePart():
                self._wire.parts.append(event)
            case Usage():
                self._usage = event
            case Finish(reason):
                self._reason = reason
