"""The streams that `@ag-ui/client` 1.0 accepts. tests/clients holds this to the real client.

It is more forgiving than the client in two things: which subagent an event says that it belongs to, and what
is inside a snapshot, a patch or an outcome.
"""

from turnspec.harness.drivers.ag_ui.chunks import CHUNKS, Chunks
from turnspec.harness.drivers.json_events import Json, is_last
from turnspec.harness.drivers.shapes import Shape, check_fields, parse_event
from turnspec.protocol import ProtocolError, SSEFrame

_EVERY_EVENT: Shape = {"timestamp?": int, "metadata?": dict}
_AUTHOR: Shape = {"subagentRunId??": str}
_MESSAGE = _AUTHOR | {"messageId": str}
_VOICE = {"role?": {"developer", "system", "assistant", "user"}, "name?": str}
_CALL = _AUTHOR | {"toolCallId": str}
_CHUNK = _AUTHOR | {"delta?": str}
_RUN: Shape = {"threadId": str, "runId": str}
_SUBAGENT: Shape = {"subagentRunId": str}
_USAGE = {"model?": str, "inputTokens?": int, "outputTokens?": int, "totalTokens?": int, "provider??": str}
_USAGE |= {"reasoningTokens??": int, "cachedInputTokens??": int, "cacheWriteInputTokens??": int}
_SEAL = {"subtype": {"tool-call", "message"}, "entityId": str, "encryptedValue": str}
_FIELDS: dict[str, dict[str, Shape]] = {
    "RUN_STARTED": _RUN | {"protocolVersion?": str, "parentRunId??": str, "input??": dict},
    "RUN_FINISHED": _RUN | {"outcome??": {"type": str}, "usage?": [_USAGE]},
    "RUN_ERROR": {"message": str, "code?": str, "usage??": [_USAGE]},
    "STEP_STARTED": _AUTHOR | {"stepName": str},
    "STEP_FINISHED": _AUTHOR | {"stepName": str},
    "TEXT_MESSAGE_START": _MESSAGE | _VOICE,
    "TEXT_MESSAGE_CONTENT": _MESSAGE | {"delta": str},
    "TEXT_MESSAGE_END": _MESSAGE,
    "TEXT_MESSAGE_CHUNK": _CHUNK | _VOICE | {"messageId?": str},
    "REASONING_START": _MESSAGE,
    "REASONING_END": _MESSAGE,
    "REASONING_MESSAGE_START": _MESSAGE | {"role": {"reasoning"}},
    "REASONING_MESSAGE_CONTENT": _MESSAGE | {"delta": str},
    "REASONING_MESSAGE_END": _MESSAGE,
    "REASONING_MESSAGE_CHUNK": _CHUNK | {"messageId?": str},
    "REASONING_ENCRYPTED_VALUE": _AUTHOR | _SEAL,
    "THINKING_START": _AUTHOR,
    "THINKING_END": _AUTHOR,
    "THINKING_TEXT_MESSAGE_START": _AUTHOR,
    "THINKING_TEXT_MESSAGE_CONTENT": _AUTHOR | {"delta": str},
    "THINKING_TEXT_MESSAGE_END": _AUTHOR,
    "TOOL_CALL_START": _CALL | {"toolCallName": str, "parentMessageId??": str},
    "TOOL_CALL_ARGS": _CALL | {"delta": str},
    "TOOL_CALL_END": _CALL,
    "TOOL_CALL_CHUNK": _CHUNK | {"toolCallId?": str, "toolCallName?": str, "parentMessageId??": str},
    "TOOL_CALL_RESULT": _MESSAGE | _CALL | {"content": (str, [{"type": str}]), "role??": {"tool"}},
    "STATE_SNAPSHOT": _AUTHOR | {"snapshot": object},
    "STATE_DELTA": _AUTHOR | {"delta": [dict]},
    "MESSAGES_SNAPSHOT": {"messages": [dict]},
    "ACTIVITY_SNAPSHOT": _MESSAGE | {"activityType": str, "content": dict, "replace?": bool},
    "ACTIVITY_DELTA": _MESSAGE | {"activityType": str, "patch": [dict]},
    "RAW": _AUTHOR | {"event": object, "source?": str},
    "CUSTOM": _AUTHOR | {"name": str, "value": object},
    "SUBAGENT_STARTED": _SUBAGENT | {"name": str, "description?": str, "parentSubagentRunId?": str},
    "SUBAGENT_FINISHED": _SUBAGENT | {"outcome?": {"type": str}},
    "SUBAGENT_ERROR": _SUBAGENT | {"message": str, "code?": str},
}
# What can be open, with the field that names it. Thinking, before 0.1.11, has no ids.
_NAMED_BY = {
    "TEXT_MESSAGE": "messageId",
    "REASONING_MESSAGE": "messageId",
    "REASONING": "messageId",
    "TOOL_CALL": "toolCallId",
    "STEP": "stepName",
    "SUBAGENT": "subagentRunId",
    "THINKING": "",
    "THINKING_TEXT_MESSAGE": "",
}
_OPENS, _CLOSES = {"START", "STARTED"}, {"END", "FINISHED", "ERROR"}
_MAY_FOLLOW = {"RUN_ERROR": {"RUN_STARTED"}, "RUN_FINISHED": {"RUN_STARTED", "RUN_ERROR"}}
_SETTLED_BY_THE_FIRST_CHUNK: dict[str, Json] = {
    "TEXT_MESSAGE_CHUNK": {"role": "assistant", "name": None},
    "TOOL_CALL_CHUNK": {"toolCallName": None, "parentMessageId": None},
}


class AgUiGrammar:
    def __init__(self) -> None:
        self._chunks = Chunks()
        self._run = ""  # the latest event that began or ended a run
        self._open: dict[tuple[str, str, str | None], None] = {}  # a family, a name, and a step's author

    def __call__(self, frame: SSEFrame) -> None:
        if is_last(frame):
            return
        event = parse_event(frame.data)
        if (fields := _FIELDS.get(event["type"])) is None:
            return  # the client drops it with a warning
        check_fields(event, _EVERY_EVENT | fields)
        if event["type"] in CHUNKS:
            self._check_chunk(event)
        for each in self._chunks.written_out(event):
            self._check_place_in_run(each["type"])
            self._check_nesting(each)

    def _check_chunk(self, chunk: Json) -> None:
        kind, opener = chunk["type"], self._chunks.continued_by(chunk)
        if opener is None:
            names = ("toolCallId", "toolCallName") if kind == "TOOL_CALL_CHUNK" else ("messageId",)
            check_fields(chunk, dict.fromkeys(names, str))
            return
        for name, usual in _SETTLED_BY_THE_FIRST_CHUNK.get(kind, {}).items():
            if chunk.get(name) not in {None, opener.get(name, usual)}:
                raise ProtocolError(f"A {kind} event has another {name} than the one before it")

    def _check_place_in_run(self, kind: str) -> None:
        if not self._run and kind not in {"RUN_STARTED", "RUN_ERROR"}:
            raise ProtocolError(f"The first event is {kind}, and should be RUN_STARTED")
        if self._run == kind == "RUN_STARTED":
            raise ProtocolError("RUN_STARTED comes twice")
        if kind not in _MAY_FOLLOW.get(self._run, {kind}):
            raise ProtocolError(f"A {kind} event follows {self._run}")
        if kind == "RUN_FINISHED" and self._open:
            family, name, _ = next(iter(self._open))
            raise ProtocolError(f"The run finished while the {family} {name!r} had not ended")
        if kind.startswith("RUN_"):
            self._run, self._open = kind, {}

    def _check_nesting(self, event: Json) -> None:
        kind = event["type"]
        family, _, stage = kind.rpartition("_")
        if family not in _NAMED_BY or stage == "RESULT":
            return
        name = event[_NAMED_BY[family]] if _NAMED_BY[family] else ""
        thing = family, name, event.get("subagentRunId") if family == "STEP" else None
        if stage in _OPENS:
            if thing in self._open and _NAMED_BY[family]:
                raise ProtocolError(f"A {kind} event is for {name!r}, which has already started")
            # With no id, a second start takes the place of the first, which can then never be ended.
            self._open[(family, "first", None) if thing in self._open else thing] = None
        elif thing not in self._open:
            raise ProtocolError(f"A {kind} event is for {name!r}, which has not started or has ended")
        elif stage in _CLOSES:
            del self._open[thing]
