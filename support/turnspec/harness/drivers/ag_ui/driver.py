"""AG-UI, the Agent-User Interaction protocol, over server-sent events: version 1.0, and 0.x before it."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

import httpx

from turnspec.harness.drivers.ag_ui.chunks import Chunks
from turnspec.harness.drivers.ag_ui.grammar import AgUiGrammar
from turnspec.harness.drivers.ag_ui.snapshots import merged, state_after
from turnspec.harness.drivers.chat import ChatDriver, ChatStream, as_a_browser_sends, opened, usage_of
from turnspec.harness.drivers.driver import Grammar, Run
from turnspec.harness.drivers.json_events import Json, as_text
from turnspec.harness.drivers.narrator import Events
from turnspec.harness.drivers.parts import in_ag_ui
from turnspec.harness.history.parts import Part
from turnspec.protocol import ProtocolError, Usage

_ROLES = {"TEXT_MESSAGE": "assistant", "REASONING_MESSAGE": "reasoning", "THINKING_TEXT_MESSAGE": "thinking"}
_TEXT_STAGES = {"START", "CONTENT", "END"}
_TOOL_STAGES = {"START", "ARGS", "END"}


class _Stream(ChatStream):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._texts: dict[str, dict[str, Json]] = {role: {} for role in _ROLES.values()}
        self._calls: dict[str, Json] = {}
        self._by_id: dict[str, Json] = {}  # every message and call, open or not
        self._chunks = Chunks()
        self.interrupts: dict[str, str] = {}  # the id of each held call: the id of its interrupt
        self.state_events: list[Json] = []
        self.snapshot: list[Json] | None = None  # the last of the whole conversation
        self._before_snapshot: list[Json] = []

    def added_to(self, conversation: list[Json]) -> list[Json]:
        if self.snapshot is not None:
            conversation = merged([*conversation, *self._before_snapshot], self.snapshot)
        return super().added_to(conversation)

    def read(self, data: str) -> Events:
        for event in self._chunks.written_out(json.loads(data)):
            yield from self._event(event)

    def _event(self, event: Json) -> Events:
        kind = event["type"]
        family, _, stage = kind.rpartition("_")
        yield from self.tell.start()
        if family in _ROLES and stage in _TEXT_STAGES:
            yield from self._text(event, _ROLES[family], stage)
        elif family == "TOOL_CALL" and stage in _TOOL_STAGES:
            yield from self._call(event, stage)
        elif kind == "TOOL_CALL_RESULT":
            call_id, content = event["toolCallId"], event["content"]
            self._message(event["messageId"], "tool").update(toolCallId=call_id, content=content)
            yield from self.tell.result(call_id, as_text(content))
        elif kind == "REASONING_ENCRYPTED_VALUE" and event["entityId"] in self._by_id:
            self._by_id[event["entityId"]]["encryptedValue"] = event["encryptedValue"]
        elif kind in {"STATE_SNAPSHOT", "STATE_DELTA"}:
            self.state_events.append(event)
        elif kind == "MESSAGES_SNAPSHOT":
            self._take_snapshot({message["id"]: message for message in event["messages"]})
        elif kind == "RUN_ERROR":
            yield from self.tell.fail(event["message"])
        elif kind == "RUN_FINISHED":
            yield from self._finished(event)

    def _take_snapshot(self, messages: dict[str, Json]) -> None:
        """Text that is still open goes on in the snapshot's copy of its message."""
        merged([], [*messages.values()])  # a malformed one is refused now, and not at the next question
        self._before_snapshot += self.messages
        self.snapshot, self.messages = [*messages.values()], []
        self._by_id |= messages
        for texts in self._texts.values():
            for key in texts.keys() & messages:
                texts[key] = messages[key]
                texts[key].setdefault("content", "")

    def _text(self, event: Json, role: str, stage: str) -> Events:
        # Thinking, before 0.1.11, has no ids, and clients do not send it back.
        key, texts = role if role == "thinking" else event["messageId"], self._texts[role]
        if stage == "START":
            author = (event.get("role") or role) if role == "assistant" else role
            texts[key] = {"role": role} if role == "thinking" else self._message(key, author)
            texts[key].setdefault("content", "")
        message = opened(texts, key, event["type"])
        if stage == "CONTENT":
            message["content"] += event["delta"]
            if message["role"] in _ROLES.values():
                tell = self.tell.say if role == "assistant" else self.tell.think
                yield from tell(event["delta"], f"{role} {key}")
        elif stage == "END":
            del texts[key]
            yield from self.tell.end_text(f"{role} {key}")

    def _call(self, event: Json, stage: str) -> Events:
        call_id = event["toolCallId"]
        if stage == "START":
            call = {
                "id": call_id,
                "type": "function",
                "function": {"name": event["toolCallName"], "arguments": ""},
            }
            self._message(event.get("parentMessageId") or call_id, "assistant").setdefault(
                "toolCalls", []
            ).append(call)
            self._calls[call_id] = self._by_id[call_id] = call
        function = opened(self._calls, call_id, event["type"])["function"]
        if stage == "ARGS":
            function["arguments"] += event["delta"]
        elif stage == "END":
            del self._calls[call_id]
            yield from self.tell.call(call_id, function["name"], function["arguments"])

    def _finished(self, event: Json) -> Events:
        if (event.get("outcome") or {}).get("type") == "cancelled":
            yield from self.tell.abort()
            return
        if unfinished := [key for each in (*self._texts.values(), self._calls) for key in each]:
            raise ProtocolError(f"The run finished while {unfinished[0]!r} had not ended")
        for interrupt in (event.get("outcome") or {}).get("interrupts") or ():
            if function := self._by_id.get(call_id := interrupt.get("toolCallId"), {}).get("function"):
                self.interrupts[call_id] = interrupt["id"]
                yield from self.tell.ask_approval(call_id, function["name"], function["arguments"])
        counts = event.get("usage")  # one entry for each model
        usages = [usage for each in counts if (usage := usage_of(each))] if isinstance(counts, list) else []
        yield from self.tell.finish(usage=sum(usages, Usage()) if usages else None)

    def _message(self, key: str, role: str) -> Json:
        if self._by_id.get(key, {}).get("role") != role:
            self._by_id[key] = {"id": key, "role": role}
            self.messages.append(self._by_id[key])
        return self._by_id[key]


class AgUiDriver(ChatDriver):
    capabilities = frozenset({"history", "caller-tools"})
    carries = frozenset({"reasoning", "usage", "model-choice", "tools", "caller-tools"})
    routes: ClassVar[Mapping[str, str]] = {"run": "/"}
    stream_type = _Stream

    def grammar(self, run: Run) -> Grammar:  # noqa: ARG002
        return AgUiGrammar()

    def parts_in(self, event: str, data: Any) -> Iterable[Part]:  # noqa: ARG002
        return in_ag_ui(data)

    def first_parts(self, run: Run) -> Iterable[Part]:
        return [Part("state", "state", self._state(run), "state")]

    def question(self, run: Run) -> list[Json]:
        results = [
            {
                "id": f"{run.run_id}-{place}",
                "role": "tool",
                "toolCallId": each.call_id,
                "content": each.output,
            }
            for place, each in enumerate(run.request.tool_outputs)
        ]
        question = {"id": self._question_id(run), "role": "user", "content": _content(run)}
        return [*results, question] if run.is_question else results

    def stream(self, run: Run) -> httpx.Request:
        chosen = {"model": run.request.model} if run.request.model else {}
        body = {
            "protocolVersion": "1.0",
            "context": [],
            **self.body,
            "state": self._state(run),
            "threadId": run.thread_id,
            "runId": run.run_id,
            "messages": self.conversation(run),
            "tools": [tool.model_dump() for tool in run.request.tools],
            "forwardedProps": self.body.get("forwardedProps", {}) | chosen,
        }
        if resume := self._resumed(run):
            body["resume"] = resume
        headers = {"accept": "text/event-stream"}
        return self.http.build_request("POST", self.path("run", run), json=body, headers=headers)

    def _question_id(self, run: Run) -> str:
        """A snapshot may have given the question that is being replaced an id of the backend's own."""
        if run.replaced is None:
            return run.run_id
        old = self.furthest(run.replaced.run_id)
        snapshot = old.snapshot if isinstance(old, _Stream) else None
        asked = [message["id"] for message in snapshot or () if message.get("role") == "user"]
        return asked[-1] if asked else self._question_id(run.replaced)

    def _state(self, run: Run) -> Any:
        """The client keeps one state for the conversation, which replacing a turn does not wind back."""
        turns = [*(turn.id for turn in run.earlier), *([run.replaced.run_id] if run.replaced else [])]
        streams = (stream for stream in map(self.furthest, turns) if isinstance(stream, _Stream))
        events = [event for stream in streams for event in stream.state_events]
        return as_a_browser_sends(state_after(self.body.get("state", {}), events))

    def _resumed(self, run: Run) -> list[Json]:
        """The protocol wants a word on every open interrupt, so one that the reader ignores is cancelled."""
        stream = self.furthest(run.earlier[-1].id) if run.earlier else None
        decided = {
            each.call_id: {"status": "resolved", "payload": {"approved": each.approved}}
            for each in run.request.approvals
        }
        interrupts = stream.interrupts if isinstance(stream, _Stream) else {}
        return [
            {"interruptId": interrupt_id, **decided.get(call_id, {"status": "cancelled"})}
            for call_id, interrupt_id in interrupts.items()
        ]


def _content(run: Run) -> str | list[Json] | None:
    prompt, images = run.request.prompt, run.request.attachments
    sources = ({"type": "data", "value": image.data, "mimeType": image.media_type} for image in images)
    words = [{"type": "text", "text": prompt}] if prompt else []
    return [*({"type": "image", "source": source} for source in sources), *words] if images else prompt
