"""The streams that `useChat` accepts, as of `ai` 7.1. tests/clients holds this to the real client."""

from collections.abc import Sequence

from turnspec.harness.drivers.chat import opened
from turnspec.harness.drivers.json_events import Json, is_last
from turnspec.harness.drivers.shapes import Shape, check_fields, parse_event
from turnspec.protocol import ProtocolError, SSEFrame

# `unknown` is version 5's, whose own client accepts it.
_REASONS = {"stop", "length", "content-filter", "tool-calls", "error", "interrupted", "other", "unknown"}
_PART: Shape = {"providerMetadata?": dict}
_TEXT = _PART | {"id": str}
_CALL: Shape = {"toolCallId": str}
_TOOL = _PART | _CALL | {"providerExecuted?": bool, "toolMetadata?": dict, "dynamic?": bool}
_INPUT = _TOOL | {"toolName": str, "title?": str}
_APPROVAL: Shape = {"approvalId": str, "reason?": str}
_FILE = _PART | {"url": str, "mediaType": str}
_DATA = {"id?": str, "data": object, "transient?": bool}
_FIELDS: dict[str, dict[str, Shape]] = {
    "start": {"messageId?": str},
    "finish": {"finishReason?": _REASONS},
    "abort": {"reason?": str},
    "error": {"errorText": str},
    "message-metadata": {"messageMetadata": object},
    "start-step": {},
    "finish-step": {},
    "reset-step": {},
    "text-start": _TEXT,
    "text-delta": _TEXT | {"delta": str},
    "text-end": _TEXT | {"citations?": list},
    "reasoning-start": _TEXT,
    "reasoning-delta": _TEXT | {"delta": str},
    "reasoning-end": _TEXT,
    "tool-input-start": _INPUT | {"inputEncoding?": {"json", "text"}},
    "tool-input-delta": _CALL | {"inputTextDelta": str},
    "tool-input-available": _INPUT | {"input": object},
    "tool-input-error": _INPUT | {"input": object, "errorText": str},
    "tool-output-available": _TOOL | {"output": object, "preliminary?": bool},
    "tool-output-error": _TOOL | {"errorText": str},
    "tool-output-denied": _CALL,
    "tool-approval-request": _CALL | _APPROVAL | {"isAutomatic?": bool, "signature?": str},
    "tool-approval-response": _PART | _APPROVAL | {"approved": bool, "providerExecuted?": bool},
    "source-url": _PART | {"sourceId": str, "url": str, "title?": str},
    "source-document": _PART | {"sourceId": str, "mediaType": str, "title": str, "filename?": str},
    "file": _FILE,
    "reasoning-file": _FILE,
    "custom": _PART | {"kind": str},
    "steering-message": {"id": str, "parts": [{"type": {"text", "file"}}]},
}


class AiSdkGrammar:
    def __init__(self, continued: Sequence[Json] = (), *, steps_end_text: bool = False) -> None:
        """`continued` are the parts of the message that the stream adds to, after a decision."""
        self._open: dict[str, dict[str, Json]] = {"text": {}, "reasoning": {}, "tool-input": {}}
        self._steps: list[dict[str, Json]] = [{}]  # the tool calls of each
        self._failed, self._steps_end_text = False, steps_end_text
        for part in (part for part in continued if "toolCallId" in part):
            approval = part.get("approval")
            self._steps[0][part["toolCallId"]] = {"approval": approval["id"]} if approval else {}

    def __call__(self, frame: SSEFrame) -> None:
        # The client reads nothing after an error, and takes no notice of `[DONE]`.
        if self._failed or is_last(frame) or frame.data == "[DONE]":
            return
        chunk = parse_event(frame.data)
        kind = chunk["type"]
        if (fields := _DATA if kind.startswith("data-") else _FIELDS.get(kind)) is None:
            raise ProtocolError(f'There is no event of the type "{kind:.60}"')
        check_fields(chunk, fields)
        family, _, stage = kind.rpartition("-")
        if family in self._open and stage in {"start", "delta", "end"}:
            self._grow(chunk, self._open[family], stage)
        if kind.startswith("tool-"):
            self._tool(chunk)
        elif kind == "start-step":
            self._steps.append({})
        elif kind == "finish-step" and self._steps_end_text:
            self._open |= {"text": {}, "reasoning": {}}
        elif kind == "reset-step":
            for each in (*self._open.values(), self._steps[-1]):
                each.clear()
        self._failed = kind == "error"

    def _grow(self, chunk: Json, parts: dict[str, Json], stage: str) -> None:
        key = chunk["toolCallId" if chunk["type"].startswith("tool-") else "id"]
        if stage == "start":
            parts[key] = {}
        opened(parts, key, chunk["type"])
        if stage == "end":
            del parts[key]

    def _tool(self, chunk: Json) -> None:
        kind = chunk["type"]
        if kind.startswith("tool-input"):
            self._steps[-1].setdefault(chunk["toolCallId"], {})
        elif kind == "tool-approval-response":
            asked = {call["approval"]: call for step in self._steps for call in step.values() if call}
            opened(asked, chunk["approvalId"], kind)
        else:
            step = next((step for step in reversed(self._steps) if chunk["toolCallId"] in step), {})
            call = opened(step, chunk["toolCallId"], kind)
            if kind == "tool-approval-request":
                call["approval"] = chunk["approvalId"]
