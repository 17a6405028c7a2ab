"""A Reply in Gemini's words."""

from base64 import b64encode
from secrets import token_urlsafe

from turnspec.providers import CallPart
from turnspec.replay._apis.content import as_object
from turnspec.replay._apis.gemini.request import version_of
from turnspec.replay._reply import Rejection, Reply
from turnspec.replay._wire import DELTA, Json, Wire, blocks_of, encode

_STOPS = {"stop": "STOP", "length": "MAX_TOKENS", "refusal": "PROHIBITED_CONTENT", "content_filter": "SAFETY"}
_STATUSES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    503: "UNAVAILABLE",
    504: "DEADLINE_EXCEEDED",
}


def error_body(error: Rejection, _param: str | None = None) -> Json:
    status = _STATUSES.get(error.status, "INTERNAL" if error.status >= 500 else "INVALID_ARGUMENT")
    body: Json = {"code": error.status, "message": error.message, "status": status}
    if error.retry_after is not None:
        body["details"] = [
            {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{error.retry_after:g}s"}
        ]
    return {"error": body}


def render(reply: Reply, request: Json) -> tuple[Wire, Json]:
    wire = Wire(token_urlsafe(16), framing=lambda event: b"data: %b\r\n\r\n" % encode(event))
    prompt, completion = reply.usage
    usage = {"promptTokenCount": prompt, "totalTokenCount": prompt}  # every frame has the totals so far

    def chunk(parts: list[Json], **ending: str) -> Json:
        candidate = {"content": {"parts": parts, "role": "model"}, **ending, "index": 0}
        head = {"modelVersion": request["model"], "responseId": wire.response_id}
        return {"candidates": [candidate], "usageMetadata": usage, **head}

    seal = b64encode(wire.response_id.encode() + b"\xfb\xff" * 3).decode()
    signature = {"thoughtSignature": seal} if version_of(request["model"]) >= (3, 0) else {}
    parts, reason = [], _STOPS[reply.stop]
    for block in blocks_of(reply, whole_characters=True):
        if block.kind != "call":
            mark = {"thought": True} if block.kind == "reasoning" else {}
            wire.add_deltas(block, chunk([{"text": DELTA, **mark}]))
            parts.append({"text": block.text, **mark})
        elif block.whole and (arguments := as_object(block.text)) is not None:
            call = {"id": block.call_id or block.serial, "name": block.name, "args": arguments}
            parts.append({"functionCall": call, **signature})
            signature = {}  # of calls that are made together, only the first is signed
            wire.add(chunk(parts[-1:]))
            wire.parts.append(CallPart(call_id=call["id"], name=block.name, arguments=block.text or "{}"))
        elif block.whole:
            reason = "MALFORMED_FUNCTION_CALL"
    thoughts = completion // 2 if any("thought" in part for part in parts) else 0
    usage |= {"candidatesTokenCount": completion - thoughts, "totalTokenCount": prompt + completion}
    usage |= {"thoughtsTokenCount": thoughts} if thoughts else {}
    if reply.fault == "error":
        wire.frames.append(encode(error_body(Rejection(503, message="The model is overloaded."))) + b"\r\n")
    elif not reply.fault:
        wire.add(chunk([{"text": "", **signature}], finishReason=reason))
    return wire, chunk([*parts[:-1], *(last | signature for last in parts[-1:])], finishReason=reason)
