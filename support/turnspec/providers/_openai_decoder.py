"""The stream of OpenAI's Responses API. Blocks are numbered by `output_index`, or else by item id."""

from typing import Any, Literal

from turnspec.protocol import Usage
from turnspec.providers.decoder import MAX_FRAME_BYTES, Decoder
from turnspec.providers.stream import CallStart
from turnspec.providers.transcript import CallPart, Native, OpaquePart

_DELTAS: dict[str, Literal["message", "reasoning"]] = {
    "response.output_text.delta": "message",
    "response.refusal.delta": "message",
    "response.reasoning_summary_text.delta": "reasoning",
    "response.reasoning_text.delta": "reasoning",
}
_TERMINAL = frozenset({"response.completed", "response.incomplete", "response.failed"})


class OpenAIDecoder(Decoder):
    def __init__(self, max_frame_bytes: int = MAX_FRAME_BYTES) -> None:
        super().__init__(max_frame_bytes)
        self._reason = "stop"
        self._last_item_id: str | None = None
        self._calls_started: set[int] = set()
        self._paragraph_due: int | None = None
        self._blocks: dict[str, int] = {}

    def _block_of(self, event: dict[str, Any]) -> int:
        """llama.cpp sends no `output_index`."""
        if type(index := event.get("output_index")) is int:
            return index
        item = event.get("item") or {}
        name = item.get("id") or item.get("call_id") or event["item_id"]
        return self._blocks.setdefault(name, -1 - len(self._blocks))

    def _read(self, event: dict[str, Any]) -> None:
        name = event.get("type", "")
        if kind := _DELTAS.get(name):
            block, text = self._block_of(event), event["delta"]
            if block == self._paragraph_due and text:
                self._paragraph_due, text = None, "\n\n" + text
            self._text(block, kind, text)
        elif name == "response.function_call_arguments.delta":
            self._weigh(self._block_of(event), event["delta"])
        elif name == "response.reasoning_summary_part.added":
            block = self._block_of(event)
            self._paragraph_due = block if block in self._open_blocks else None
        elif name == "response.output_item.added":
            self._start_call(self._block_of(event), event["item"])
        elif name == "response.output_item.done":
            self._end_item(self._block_of(event), event["item"])
        elif name in _TERMINAL:
            self._end(name, event["response"])
        elif name == "error" or (not name and "error" in event):
            self._report(event.get("error") or event)

    def _start_call(self, block: int, item: dict[str, Any]) -> None:
        if item["type"] == "function_call" and block not in self._calls_started:
            self._calls_started.add(block)
            self._events.append(CallStart(item["call_id"], item["name"]))

    def _end_item(self, block: int, item: dict[str, Any]) -> None:
        # `after` lets the request builder see whether the items that it replays are still neighbours.
        link = {"id": item.get("id"), "after": self._last_item_id}
        self._last_item_id = item.get("id")
        if item["type"] == "message":
            self._end_message(block, item, link)
        elif item["type"] == "reasoning":
            self._end_reasoning(block, item, link)
        elif item["type"] != "function_call":
            self._events.append(OpaquePart(native=item | link))
        elif item.get("status") != "incomplete":
            self._start_call(block, item)
            arguments = item["arguments"] or "{}"
            call = CallPart(call_id=item["call_id"], name=item["name"], arguments=arguments, native=link)
            self._events.append(call)
            self._reason = "tool_calls"

    def _end_message(self, block: int, item: dict[str, Any], link: Native) -> None:
        content = item.get("content") or ()
        if block not in self._open_blocks:  # it came whole, with no deltas
            whole = "".join(part.get("text") or part.get("refusal") or "" for part in content)
            self._text(block, "message", whole)
        if self._reason == "stop" and any(part["type"] == "refusal" for part in content):
            self._reason = "refusal"
        self._end_text(block, link | ({"phase": item["phase"]} if item.get("phase") else {}))

    def _end_reasoning(self, block: int, item: dict[str, Any], link: Native) -> None:
        summary, native = item.get("summary") or [], None
        if block not in self._open_blocks:
            self._text(block, "reasoning", "\n\n".join(part["text"] for part in summary if part["text"]))
        if sealed := item.get("encrypted_content"):
            native = {"type": "reasoning", "summary": summary, "encrypted_content": sealed, **link}
        if native and block not in self._open_blocks:
            self._events.append(OpaquePart(native=native))
        self._end_text(block, native)

    def _end(self, name: str, response: dict[str, Any]) -> None:
        if usage := response.get("usage"):
            self._events.append(Usage.of(usage["input_tokens"], usage["output_tokens"]))
        if name == "response.failed":
            self._report(response.get("error") or {})
        elif name == "response.incomplete":
            reason = (response.get("incomplete_details") or {}).get("reason") or "incomplete"
            self._finish("length" if reason == "max_output_tokens" else reason)
        else:
            self._finish(self._reason)
