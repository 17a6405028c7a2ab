"""The AI SDK's UI message stream (versions 5 to 7), spoken as its `useChat` hook speaks it."""

import json
from collections.abc import Mapping
from typing import Any, ClassVar

import httpx

from turnspec.harness._drivers.ai_sdk_grammar import AiSdkGrammar
from turnspec.harness._drivers.chat import ChatDriver, ChatStream, Json, as_text, opened, usage_of
from turnspec.harness._drivers.driver import Grammar, Run
from turnspec.harness._drivers.narrator import Events, Narrator
from turnspec.harness._errors import BrokenPromise
from turnspec.protocol import Reducer, Response, StreamEvent, Usage

_ASIDES = ("data-", "message-metadata")  # an app may send these ahead of `start`
_TOOL_STATES = {
    "tool-input-available": "input-available",
    "tool-input-error": "output-error",
    "tool-output-available": "output-available",
    "tool-output-error": "output-error",
}


class _Stream(ChatStream):
    """`useChat` reads on after `finish`, since merged streams each send one. It stops only at an error."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.turn_id = ""  # the id under which the turn was started, if the stream gave one
        self._parts: list[Json] = []
        self._message: Json = {"id": f"answer-{run.run_id}", "role": "assistant", "parts": self._parts}
        self._texts: dict[str, Json] = {}
        self._inputs: dict[str, Json] = {}  # calls whose input has begun to arrive
        self._tools: dict[str, Json] = {}
        self._step_began = 0
        self._in_step: set[str] = set()  # a later step may use a call's id again
        self._finish: Json = {}
        self._over = self._failed = False
        self.messages.append(self._message)

    def read(self, data: str) -> Events:
        if data == "[DONE]":
            self._finish["type"] = "finish"
            yield from self.closed()
        elif not self._over:
            yield from self._chunk(json.loads(data))
        elif not self._failed:  # the client would still show these words
            match _parsed(data):
                case {"type": "text-delta", "delta": str(words)}:
                    yield from self.tell.say(words)

    def closed(self) -> Events:
        if self._finish and not self._over:
            yield from self._ending(self._finish)

    def _chunk(self, chunk: Json) -> Events:
        kind = chunk["type"]
        if isinstance(metadata := chunk.get("messageMetadata"), dict):
            self._message["metadata"] = _merged(self._message.get("metadata"), metadata)
        if not kind.startswith(_ASIDES):
            yield from self._start(chunk.get("messageId") if kind == "start" else None)
        if kind in {"start-step", "reset-step"}:
            self._step(again=kind == "reset-step")
        elif kind.startswith(("text-", "reasoning-")) and kind.endswith(("-start", "-delta", "-end")):
            yield from self._text(chunk)
        elif kind in {"tool-input-start", "tool-input-delta"}:
            self._grow_input(chunk)
        elif kind in _TOOL_STATES:
            yield from self._tool(chunk)
        elif kind == "finish":
            self._finish |= {name: str(value) for name, value in chunk.items() if value}
        elif kind in {"error", "abort"}:
            yield from self._ending(chunk)

    def _start(self, message_id: Any) -> Events:
        named = str(message_id or "")
        self._message["id"] = named or self._message["id"]
        for event in self.tell.start():
            self.turn_id = named
            yield event.model_copy(update={"turn_id": named}) if named else event

    def _step(self, *, again: bool) -> None:
        """A step that begins again leaves the message, though the reader has been shown its words."""
        if again:
            del self._parts[self._step_began :]
        else:
            self._parts.append({"type": "step-start"})
        self._step_began, self._in_step = len(self._parts), set()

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

    def _grow_input(self, chunk: Json) -> None:
        call_id = str(chunk.get("toolCallId"))
        if chunk["type"] == "tool-input-start":
            self._inputs[call_id] = chunk | {"input": []}
        elif call_id in self._inputs:
            self._inputs[call_id]["input"].append(str(chunk.get("inputTextDelta")))

    def _tool(self, chunk: Json) -> Events:
        call_id, kind = chunk["toolCallId"], chunk["type"]
        begun = self._inputs.pop(call_id, None)
        if kind.startswith("tool-input"):
            yield from self._call(chunk)
        elif begun and call_id not in self._in_step:
            yield from self._call(begun | {"input": _parsed("".join(begun["input"]))})
        part = opened(self._tools, call_id, kind)
        # A bad input is reported twice: as an error in the input, and then as one in the output.
        if kind == "tool-input-available" or chunk.get("preliminary") or part["state"] != "input-available":
            return
        outcome = (
            {"errorText": chunk["errorText"]} if kind.endswith("error") else {"output": chunk.get("output")}
        )
        part |= {"state": _TOOL_STATES[kind], **outcome}
        yield from _result_in(self.tell, part)

    def _call(self, chunk: Json) -> Events:
        call_id, name = chunk["toolCallId"], chunk["toolName"]
        part = (
            {"type": "dynamic-tool", "toolName": name} if chunk.get("dynamic") else {"type": f"tool-{name}"}
        )
        part |= {"toolCallId": call_id, "input": chunk.get("input")}
        if metadata := chunk.get("providerMetadata"):
            part["callProviderMetadata"] = metadata
        if call_id in self._in_step:
            self._tools[call_id] |= part
            return
        self._in_step.add(call_id)
        self._tools[call_id] = part = part | {"state": "input-available"}
        self._parts.append(part)
        yield from _call_in(self.tell, part)

    def _ending(self, chunk: Json) -> Events:
        self._over, self._failed = True, chunk["type"] == "error"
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

    def grammar(self, run: Run) -> Grammar:  # noqa: ARG002
        return AiSdkGrammar()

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
            answers = _answers_to(run, self.succeeded(reply).json())
            return _response(run, answers, self._stored_id(run, answers)) if answers else None
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            message = (
                f"The reply to {reply.request.url.path} is not a list of UI messages, bare or as `messages`."
            )
            raise BrokenPromise(message, event=reply.text) from error

    def _stored_id(self, run: Run, answers: list[Json]) -> str:
        """The run's id if no stream named the message, since there is then nothing to hold the store's to."""
        ids = [str(each.get("id")) for each in answers]
        streams = self._streams.get(run.run_id, ())
        named = [each for each in streams if isinstance(each, _Stream) and each.turn_id]
        # A later `start` renames the message, and the turn keeps the name that it began with.
        kept = (each.turn_id for each in named if each.messages[0]["id"] in ids)
        return next(kept, ids[0]) if named else run.run_id


def _answers_to(run: Run, chat: Any) -> list[Json]:
    """Every message of the assistant's between this question and the next."""
    exchanges: list[tuple[Any, list[Json]]] = []
    for message in chat if isinstance(chat, list) else chat["messages"]:
        if message["role"] == "user":
            exchanges.append((message.get("id"), []))
        elif message["role"] == "assistant" and exchanges:
            exchanges[-1][1].append(message)
    # A server may give the question an id of its own, and then only its place tells.
    ours = [each for each in exchanges if each[0] == run.run_id] or exchanges[len(run.earlier) :][:1]
    return [answer for _, answers in ours for answer in answers]


def _response(run: Run, messages: list[Json], turn_id: str) -> Response | None:
    reducer = Reducer()
    for number, payload in enumerate(_retold(Narrator(run), messages)):
        where = {"event_id": str(number), "timestamp": 0, "trace_context": {}, "run_id": run.run_id}
        reducer.apply(StreamEvent.model_validate(where | {"type": payload.type, "payload": payload}))
    response = reducer.snapshot()
    return response and response.model_copy(update={"turn_id": turn_id})


def _retold(tell: Narrator, messages: list[Json]) -> Events:
    for part in (part for message in messages for part in message["parts"]):
        if part["type"] in {"text", "reasoning"}:
            yield from (tell.say if part["type"] == "text" else tell.think)(part["text"])
            yield from tell.end_text()
        elif "toolCallId" in part and part["state"] != "input-streaming":
            yield from _call_in(tell, part)
            yield from _result_in(tell, part)
    yield from tell.finish(usage=_usage_in(messages[-1]))


def _call_in(tell: Narrator, part: Json) -> Events:
    name = part.get("toolName") or part["type"].removeprefix("tool-")
    return tell.call(part["toolCallId"], name, as_text(part.get("input", part.get("rawInput"))))


def _result_in(tell: Narrator, part: Json) -> Events:
    if part["state"] == "output-available" and not part.get("preliminary"):
        yield from tell.result(part["toolCallId"], as_text(part.get("output")))
    elif part["state"] == "output-error":
        yield from tell.result(part["toolCallId"], part["errorText"], success=False)


def _usage_in(message: Json) -> Usage | None:
    """The protocol has no place for usage. The SDK's guide puts it in the message's metadata."""
    metadata = message.get("metadata")
    return (
        usage_of(metadata.get("totalUsage") or metadata.get("usage")) if isinstance(metadata, dict) else None
    )


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return new


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
