"""OpenAI's Responses API, as a backend offers it to its readers."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, ClassVar

import httpx

from turnspec.harness.drivers.driver import Grammar, Run, Translator
from turnspec.harness.drivers.json_events import EVERY_LAST_FRAME, Json, JsonEvents, as_text, message_of
from turnspec.harness.drivers.narrator import Events
from turnspec.harness.drivers.openai.base import OpenAiDriver
from turnspec.harness.drivers.parts import in_openai_responses
from turnspec.harness.history.parts import Part
from turnspec.protocol import FunctionCall, ProtocolError, SSEFrame, Usage

_THINKING = {"response.reasoning_summary_text.delta", "response.reasoning_text.delta"}
_ANSWER = {"response.output_text.delta", "response.refusal.delta"}
_ENDINGS = {"response.completed", "response.incomplete", "response.failed"}
_LIFECYCLE = {"response.created", "response.queued", "response.in_progress", *_ENDINGS}


class _Events(JsonEvents):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._reason = "stop"

    def read(self, frame: SSEFrame) -> Events:
        if frame.data.startswith("[DONE]"):
            yield from self.closed()
            return
        event = json.loads(frame.data)
        kind, key = event.get("type"), str(event.get("output_index"))
        if event.get("error") or kind == "error":
            yield from self.tell.fail(message_of(event.get("error") or event))
        elif kind in _THINKING:
            yield from self.tell.think(event["delta"], key)
        elif kind in _ANSWER:
            self._reason = "refusal" if kind == "response.refusal.delta" else self._reason
            yield from self.tell.say(event["delta"], key)
        elif kind == "response.output_item.done":
            yield from self._item(event["item"], key)
        elif kind in _ENDINGS:
            yield from self._ending(kind, event["response"])

    def closed(self) -> Events:
        """The official client raises an error when it is asked for a response that never finished."""
        return self.tell.fail("The stream ended before the response did.")

    def _item(self, item: Json, key: str) -> Events:
        yield from self.tell.end_text(key)
        if item["type"] == "function_call" and item.get("status") != "incomplete":
            self._reason = "tool_calls"
            yield from self.tell.call(item["call_id"], item["name"], item["arguments"])
        elif item["type"] == "function_call_output":
            self._reason = "stop"
            yield from self.tell.result(item["call_id"], as_text(item["output"]))

    def _ending(self, kind: str, response: Json) -> Events:
        if kind == "response.failed" or response.get("status") == "failed":
            return self.tell.fail(message_of(response.get("error") or "The response failed."))
        reason = (response.get("incomplete_details") or {}).get("reason") or self._reason
        if reason == "stop" and response.get("status") == "incomplete":
            reason = "incomplete"
        usage = None
        if counts := response.get("usage"):
            usage = Usage.of(counts.get("input_tokens") or 0, counts.get("output_tokens") or 0)
        return self.tell.finish("length" if reason == "max_output_tokens" else reason, usage)


class _Grammar:
    """What `client.responses.stream()` in the official Python package insists on."""

    def __init__(self) -> None:
        self._response: Json | None = None
        self._items: dict[int, Json] = {}
        self._finished: set[int] = set()
        self._over = False

    def __call__(self, frame: SSEFrame) -> None:
        self._over |= frame.event in EVERY_LAST_FRAME or frame.data.startswith("[DONE]")
        if self._over:
            return
        try:
            event = json.loads(frame.data)
            # A turn that fails at once is an error to the client too, so its reader is not misled.
            fails_at_once = self._response is None and event.get("type") in {"error", "response.failed"}
            self._over = bool(event.get("error")) or fails_at_once
            if not self._over:
                self._judge(event, event.get("type"))
        except ProtocolError:
            raise
        except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
            raise ProtocolError("An event is not in the shape of the Responses API") from error

    def _judge(self, event: Json, kind: str) -> None:
        if self._response is None:
            if kind != "response.created":
                raise ProtocolError(f"The stream begins with {kind}, not with response.created")
            self._response = event["response"]
        elif kind in _LIFECYCLE:
            self._judge_response(kind, event["response"])
        elif kind == "response.output_item.added":
            if event["output_index"] in self._items:
                raise ProtocolError(f"Output item {event['output_index']} is added twice")
            self._items[event["output_index"]] = event["item"]
        elif kind == "response.output_item.done":
            self._finished.add(event["output_index"])
        else:
            self._judge_content(event, kind)

    def _judge_content(self, event: Json, kind: str) -> None:
        if kind == "response.content_part.added":
            item = self._item(event)
            item["content"] = [*(item.get("content") or ()), event["part"]]
        elif kind in {"response.output_text.delta", "response.output_text.done"}:
            item = self._item(event)
            parts = item["content"] if item["type"] == "message" else []
            if [part["type"] for part in parts[event["content_index"] :][:1]] != ["output_text"]:
                raise ProtocolError(f"A {kind} event is for a text part that has not been added")
        elif (
            kind == "response.function_call_arguments.delta" and self._item(event)["type"] != "function_call"
        ):
            raise ProtocolError(f"A {kind} event is for an item that is no function call")

    def _judge_response(self, kind: str, response: Json) -> None:
        if response.get("id") != (self._response or {}).get("id"):
            raise ProtocolError(f"The response has another id in {kind} than in response.created")
        final = {item.get("id") for item in response.get("output") or ()}
        for index, item in self._items.items():
            if kind == "response.completed" and index not in self._finished and item.get("id") not in final:
                raise ProtocolError(f"The response is completed while output item {index} is unfinished")

    def _item(self, event: Json) -> Json:
        if (index := event["output_index"]) not in self._items:
            raise ProtocolError(
                f"A {event['type']} event is for output item {index}, which has not been added"
            )
        return self._items[index]


class OpenAiResponsesDriver(OpenAiDriver):
    routes: ClassVar[Mapping[str, str]] = {"responses": "/v1/responses"}

    def stream(self, run: Run) -> httpx.Request:
        tools = [{"type": "function", **tool.model_dump()} for tool in run.request.tools]
        return self.request(
            run, "responses", {"input": self.conversation(run)} | ({"tools": tools} if tools else {})
        )

    def translator(self, run: Run) -> Translator:
        return _Events(run)

    def grammar(self, run: Run) -> Grammar:  # noqa: ARG002
        return _Grammar()

    def parts_in(self, event: str, data: Any) -> Iterable[Part]:  # noqa: ARG002
        return in_openai_responses(data)

    def parts(self, prompt: str | None, images: list[str]) -> Iterator[Json]:
        yield from ({"type": "input_image", "image_url": url, "detail": "auto"} for url in images)
        yield from [{"type": "input_text", "text": prompt}] if prompt else []

    def answer(self, text: str, calls: list[tuple[FunctionCall, str]]) -> Iterator[Json]:
        """Items that are sent without their ids need no reasoning item before them."""
        if text:
            yield {"role": "assistant", "content": text}
        for call, _ in calls:
            yield {
                "type": "function_call",
                "call_id": call.call_id,
                "name": call.name,
                "arguments": call.arguments,
            }
        for call, output in calls:
            yield {"type": "function_call_output", "call_id": call.call_id, "output": output}
