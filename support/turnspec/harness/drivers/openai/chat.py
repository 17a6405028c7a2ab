"""OpenAI's Chat Completions API, as gateways and many agent servers offer it to their readers."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, ClassVar

import httpx

from turnspec.harness.drivers.driver import Run, Translator
from turnspec.harness.drivers.json_events import Json, JsonEvents, message_of
from turnspec.harness.drivers.narrator import Events
from turnspec.harness.drivers.openai.base import OpenAiDriver
from turnspec.harness.drivers.parts import in_openai_chat
from turnspec.harness.history.parts import Part
from turnspec.protocol import FunctionCall, SSEFrame, Usage


class _Events(JsonEvents):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._calls: dict[int, Json] = {}
        self._reason: str | None = None
        self._declined = False
        self._usage: Usage | None = None

    def read(self, frame: SSEFrame) -> Events:
        if frame.data.startswith("[DONE]"):
            yield from self.closed()
            return
        chunk = json.loads(frame.data)
        if error := chunk.get("error"):
            yield from self.tell.fail(message_of(error))
            return
        if counts := chunk.get("usage"):
            self._usage = Usage.of(counts.get("prompt_tokens") or 0, counts.get("completion_tokens") or 0)
        for choice in chunk.get("choices") or ():
            if not choice.get("index"):
                yield from self._delta(choice.get("delta") or {})
                self._reason = choice.get("finish_reason") or self._reason

    def closed(self) -> Events:
        """The official client takes any clean close for the end of the answer."""
        if self._reason == "error":
            yield from self.tell.fail('The stream finished with the reason "error".')
            return
        if self._reason not in {"length", "content_filter"}:  # which leave a call unfinished
            for call in self._calls.values():
                yield from self.tell.call(call["id"], call["name"], call["arguments"])
        yield from self.tell.finish("refusal" if self._declined else self._reason, self._usage)

    def _delta(self, delta: Json) -> Events:
        # The API has no field for thinking. Its imitators use these two.
        yield from self.tell.think(delta.get("reasoning_content") or delta.get("reasoning") or "")
        yield from self.tell.say((delta.get("content") or "") + (delta.get("refusal") or ""))
        self._declined |= bool(delta.get("refusal"))
        for piece in delta.get("tool_calls") or ():
            call = self._calls.setdefault(piece["index"], {"id": "", "name": "", "arguments": ""})
            function = piece.get("function") or {}
            call["id"] = piece.get("id") or call["id"]
            call["name"] += function.get("name") or ""
            call["arguments"] += function.get("arguments") or ""


class OpenAiChatDriver(OpenAiDriver):
    routes: ClassVar[Mapping[str, str]] = {"chat": "/v1/chat/completions"}

    def stream(self, run: Run) -> httpx.Request:
        tools = [{"type": "function", "function": tool.model_dump()} for tool in run.request.tools]
        fields = {"messages": self.conversation(run), "stream_options": {"include_usage": True}}
        fields |= {"stop": [run.stop]} if run.stop else {}
        return self.request(run, "chat", fields | ({"tools": tools} if tools else {}))

    def translator(self, run: Run) -> Translator:
        return _Events(run)

    def parts_in(self, event: str, data: Any) -> Iterable[Part]:  # noqa: ARG002
        return in_openai_chat(data)

    def parts(self, prompt: str | None, images: list[str]) -> Iterator[Json]:
        yield from ({"type": "image_url", "image_url": {"url": url}} for url in images)
        yield from [{"type": "text", "text": prompt}] if prompt else []

    def answer(self, text: str, calls: list[tuple[FunctionCall, str]]) -> Iterator[Json]:
        made = [
            {
                "id": call.call_id,
                "type": "function",
                "function": {"name": call.name, "arguments": call.arguments},
            }
            for call, _ in calls
        ]
        if text or made:
            yield {"role": "assistant", "content": text or None} | ({"tool_calls": made} if made else {})
        for call, output in calls:
            yield {"role": "tool", "tool_call_id": call.call_id, "content": output}
