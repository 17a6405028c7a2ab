"""A Reply in the words of Anthropic's Messages API."""

from secrets import token_hex

from turnspec.providers import CallPart, TextPart
from turnspec.providers.anthropic_request import as_input
from turnspec.replay._reply import Rejection, Reply
from turnspec.replay._wire import DELTA, Block, Json, Wire, blocks_of

# This API has no word for a content filter: its classifiers end a message with `refusal`.
_STOPS = {"stop": "end_turn", "length": "max_tokens", "refusal": "refusal", "content_filter": "refusal"}
_ERRORS = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    409: "conflict_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
    529: "overloaded_error",
}


def error_body(error: Rejection, _param: str | None = None) -> Json:
    kind = _ERRORS.get(error.status, "api_error" if error.status >= 500 else "invalid_request_error")
    return {
        "type": "error",
        "error": {"type": kind, "message": error.message},
        "request_id": f"req_{token_hex(12)}",
    }


def render(reply: Reply, request: Json) -> tuple[Wire, Json]:
    wire = Wire(f"msg_{token_hex(12)}")
    prompt_tokens, completion_tokens = reply.usage
    usage = {"input_tokens": prompt_tokens, "cache_creation_input_tokens": 0, "cache_read_input_tokens": 0}
    message = {
        "id": wire.response_id,
        "type": "message",
        "role": "assistant",
        "model": request["model"],
        "content": [],
        "stop_reason": None,
        "stop_sequence": None,
        "usage": usage | {"output_tokens": min(1, completion_tokens)},
    }
    wire.add({"type": "message_start", "message": message})
    wire.add({"type": "ping"})
    blocks = blocks_of(reply)
    content = [_write_block(wire, index, block, reply) for index, block in enumerate(blocks)]
    calls = reply.stop == "stop" and any(block.kind == "call" for block in blocks)
    stop = {"stop_reason": "tool_use" if calls else _STOPS[reply.stop], "stop_sequence": None}
    usage["output_tokens"] = completion_tokens
    if reply.fault == "error":
        wire.add(error_body(Rejection(529, message="Overloaded")))
    elif not reply.fault:
        wire.add({"type": "message_delta", "delta": stop, "usage": usage})
        wire.add({"type": "message_stop"})
    return wire, message | stop | {"content": content, "usage": usage}


def _write_block(wire: Wire, index: int, block: Block, reply: Reply) -> Json:
    start, delta, filled = _shapes(block)
    wire.add({"type": "content_block_start", "index": index, "content_block": start})
    wire.add_deltas(block, {"type": "content_block_delta", "index": index, "delta": delta})
    if block.kind == "reasoning" and block.whole:
        signature = {"type": "signature_delta", "signature": block.seal}
        wire.add({"type": "content_block_delta", "index": index, "delta": signature})
        wire.parts.append(TextPart(kind="reasoning", text=block.text, native={"signature": block.seal}))
    elif block.kind == "call":
        wire.parts.append(CallPart(call_id=start["id"], name=block.name, arguments=block.text))
    if block.whole or not (reply.fault or block.kind == "call"):
        wire.add({"type": "content_block_stop", "index": index})
    return start | filled


def _shapes(block: Block) -> tuple[Json, Json, Json]:
    """How the block opens, how it grows, and what it has gained by the end."""
    if block.kind == "message":
        return {"type": "text", "text": ""}, {"type": "text_delta", "text": DELTA}, {"text": block.text}
    if block.kind == "reasoning":
        return (
            {"type": "thinking", "thinking": "", "signature": ""},
            {"type": "thinking_delta", "thinking": DELTA},
            {"thinking": block.text, "signature": block.seal},
        )
    return (
        {"type": "tool_use", "id": block.call_id or f"toolu_{block.serial}", "name": block.name, "input": {}},
        {"type": "input_json_delta", "partial_json": DELTA},
        {"input": as_input(block.text)},
    )
