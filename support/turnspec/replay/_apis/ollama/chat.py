"""Ollama's chat: reading a request, what it refuses, and a Reply in its words.

A request to /api/generate is read as a chat of one question.
"""

from collections.abc import Iterator
from datetime import UTC, datetime
from secrets import token_hex

from turnspec.providers import CallPart, ImagePart, Part, PromptPart, ResultPart, TextPart
from turnspec.replay._apis.call_ids import NamedResult, with_call_ids
from turnspec.replay._apis.content import (
    as_object,
    as_text,
    instructions_in,
    lacks_broken_arguments,
    lacks_half_characters,
    lacks_retry_after,
    text_of,
)
from turnspec.replay._apis.spec import Headers, Offer
from turnspec.replay._ledger import Ledger
from turnspec.replay._refusal import refuse
from turnspec.replay._reply import Rejection, Reply, Structure
from turnspec.replay._wire import DELTA, Json, Wire, blocks_of, encode

# An image comes with no type, so it is known by how its base64 begins.
_IMAGE_TYPES = {"/9j/": "image/jpeg", "R0lG": "image/gif", "UklG": "image/webp"}


def read(body: Json, ledger: Ledger) -> tuple[list[Part], str | None]:
    messages = _messages(body)
    entries = (entry for message in messages for entry in _read_message(message))
    return with_call_ids(entries, ledger), instructions_in(messages, body.get("system"))


def offer(body: Json) -> Offer:
    tools, wanted = (tool["function"] for tool in body.get("tools") or ()), body.get("format")
    structure = Structure("", wanted if isinstance(wanted, dict) else None) if wanted else None
    return Offer({tool["name"]: tool.get("parameters") or {} for tool in tools}, format=structure)


def check(body: Json, _headers: Headers, _ledger: Ledger) -> None:
    if not body["model"]:
        refuse(("model",), "a model is required")
    for place, message in enumerate(_messages(body)):
        if not isinstance(message.get("content"), str | None):
            refuse(("messages", place, "content"), "this must be a string")
        for index, call in enumerate(message.get("tool_calls") or ()):
            if not isinstance(call["function"].get("arguments"), dict | None):
                refuse(("messages", place, "tool_calls", index), "the arguments must be an object")


def lacks(scripted: Reply | Rejection) -> str | None:
    if isinstance(scripted, Reply) and scripted.stop in {"refusal", "content_filter"}:
        return "has no way to say that the model declined"
    return lacks_broken_arguments(scripted) or lacks_retry_after(scripted) or lacks_half_characters(scripted)


def render(reply: Reply, request: Json) -> tuple[Wire, Json]:
    wire = Wire(token_hex(12), framing=lambda event: encode(event) + b"\n")
    head = {"model": request["model"], "created_at": datetime.now(UTC).isoformat()}

    def line(content: str = "", **more: object) -> Json:
        if "prompt" in request:
            return {**head, "response": content, **more, "done": False}
        return {**head, "message": {"role": "assistant", "content": content, **more}, "done": False}

    whole: Json = {}
    for block in blocks_of(reply, whole_characters=True):
        if field := {"message": "content", "reasoning": "thinking"}.get(block.kind):
            wire.add_deltas(block, line(**{field: DELTA}))
            whole[field] = whole.get(field, "") + block.text
        elif block.whole and (arguments := as_object(block.text)) is not None:
            calls, call_id = whole.setdefault("tool_calls", []), block.call_id or f"call_{block.serial}"
            calls.append(
                {"id": call_id, "function": {"index": len(calls), "name": block.name, "arguments": arguments}}
            )
            wire.add(line(tool_calls=calls[-1:]))
            wire.parts.append(CallPart(call_id=call_id, name=block.name, arguments=block.text or "{}"))
    ending: Json = {"done": True, "done_reason": "length" if reply.stop == "length" else "stop"}
    ending |= {"prompt_eval_count": reply.usage[0], "eval_count": reply.usage[1]}
    if reply.fault == "error":
        wire.add({"error": "an error was encountered while running the model"})
    elif not reply.fault:
        wire.add(line() | ending)
    for separator in "\u2028\u2029":  # Go escapes these two, and Ollama's Python client ends a line at each
        wire.frames = [each.replace(separator.encode(), b"\\u%x" % ord(separator)) for each in wire.frames]
    return wire, line(**whole) | ending


def _messages(body: Json) -> list[Json]:
    asked = {"role": "user", "content": body.get("prompt"), "images": body.get("images")}
    return [asked] if "prompt" in body else body.get("messages") or []


def _read_message(message: Json) -> Iterator[Part | NamedResult]:
    role, text = message["role"].lower(), text_of(message.get("content"))
    if role == "user":
        for data in message.get("images") or ():
            yield ImagePart(media_type=_IMAGE_TYPES.get(data[:4], "image/png"), data=data)
        yield PromptPart(text=text)
    elif role == "tool":
        result = ResultPart(call_id=message.get("tool_call_id") or "", output=text, success=True)
        yield NamedResult(result, message.get("tool_name"))
    elif role == "assistant":
        if message.get("thinking"):
            yield TextPart(kind="reasoning", text=message["thinking"])
        if text:
            yield TextPart(kind="message", text=text)
        for call in message.get("tool_calls") or ():
            arguments = as_text(call["function"].get("arguments") or {})
            yield CallPart(call_id=call.get("id") or "", name=call["function"]["name"], arguments=arguments)
