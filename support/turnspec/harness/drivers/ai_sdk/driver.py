"""The AI SDK's UI message stream (versions 5 to 7), spoken as its `useChat` hook speaks it."""

import json
from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from typing import Any, ClassVar, TypeVar

import httpx

from turnspec.harness.checks.comparing import as_json
from turnspec.harness.drivers.ai_sdk.grammar import AiSdkGrammar
from turnspec.harness.drivers.ai_sdk.messages import (
    Share,
    call_of,
    exchange_of,
    exchanges_in,
    result_in,
    retold,
    usage_in,
    words_in,
)
from turnspec.harness.drivers.chat import ChatDriver, ChatStream, opened
from turnspec.harness.drivers.driver import Grammar, Run
from turnspec.harness.drivers.json_events import Json, data_url, read_reply
from turnspec.harness.drivers.narrator import Events, Narrator
from turnspec.harness.drivers.parts import in_ai_sdk
from turnspec.harness.drivers.placeholders import merged
from turnspec.harness.history.facts import Exchange
from turnspec.harness.history.parts import Part, StoredResponse
from turnspec.protocol import Response

_Found = TypeVar("_Found")
_ASIDES = ("data-", "message-metadata")  # an app may send these ahead of `start`
_TOOL_STATES = {
    "tool-input-available": "input-available",
    "tool-input-error": "output-error",
    "tool-output-available": "output-available",
    "tool-output-error": "output-error",
    "tool-output-denied": "output-denied",
}
_OPEN_STATES = {"input-available", "approval-requested", "approval-responded"}
_APPROVAL_FIELDS = {
    "approvalDescriptor": "descriptor",
    "inputSchemaInput": "inputSchemaInput",
    "reason": "requestReason",
    "isAutomatic": "isAutomatic",
    "signature": "signature",
}


class _Stream(ChatStream):
    """`useChat` reads on after `finish`, since merged streams each send one. It stops only at an error."""

    def __init__(self, run: Run, continued: Json | None = None) -> None:
        """`continued` is the message that a decision was made on, which the stream adds to."""
        super().__init__(run)
        self.turn_id = ""  # the id under which the turn was started, if the stream gave one
        blank: Json = {"id": f"answer-{run.run_id}", "role": "assistant", "parts": []}
        self._message: Json = deepcopy(continued or blank)
        self._parts: list[Json] = self._message["parts"]
        self._texts: dict[str, Json] = {}
        self._inputs: dict[str, Json] = {}  # calls whose input has begun to arrive
        self._tools = {part["toolCallId"]: part for part in self._parts if "toolCallId" in part}
        self._inherited, self._holds = frozenset(self._tools), False
        self._settled: list[str] = []
        self._step_began = len(self._parts)
        self._in_step = set(self._tools)  # a later step may use a call's id again
        self._finish: Json = {}
        self._over = self._failed = False
        self.messages.append(self._message)

    @property
    def share(self) -> Share:
        return Share(self._inherited, self._settled, [*self._tools] if self._holds else ())

    def read(self, data: str) -> Events:
        if data == "[DONE]":
            self._finish["type"] = "finish"
            yield from self.closed()
        elif not self._over:
            yield from self._chunk(json.loads(data))
        elif not self._failed:  # the client would still show these words
            match as_json(data):
                case {"type": "text-delta", "delta": str(words)}:
                    yield from self.tell.say(words)

    def closed(self) -> Events:
        if self._finish and not self._over:
            yield from self._ending(self._finish)

    def _chunk(self, chunk: Json) -> Events:
        kind = chunk["type"]
        if isinstance(metadata := chunk.get("messageMetadata"), dict):
            self._message["metadata"] = merged(self._message.get("metadata"), metadata)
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
        elif kind in {"tool-approval-request", "tool-approval-response"}:
            yield from self._approval(chunk)
        elif kind == "finish":
            self._finish |= {name: str(value) for name, value in chunk.items() if value}
        elif kind in {"error", "abort"}:
            yield from self._ending(chunk)
        else:
            self._keep(chunk)

    def _keep(self, chunk: Json) -> None:
        """The client sends sources, files and data back with each question, and a server may store them."""
        for part in (part for part in in_ai_sdk(chunk) if not part.transient):
            same = (old for old in self._parts if (old["type"], old.get("id")) == (part.name, part.key))
            if old := next(same, None) if part.key else None:
                old["data"] = part.value
            else:
                self._parts.append(chunk)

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
            yield from self._call(begun | {"input": as_json("".join(begun["input"]))})
        part = opened(self._tools, call_id, kind)
        # A bad input is reported twice: as an error in the input, and then as one in the output.
        if kind == "tool-input-available" or chunk.get("preliminary") or part["state"] not in _OPEN_STATES:
            return
        part["state"] = _TOOL_STATES[kind]
        if kind.endswith("error"):
            part["errorText"] = chunk["errorText"]
        elif kind.endswith("available"):
            part["output"] = chunk.get("output")
        self._settled.append(call_id)
        yield from result_in(self.tell, part)

    def _approval(self, chunk: Json) -> Events:
        """A backend may also decide a call by itself, and then the reader is not asked."""
        if chunk["type"] == "tool-approval-response":
            asked = {part["approval"]["id"]: part for part in self._tools.values() if "approval" in part}
            _decide(opened(asked, chunk["approvalId"], chunk["type"]), approved=chunk["approved"])
            return
        part = opened(self._tools, chunk["toolCallId"], chunk["type"])
        approval = {ours: chunk[theirs] for theirs, ours in _APPROVAL_FIELDS.items() if theirs in chunk}
        part |= {"state": "approval-requested", "approval": {"id": chunk["approvalId"], **approval}}
        if not chunk.get("isAutomatic"):
            self._holds = True
            yield from self.tell.ask_approval(*call_of(part))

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
        yield from self.tell.call(*call_of(part))

    def _ending(self, chunk: Json) -> Events:
        self._over, self._failed = True, chunk["type"] == "error"
        reason = chunk.get("finishReason")
        if chunk["type"] == "abort":
            return self.tell.abort()
        if chunk["type"] == "error":
            return self.tell.fail(chunk["errorText"])
        if reason in {"error", "interrupted"}:  # the second is for a provider's stream that stopped short
            return self.tell.fail(f'The stream finished with the reason "{reason}".')
        return self.tell.finish(reason and reason.replace("-", "_"), usage_in(self._message))


class AiSdkDriver(ChatDriver):
    """The SDK fixes only `chat` and `resume`. The other routes are an app's own, as its guides suggest."""

    capabilities = frozenset({"reasoning", "finish-reasons", "history", "retries", "tool-failures"})
    carries = frozenset({"reasoning", "usage", "finish-reasons", "model-choice", "tools", "tool-failures"})
    routes: ClassVar[Mapping[str, str]] = {
        "chat": "/api/chat",
        "resume": "/api/chat/{threadId}/stream",
        "stop": "/api/chat/{threadId}/stop",
        "messages": "/api/chat/{threadId}",
        "delete": "/api/chat/{threadId}",
        "list": "/api/chats",
    }
    stream_type = _Stream
    steps_end_text = False

    def grammar(self, run: Run) -> Grammar:
        continued = self._continued(run)
        return AiSdkGrammar(continued["parts"] if continued else (), steps_end_text=self.steps_end_text)

    def parts_in(self, event: str, data: Any) -> Iterable[Part]:  # noqa: ARG002
        return in_ai_sdk(data)

    def new_stream(self, run: Run) -> ChatStream:
        return _Stream(run, self._continued(run))

    def question(self, run: Run) -> list[Json]:
        if run.request.approvals:
            return [self._decided(run)]
        files = [
            {"type": "file", "mediaType": image.media_type, "filename": image.name, "url": data_url(image)}
            for image in run.request.attachments
        ]
        words = [{"type": "text", "text": run.request.prompt}] if run.request.prompt else []
        return [{"id": run.question_id, "role": "user", "parts": [*files, *words]}]

    def conversation(self, run: Run) -> list[Json]:
        """Each decision, and each turn that follows one, gives a later state of the same message."""
        messages = super().conversation(run)
        pairs = zip(messages, [*messages[1:], {}], strict=True)
        return [one for one, later in pairs if not one["role"] == later.get("role") == "assistant"]

    def stream(self, run: Run) -> httpx.Request:
        # The default transport sends `messages`. Servers that keep the history themselves read `message`.
        messages = self.conversation(run)
        body = {"id": run.thread_id, "messages": messages, "message": messages[-1]}
        if self.sends != "both":  # a server that takes one message may take `messages` for a decision
            del body["messages" if self.sends == "last" and not run.request.approvals else "message"]
        body["trigger"] = "regenerate-message" if run.regenerates else "submit-message"
        if run.request.approvals or (run.replaced and not run.regenerates):
            body["messageId"] = messages[-1]["id"]
        chosen = {"model": run.request.model} if run.request.model else {}
        body = self.filled(self.body, run) | chosen | body
        return self.http.build_request("POST", self.path("chat", run), json=body)

    def resume(self, run: Run, cursor: str) -> httpx.Request:  # noqa: ARG002 - a resumed stream starts over
        return self.http.build_request("GET", self.path("resume", run))

    def cancel(self, run: Run) -> None:
        self.succeeded(self.http.post(self.path("stop", run), json={}))

    def stored(self, run: Run) -> Response | None:
        return self._from_store(run, lambda exchanges: self._turn_in(run, exchanges))

    def reopen(self, run: Run) -> list[Exchange]:
        return self._from_store(run, lambda exchanges: [exchange_of(*each) for each in exchanges]) or []

    def listed(self) -> str:
        return self.succeeded(self.http.get(self.path("list"))).text

    def delete(self, run: Run) -> None:
        self.succeeded(self.http.delete(self.path("delete", run)))

    def _continued(self, run: Run) -> Json | None:
        return next(iter(self._asked.get(run.run_id, ())), None) if run.request.approvals else None

    def _decided(self, run: Run) -> Json:
        """The last answer, with the reader's decisions on its held calls."""
        held = self.furthest(run.earlier[-1].id)
        message = deepcopy(held.messages[0]) if held else {"parts": []}
        waiting = {part["toolCallId"]: part for part in message["parts"] if "approval" in part}
        for each in run.request.approvals:
            _decide(waiting[each.call_id], approved=each.approved)
        return message

    def _from_store(self, run: Run, read: Callable[[list[tuple[Json, list[Json]]]], _Found]) -> _Found | None:
        if (reply := self.http.get(self.path("messages", run))).status_code == 404:
            return None
        fault = "is not a list of UI messages, bare or as `messages`"
        return read_reply(reply, lambda chat: read(exchanges_in(chat)), fault)

    def _turn_in(self, run: Run, exchanges: list[tuple[Json, list[Json]]]) -> Response | None:
        firsts = (self._asked.get(turn.id, [{"role": "user", "id": turn.id}])[0] for turn in run.earlier)
        asked = [each["id"] for each in firsts if each["role"] == "user"]
        asked += [run.question_id] if run.is_question or not asked else []
        ours = [each for each in exchanges if each[0].get("id") == asked[-1]]
        ours = ours or self._by_place(run, exchanges[len(asked) - 1 :])
        answers = [answer for _, answers in ours for answer in answers]
        if not answers or self._is_the_old_answer(run, answers):
            return None
        tell, stream = Narrator(run), self.furthest(run.run_id)
        response = tell.response(
            retold(tell, answers, stream.share if isinstance(stream, _Stream) else Share())
        )
        parts = [found for answer in answers for part in answer["parts"] for found in in_ai_sdk(part)]
        return StoredResponse(**dict(response) | {"turn_id": self._stored_id(run, answers), "parts": parts})

    def _by_place(self, run: Run, rest: list[tuple[Json, list[Json]]]) -> list[tuple[Json, list[Json]]]:
        """For a server that gives questions its own ids. Another tab's question may have taken the place."""
        sent = (message for asked in self._asked.values() for message in asked if message["role"] == "user")
        others = {*map(words_in, sent)} - {run.request.prompt} if run.request.prompt else set()
        return [each for each in rest if words_in(each[0]) not in others][:1]

    def _is_the_old_answer(self, run: Run, answers: list[Json]) -> bool:
        """A store may keep the answer that is being replaced until the new one is saved."""
        old, new = run.replaced and self.furthest(run.replaced.run_id), self.furthest(run.run_id)
        ids = [each.get("id") for each in answers]
        return bool(old and new and ids == [old.messages[0]["id"]] != [new.messages[0]["id"]])

    def _stored_id(self, run: Run, answers: list[Json]) -> str:
        """The run's id if no stream named the message, since there is then nothing to hold the store's to."""
        ids = [str(each.get("id")) for each in answers]
        streams = self._streams.get(run.run_id, ())
        named = [each for each in streams if isinstance(each, _Stream) and each.turn_id]
        # A later `start` renames the message, and the turn keeps the name that it began with.
        kept = (each.turn_id for each in named if each.messages[0]["id"] in ids)
        return next(kept, ids[0]) if named else run.run_id


class AiSdk6Driver(AiSdkDriver):
    """For a page on version 5 or 6, whose client throws at text that goes on after its step has finished."""

    steps_end_text = True


def _decide(part: Json, *, approved: bool) -> None:
    part |= {"state": "approval-responded", "approval": part["approval"] | {"approved": approved}}
