"""A Reply in the words of Converse, whose stream is in Amazon's binary frames."""

import struct
from secrets import token_hex
from zlib import crc32

from turnspec.replay._apis.content import as_object
from turnspec.replay._apis.spec import Headers
from turnspec.replay._reply import Rejection, Reply
from turnspec.replay._wire import DELTA, Block, Json, Wire, blocks_of, encode

_STOPS = {
    "stop": "end_turn",
    "length": "max_tokens",
    "refusal": "content_filtered",
    "content_filter": "guardrail_intervened",
}
_ERRORS = {
    403: "AccessDenied",
    404: "ResourceNotFound",
    408: "ModelTimeout",
    429: "Throttling",
    503: "ServiceUnavailable",
}


def error_headers(error: Rejection) -> Headers:
    kind = _ERRORS.get(error.status, "InternalServer" if error.status >= 500 else "Validation")
    return {"x-amzn-errortype": f"{kind}Exception"}


def render(reply: Reply, _request: Json) -> tuple[Wire, Json]:
    wire = Wire(token_hex(16), framing=encode)
    wire.add({"messageStart": {"role": "assistant"}})
    blocks = blocks_of(reply, whole_characters=True)
    content = [_write_block(wire, index, block, reply) for index, block in enumerate(blocks)]
    calls = reply.stop == "stop" and any("toolUse" in block for block in content)
    stop = {"stopReason": "tool_use" if calls else _STOPS[reply.stop]}
    usage = {"inputTokens": reply.usage[0], "outputTokens": reply.usage[1], "totalTokens": sum(reply.usage)}
    metadata = {"usage": usage, "metrics": {"latencyMs": 1}}
    if reply.fault == "error":
        wire.add({"modelStreamErrorException": {"message": "The model failed while it was answering."}})
    elif not reply.fault:
        wire.add({"messageStop": stop})
        wire.add({"metadata": metadata})
    wire.frames = [*map(_binary, wire.frames)]
    return wire, {"output": {"message": {"role": "assistant", "content": content}}, **stop, **metadata}


def _write_block(wire: Wire, index: int, block: Block, reply: Reply) -> Json:
    def event(name: str, **fields: Json) -> Json:
        return {f"contentBlock{name}": {"contentBlockIndex": index, **fields}}

    whole: Json
    if block.kind == "call":
        call = {"toolUseId": block.call_id or f"tooluse_{block.serial}", "name": block.name}
        wire.add(event("Start", start={"toolUse": call}))
        wire.add_deltas(block, event("Delta", delta={"toolUse": {"input": DELTA}}))
        whole = {"toolUse": call | {"input": as_object(block.text) or {}}}
    elif block.kind == "reasoning":
        wire.add_deltas(block, event("Delta", delta={"reasoningContent": {"text": DELTA}}))
        if block.whole:
            wire.add(event("Delta", delta={"reasoningContent": {"signature": block.seal}}))
        whole = {"reasoningContent": {"reasoningText": {"text": block.text, "signature": block.seal}}}
    else:
        wire.add_deltas(block, event("Delta", delta={"text": DELTA}))
        whole = {"text": block.text}
    if block.whole or not reply.fault:
        wire.add(event("Stop"))
    return whole


def _binary(event: bytes) -> bytes:
    """The frame for `{"name":payload}`: two lengths, their checksum, headers, the payload and a checksum."""
    name, _, payload = event[2:-1].partition(b'":')
    kind = b"exception" if name.endswith(b"Exception") else b"event"
    named = {b":%b-type" % kind: name, b":content-type": b"application/json", b":message-type": kind}
    headers = b"".join(
        b"%c%b\7%b%b" % (len(key), key, len(text).to_bytes(2), text) for key, text in named.items()
    )
    lengths = struct.pack(">II", len(headers) + len(payload) + 16, len(headers))
    frame = lengths + crc32(lengths).to_bytes(4) + headers + payload
    return frame + crc32(frame).to_bytes(4)


# botocore skips a payload that is not JSON, so this frame's checksum is wrong too.
MALFORMED = _binary(b'{"contentBlockDelta":{"delta": "this frame is not JSON}')[:-4] + bytes(4)
