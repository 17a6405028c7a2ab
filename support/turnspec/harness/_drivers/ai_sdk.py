"""The AI SDK's UI message stream (versions 5 to 7), spoken as its `useChat` hook speaks it."""

import json
from collections.abc import Mapping
from typing import Any, ClassVar

import httpx

from turnspec.harness._drivers.chat import ChatDriver, ChatStream, Json, as_text, opened, usage_of
from turnspec.harness._drivers.driver import Run
from turnspec.harness._drivers.narrator import Events, Narrator
from turnspec.harness._errors import BrokenPromise
from turnspec.harness._reading import Reading
from turnspec.protocol import Response, SSEFrame, Usage


class _Stream(ChatStream):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._parts: list[Json] = []
        self._message: Json = {"id": f"answer-{run.run_id}", "role": "assistant", "parts": self._parts}
        self._texts: dict[str, Json] = {}
        self._tools: dict[str, Json] = {}
        self._over = False
        self.messages.append(self._message)

    def read(self, data: str) -> Events:
        # `useChat` stops at an error, though the server goes on to send `finish` and `[DONE]`.
        if self._over:
            return
        chunk = {"type": "finish"} if data == "[DONE]" else json.loads(data)
        kind = chunk["type"]
        yield from self.tell.start()
        if isinstance(metadata := chunk.get("messageMetadata"), dict):
            self._message["metadata"] = self._message.get("metadata", {}) | metadata
        if kind == "start":
            self._message["id"] = chunk.get("messageId") or self._message["id"]
        elif kind == "start-step":
            self._parts.append({"type": "step-start"})
        elif kind.startswith(("text-", "reasoning-")) and kind.endswith(("-start", "-delta", "-end")):
            yield from self._text(chunk)
        elif kind in {
            "tool-input-available",
            "tool-input-error",
            "tool-output-available",
            "tool-output-error",
        }:
            yield from self._tool(chunk)
        elif kind in {"finish", "error", "abort"}:
            self._over = True
            yield from self._ending(chunk)

    def _text(self, chunk: Json) -> Events:
        kind, _, stage = chunk["type"].partition("-")
        key = f"{kind} {chunk['id']}"
        if stage == "start":
            yield from self.tell.end_text(key)
            self._texts[key] = {"type": kind, "text": "", "state": "streaming"}
            self._parts.append(self._texts[key])
        part = opened(self._texts, key, chunk["type"])
        if metadata := chunk.get("providerMetadata"):
            part["providerMetadata"] = metadata
        if stage == "delta":
            part["text"] += chunk["delta"]
            yield from (self.tell.say if kind == "text" else self.tell.think)(chunk["delta"], key)
        elif stage == "end":
            self._texts.pop(key)["state"] = "done"
            yield from self.tell.end_text(key)

    def _tool(self, chunk: Json) -> Events:
        call_id, kind = chunk["toolCallId"], chunk["type"]
        if kind.startswith("tool-input"):
            name = chunk["toolName"]
            named = (
                {"type": "dynamic-tool", "toolName": name}
                if chunk.get("dynamic")
                else {"type": f"tool-{name}"}
            )
            part = named | {"toolCallId": call_id, "state": "input-available", "input": chunk.get("input")}
            if metadata := chunk.get("providerMetadata"):
                part["callProviderMetadata"] = metadata
            self._tools[call_id] = part
            self._parts.append(part)
            yield from _call_in(self.tell, part)
        part = opened(self._tools, call_id, kind)
        # A bad input is reported twice: as an error in the input, and then as one in the output.
        if kind == "tool-input-available" or chunk.get("preliminary") or part["state"] != "input-available":
            return
        if kind.endswith("error"):
            part |= {"state": "output-error", "errorText": chunk["errorText"]}
        else:
            part |= {"state": "output-available", "output": chunk.get("output")}
        yield from _result_in(self.tell, part)

    def _ending(self, chunk: Json) -> Events:
        reason = chunk.get("finishReason")
        if chunk["type"] == "abort":
            return self.tell.abort()
        if chunk["type"] == "error":
            return self.tell.fail(chunk["errorText"])
        if reason in {"error", "interrupted"}:  # the second is for a provider's stream that stopped short
            return self.tell.fail(f'The stream finished with the reason "{reason}".')
        return self.tell.finish(reason and reason.replace("-", "_"), _usage_in(self._message))


class AiSdkDriver(ChatDriver):
    """The SDK fixes only `chat` and `resume`. The other routes are an app's own, as its guides suggest."""

    capabilities = frozenset({"reasoning", "finish-reasons", "history", "retries", "tool-failures"})
    routes: ClassVar[Mapping[str, str]] = {
        "chat": "/api/chat",
        "resume": "/api/chat/{threadId}/stream",
        "stop": "/api/chat/{threadId}/stop",
        "messages": "/api/chat/{threadId}",
    }
    stream_type = _Stream

    @classmethod
    def can_check(cls, capability: str) -> bool:
        """A request cannot bring tools, and a stream has no place to resume from."""
        return capability not in {"caller-tools", "cursors"} and super().can_check(capability)

    def question(self, run: Run) -> list[Json]:
        return [{"id": run.run_id, "role": "user", "parts": [{"type": "text", "text": run.request.prompt}]}]

    def stream(self, run: Run) -> httpx.Request:
        # The default transport sends `messages`. Servers that keep the history themselves read `message`.
        messages = self.conversation(run)
        body = {
            "id": run.thread_id,
            "messages": messages,
            "message": messages[-1],
            "trigger": "submit-message",
        }
        chosen = {"model": run.request.model} if run.request.model else {}
        return self.http.build_request("POST", self.path("chat", run), json={**self.body, **chosen, **body})

    def resume(self, run: Run, cursor: str) -> httpx.Request:  # noqa: ARG002 - a resumed stream starts over
        return self.http.build_request("GET", self.path("resume", run))

    def cancel(self, run: Run) -> None:
        self.succeeded(self.http.post(self.path("stop", run), json={}))

    def stored(self, run: Run) -> Response | None:
        reply = self.http.get(self.path("messages", run))
        if reply.status_code == 404:
            return None
        try:
            return _stored_turn(run, self.succeeded(reply).json())
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            message = (
                f"The reply to {reply.request.url.path} is not a list of UI messages, bare or as `messages`."
            )
            raise BrokenPromise(message, event=reply.text) from error


def _stored_turn(run: Run, chat: Any) -> Response | None:
    messages = chat if isinstance(chat, list) else chat["messages"]
    questions = [place for place, message in enumerate(messages) if message["role"] == "user"]
    # By its place, since a server may give the question an id of its own.
    if len(questions) <= len(run.earlier):
        return None
    answer = messages[questions[len(run.earlier)] + 1 :][:1]
    if not answer or answer[0]["role"] != "assistant":
        return None
    reading = Reading(run.run_id, lambda _: _retold(Narrator(run), answer[0]))
    reading.take(SSEFrame(as_text(answer[0])), 0)
    return reading.reducer.snapshot()


def _retold(tell: Narrator, message: Json) -> Events:
    for part in message["parts"]:
        if part["type"] in {"text", "reasoning"}:
            yield from (tell.say if part["type"] == "text" else tell.think)(part["text"])
            yield from tell.end_text()
        elif "toolCallId" in part and part["state"] != "input-streaming":
            yield from _call_in(tell, part)
            yield from _result_in(tell, part)
    yield from tell.finish(usage=_usage_in(message))


def _call_in(tell: Narrator, part: Json) -> Events:
    name = part.get("toolName") or part["type"].removeprefix("tool-")
    return tell.call(part["toolCallId"], name, as_text(part.get("input", part.get("rawInput"))))


def _result_in(tell: Narrator, part: Json) -> Events:
    if part["state"] == "output-available":
        yield from tell.result(part["toolCallId"], as_text(part.get("output")))
    elif part["state"] == "output-error":
        yield from tell.result(part["toolCallId"], part["errorText"], success=False)


def _usage_in(message: Json) -> Usage | None:
    """The protocol has no place for usage. The SDK's guide puts it in the message's metadata."""
    metadata = message.get("metadata") or {}
    counts = metadata.get("totalUsage") or metadata.get("usage")
    return usage_of(counts) if counts else None
