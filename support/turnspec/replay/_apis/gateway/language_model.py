"""The Gateway's route for a model, which carries the AI SDK's own prompt and stream parts."""

from secrets import token_hex

from turnspec.providers import CallPart, ImagePart, OpaquePart, Part, PromptPart, ResultPart, TextPart
from turnspec.replay._apis.content import BEARER, as_text, instructions_in, keys_by, text_of
from turnspec.replay._apis.spec import Headers, Offer
from turnspec.replay._ledger import Ledger
from turnspec.replay._refusal import Place, Refused, refuse
from turnspec.replay._reply import Rejection, Reply, Structure
from turnspec.replay._wire import DELTA, Json, Wire, blocks_of, encode

_ERRORS = {401: "authentication_error", 403: "forbidden", 404: "model_not_found", 429: "rate_limit_exceeded"}
_STOPS = {"refusal": "content-filter", "content_filter": "content-filter"}


def error_body(error: Rejection, _param: str | None = None) -> Json:
    kind = _ERRORS.get(
        error.status, "internal_server_error" if error.status >= 500 else "invalid_request_error"
    )
    return {"error": {"message": error.message, "type": kind, "code": error.code}}


def read(body: Json, _ledger: Ledger) -> tuple[list[Part], str | None]:
    spoken = (message for message in body["prompt"] if message["role"] != "system")
    return [_part(one["role"], part) for one in spoken for part in one["content"]], instructions_in(
        body["prompt"]
    )


def offer(body: Json) -> Offer:
    choice, wanted = body.get("toolChoice") or {}, body.get("responseFormat") or {}
    return Offer(
        {tool["name"]: tool.get("inputSchema") or {} for tool in body.get("tools") or ()},
        choice.get("toolName") or choice.get("type") == "required",
        Structure(wanted.get("name", ""), wanted.get("schema")) if wanted.get("type") == "json" else None,
    )


def check(body: Json, headers: Headers, _ledger: Ledger) -> None:
    """It passes on the refusals of the provider behind it. Only those that the main ones share are made."""
    if not keys_by(BEARER, headers):
        raise Refused("The request has no API key in an 'Authorization: Bearer' header.", status=401)
    if not body["prompt"]:
        refuse(("prompt",), "at least one message is required")
    unanswered: dict[str, Place] = {}
    for place, message in enumerate(body["prompt"]):
        for index, part in enumerate(message["content"] if message["role"] != "system" else ()):
            at = ("prompt", place, "content", index)
            if part["type"] == "tool-call" and not part.get("providerExecuted"):
                unanswered[part["toolCallId"]] = at
            elif (message["role"], part["type"]) == ("tool", "tool-result") and not unanswered.pop(
                part["toolCallId"], None
            ):
                refuse(at, "this result answers no tool call")
    for call_id, call_at in unanswered.items():
        refuse(call_at, f"tool call {call_id} has no result")


def render(reply: Reply, request: Json) -> tuple[Wire, Json]:
    wire = Wire(f"gen_{token_hex(12)}", framing=lambda event: b"data: %b\n\n" % encode(event))
    wire.add({"type": "stream-start", "warnings": []})
    wire.add({"type": "response-metadata", "id": wire.response_id, "modelId": request["model"]})
    content: list[Json] = []
    for block in blocks_of(reply):
        kind = {"message": "text", "call": "tool-input"}.get(block.kind, block.kind)
        named = {"toolName": block.name} if block.kind == "call" else {}
        own = {"id": block.call_id or block.serial}
        wire.add({"type": f"{kind}-start", **own, **named})
        wire.add_deltas(block, {"type": f"{kind}-delta", **own, "delta": DELTA})
        if block.whole or not reply.fault:
            wire.add({"type": f"{kind}-end", **own})
        if not named:
            content.append({"type": kind, "text": block.text})
        elif block.whole:
            content.append({"type": "tool-call", "toolCallId": own["id"], **named, "input": block.text})
            wire.add(content[-1])
    ending = _ending(reply, request, calls=any(part["type"] == "tool-call" for part in content))
    if reply.fault == "error":
        failure = error_body(Rejection(500, message="The model failed while it was answering."))
        wire.add({"type": "error", **failure})
    elif not reply.fault:
        wire.add({"type": "finish", **ending})
    return wire, {"content": content, "warnings": [], **ending}


def _ending(reply: Reply, request: Json, *, calls: bool) -> Json:
    reason = "tool-calls" if calls and reply.stop == "stop" else _STOPS.get(reply.stop, reply.stop)
    prompt, completion = reply.usage
    if request.get("specificationVersion") == "2":  # as `ai` 5 has it
        usage = {"inputTokens": prompt, "outputTokens": completion, "totalTokens": prompt + completion}
        return {"finishReason": reason, "usage": usage}
    totals = {"inputTokens": {"total": prompt, "noCache": prompt}, "outputTokens": {"total": completion}}
    return {"finishReason": {"unified": reason, "raw": reason}, "usage": totals}


def _part(role: str, part: Json) -> Part:
    kind = part["type"]
    if kind == "text" and role == "user":
        return PromptPart(text=part["text"])
    if kind in {"text", "reasoning"}:
        return TextPart(kind="message" if kind == "text" else "reasoning", text=part["text"])
    if kind == "tool-call":
        return CallPart(
            call_id=part["toolCallId"], name=part["toolName"], arguments=as_text(part.get("input", {}))
        )
    if kind == "tool-result":
        form, value = part["output"]["type"], part["output"].get("value", part["output"].get("reason", ""))
        output = text_of(value) if form == "content" else as_text(value)
        return ResultPart(
            call_id=part["toolCallId"], output=output, success=form in {"text", "json", "content"}
        )
    if kind == "file" and part["mediaType"].startswith("image"):
        data = given if isinstance(given := part["data"], str) else given.get("data") or given.get("url", "")
        if data and not data.startswith(("http:", "https:")):  # base64, alone or in a data URL
            return ImagePart(media_type=part["mediaType"], data=data.rpartition(",")[2])
    return OpaquePart(native=part)
