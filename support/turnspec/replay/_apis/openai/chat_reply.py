"""A Reply in the words of Chat Completions. Thinking goes out as `reasoning_content`, as hosts send it."""

import time
from secrets import token_hex

from turnspec.replay._apis.openai.common import error_body
from turnspec.replay._apis.openai.dialects import in_dialect
from turnspec.replay._reply import Rejection, Reply
from turnspec.replay._wire import DELTA, Json, Wire, blocks_of


def render(reply: Reply, request: Json) -> tuple[Wire, Json]:
    wire = Wire(f"chatcmpl-{token_hex(12)}")
    head = {
        "id": wire.response_id,
        "object": "chat.completion.chunk",
        "created": int(time.time()),
        "model": request["model"],
    }
    wire.add(_chunk(head, {"role": "assistant", "content": ""}))
    message = _write_message(wire, head, reply)
    reason = {"stop": "tool_calls" if "tool_calls" in message else "stop", "refusal": "stop"}.get(
        reply.stop, reply.stop
    )
    usage = {
        "prompt_tokens": reply.usage[0],
        "completion_tokens": reply.usage[1],
        "total_tokens": sum(reply.usage),
    }
    if reply.fault == "error":
        wire.add(error_body(Rejection(500, message="The model failed while it was answering.")))
    elif not reply.fault:
        wire.add(_chunk(head, {}, reason))
        if (request.get("stream_options") or {}).get("include_usage"):
            wire.add(head | {"choices": [], "usage": usage})
        wire.frames.append(b"data: [DONE]\n\n")
    if reply.dialect and request.get("stream"):
        in_dialect(wire, reply.dialect)
    choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": reason}
    return wire, head | {"object": "chat.completion", "choices": [choice], "usage": usage}


def _write_message(wire: Wire, head: Json, reply: Reply) -> Json:
    message: Json = {"role": "assistant", "content": None, "refusal": None}
    fields = {
        "reasoning": "reasoning_content",
        "message": "refusal" if reply.stop == "refusal" else "content",
    }
    for block in blocks_of(reply):
        if field := fields.get(block.kind):
            wire.add_deltas(block, _chunk(head, {field: DELTA}))
            message[field] = (message.get(field) or "") + block.text
            continue
        calls = message.setdefault("tool_calls", [])
        call = {"id": block.call_id or f"call_{block.serial}", "type": "function"}
        opening = {"index": len(calls), **call, "function": {"name": block.name, "arguments": ""}}
        wire.add(_chunk(head, {"tool_calls": [opening]}))
        growth = {"index": len(calls), "function": {"arguments": DELTA}}
        wire.add_deltas(block, _chunk(head, {"tool_calls": [growth]}))
        calls.append(call | {"function": {"name": block.name, "arguments": block.text}})
    return message


def _chunk(head: Json, delta: Json, finish_reason: str | None = None) -> Json:
    return head | {
        "choices": [{"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish_reason}]
    }
