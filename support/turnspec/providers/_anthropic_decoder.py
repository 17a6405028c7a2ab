"""The stream of Anthropic's Messages API."""

import json
from dataclasses import dataclass, field
from typing import Any

from turnspec.protocol import Usage
from turnspec.providers._bound_thinking import binding_of
from turnspec.providers.anthropic_request import as_input
from turnspec.providers.decoder import MAX_FRAME_BYTES, Decoder
from turnspec.providers.stream import CallStart
from turnspec.providers.transcript import CallPart, OpaquePart

_NORMAL_STOPS = frozenset({"end_turn", "stop_sequence", "tool_use"})
_OUT_OF_ROOM = frozenset({"max_tokens", "model_context_window_exceeded"})
_PIECES = {"signature_delta": "signature", "input_json_delta": "partial_json"}
_PROMPT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


@dataclass(slots=True)
class _Block:
    start: dict[str, Any]
    pieces: list[str] = field(default_factory=list)  # of its signature, or of its input


class AnthropicDecoder(Decoder):
    def __init__(self, max_frame_bytes: int = MAX_FRAME_BYTES) -> None:
        super().__init__(max_frame_bytes)
        self._blocks: dict[int, _Block] = {}
        self._latest = -1
        self._message = -1  # citations split one message into many blocks, which take the first one's index
        self._calls: dict[int, CallPart] = {}
        self._counts: dict[str, int] = {}
        self._stop_reason = "end_turn"
        self._binding: dict[str, str] = {}

    def answers(self, request: dict[str, Any]) -> None:
        self._binding = binding_of(request)

    def _read(self, event: dict[str, Any]) -> None:
        name = event.get("type")
        if name == "content_block_delta":
            self._delta(event["index"], event["delta"])
        elif name == "content_block_start":
            self._start(event["index"], event["content_block"])
        elif name == "content_block_stop":
            self._stop(event["index"])
        elif name == "message_start":
            self._count(event["message"].get("usage"))
        elif name == "message_delta":
            self._stop_reason = event["delta"].get("stop_reason") or self._stop_reason
            self._count(event.get("usage"))
        elif name == "message_stop":
            self._end()
        elif name == "error":
            self._report(event["error"])

    def _delta(self, index: int, delta: dict[str, Any]) -> None:
        kind = delta["type"]
        if kind == "text_delta":
            self._text(index if self._message < 0 else self._message, "message", delta["text"])
        elif kind == "thinking_delta":
            self._text(index, "reasoning", delta["thinking"])
        elif kind in _PIECES and (piece := delta[_PIECES[kind]]) != "":
            self._blocks[index].pieces.append(piece)
            self._weigh(index, piece)

    def _start(self, index: int, block: dict[str, Any]) -> None:
        self._blocks[index], self._latest = _Block(block), index
        if block["type"] == "text":
            self._message = index if self._message < 0 else self._message
            self._text(self._message, "message", block.get("text", ""))
            return
        self._end_text(self._message)
        self._message = -1
        if block["type"] == "thinking":
            self._text(index, "reasoning", block.get("thinking", ""))
        elif block["type"] == "tool_use":
            self._events.append(CallStart(block["id"], block["name"]))

    def _stop(self, index: int) -> None:
        block = self._blocks.pop(index)
        start, streamed = block.start, "".join(block.pieces)
        if start["type"] == "thinking":
            signature = streamed or start.get("signature")
            seal = {"signature": signature, **self._binding} if signature else None
            if seal and index not in self._open_blocks:
                self._events.append(OpaquePart(native={**start, "thinking": "", **seal}))
            self._end_text(index, seal)
        elif start["type"] == "redacted_thinking":
            self._events.append(OpaquePart(native=start | self._binding))
        elif start["type"] == "tool_use":
            arguments = streamed or json.dumps(start.get("input") or {}, ensure_ascii=False)
            self._calls[index] = CallPart(call_id=start["id"], name=start["name"], arguments=arguments)
        elif start["type"] != "text":
            self._events.append(
                OpaquePart(native=start | ({"input": as_input(streamed)} if streamed else {}))
            )

    def _count(self, usage: dict[str, Any] | None) -> None:
        if usage:
            self._counts |= {name: count for name, count in usage.items() if isinstance(count, int)}
            prompt_tokens = sum(self._counts.get(name, 0) for name in _PROMPT_COUNTS)
            self._events.append(Usage.of(prompt_tokens, self._counts.get("output_tokens", 0)))

    def _end(self) -> None:
        reason = self._stop_reason
        self._end_text(self._message)
        if reason in _NORMAL_STOPS:
            reason = "tool_calls" if self._calls else "stop"
        elif reason in _OUT_OF_ROOM:
            reason = "length"
            self._calls.pop(self._latest, None)  # its block may be closed, and its JSON may even parse
        elif reason != "pause_turn":
            self._calls.clear()
        self._events += self._calls.values()
        self._finish(reason)
