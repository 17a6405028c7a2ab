"""A Reply in the words of OpenAI's Responses API."""

import time
from secrets import token_hex

from turnspec.providers import CallPart, TextPart
from turnspec.replay._apis.openai.common import error_body, is_openais_own
from turnspec.replay._apis.spec import Thinking
from turnspec.replay._reply import Rejection, Reply
from turnspec.replay._wire import DELTA, NUMBER, Block, Json, Wire, blocks_of

_FAILURE = Rejection(500, message="The model failed while it was answering.", code="server_error")
_INCOMPLETE = {"length": "max_output_tokens", "content_filter": "content_filter"}


def thinking(request: Json) -> Thinking:
    asked = request.get("reasoning") or {}
    if asked.get("effort") == "none":
        return "off"
    return "shown" if asked.get("summary") or not is_openais_own(request["model"]) else "hidden"


def render(reply: Reply, request: Json) -> tuple[Wire, Json]:
    stream = _Stream(reply, request)
    return stream.wire, stream.write()


def overflow_stream(error: Rejection, request: Json) -> Wire:
    stream = _Stream(Reply(fault="error"), request)
    stream.write(error, "input")
    return stream.wire


class _Stream:
    def __init__(self, reply: Reply, request: Json) -> None:
        self.wire = Wire(f"resp_{token_hex(16)}")
        self._reply = reply
        self._response: Json = {
            "id": self.wire.response_id,
            "object": "response",
            "created_at": int(time.time()),
            "status": "in_progress",
            "error": None,
            "incomplete_details": None,
            "model": request["model"],
            "output": [],
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "usage": None,
        }

    def write(self, failure: Rejection = _FAILURE, param: str | None = None) -> Json:
        reply, response = self._reply, self._response
        self._add("created", response=response)
        self._add("in_progress", response=response)
        blocks = blocks_of(reply)
        if reply.stop == "refusal" and not (blocks and blocks[-1].kind == "message"):
            blocks.append(Block("message", "", [], whole=True))
        for index, block in enumerate(blocks):
            self._item(index, block, refusal=reply.stop == "refusal" and block is blocks[-1])
        if reply.fault == "error":
            error = {"code": failure.code, "message": failure.message}
            detail = error_body(failure, param)["error"]
            self.wire.add({"type": "error", "sequence_number": len(self.wire.frames), "error": detail})
            self._add("failed", response=response | {"status": "failed", "error": error})
        elif not reply.fault:
            reason = _INCOMPLETE.get(reply.stop)
            response["status"] = "incomplete" if reason else "completed"
            response["incomplete_details"] = {"reason": reason} if reason else None
            response["usage"] = usage_of(*reply.usage)
            self._add(response["status"], response=response)
        return response

    def _item(self, index: int, block: Block, *, refusal: bool) -> None:
        item = _opening(block)
        self._add("output_item.added", output_index=index, item=item)
        where = {"item_id": item["id"], "output_index": index}
        if block.kind == "call":
            filled = self._arguments(block, where)
        elif block.kind == "reasoning":
            filled = self._summary(block, where | {"summary_index": 0})
        else:
            filled = self._content(block, where | {"content_index": 0}, refusal=refusal)
        status = {"status": "completed" if block.whole else "incomplete"} if "status" in item else {}
        item = item | filled | status
        if self._close(block, "output_item.done", output_index=index, item=item):
            self._response["output"].append(item)
        if block.kind == "call":
            call = CallPart(call_id=item["call_id"], name=block.name, arguments=block.text, native=item)
            self.wire.parts.append(call)
        else:
            self.wire.parts.append(TextPart(kind=item["type"], text=block.text, native=item))

    def _arguments(self, block: Block, where: Json) -> Json:
        self._deltas(block, "function_call_arguments.delta", where)
        self._close(block, "function_call_arguments.done", **where, name=block.name, arguments=block.text)
        return {"arguments": block.text}

    def _summary(self, block: Block, where: Json) -> Json:
        part = {"type": "summary_text", "text": block.text}
        self.wire.seals.append(block.seal)
        if block.text:
            self._add("reasoning_summary_part.added", **where, part=part | {"text": ""})
            self._deltas(block, "reasoning_summary_text.delta", where)
            self._close(block, "reasoning_summary_text.done", **where, text=block.text)
            self._close(block, "reasoning_summary_part.done", **where, part=part)
        return {"summary": [part] if block.text else [], "encrypted_content": block.seal}

    def _content(self, block: Block, where: Json, *, refusal: bool) -> Json:
        kind, field = ("refusal", "refusal") if refusal else ("output_text", "text")
        logprobs: Json = {} if refusal else {"logprobs": []}
        part: Json = {"type": kind, **({} if refusal else {"annotations": []}), **logprobs}
        self._add("content_part.added", **where, part=part | {field: ""})
        self._deltas(block, f"{kind}.delta", where | logprobs)
        self._close(block, f"{kind}.done", **where, **logprobs, **{field: block.text})
        self._close(block, "content_part.done", **where, part=part | {field: block.text})
        return {"content": [part | {field: block.text}]}

    def _deltas(self, block: Block, name: str, where: Json) -> None:
        event = {"type": f"response.{name}", "sequence_number": NUMBER, **where, "delta": DELTA}
        self.wire.add_deltas(block, event)

    def _close(self, block: Block, name: str, /, **fields: object) -> bool:
        """A token limit still closes the last item. A fault does not."""
        closes = block.whole or not self._reply.fault
        if closes:
            self._add(name, **fields)
        return closes

    def _add(self, name: str, /, **fields: object) -> None:
        self.wire.add({"type": f"response.{name}", "sequence_number": len(self.wire.frames), **fields})


def _opening(block: Block) -> Json:
    if block.kind == "reasoning":
        return {"id": f"rs_{block.serial}", "type": "reasoning", "summary": []}
    if block.kind == "message":
        fields = {"role": "assistant", "content": []}
        return {"id": f"msg_{block.serial}", "type": "message", "status": "in_progress", **fields}
    fields = {"call_id": block.call_id or f"call_{block.serial}", "name": block.name, "arguments": ""}
    return {"id": f"fc_{block.serial}", "type": "function_call", "status": "in_progress", **fields}


def usage_of(prompt_tokens: int, completion_tokens: int) -> Json:
    return {
        "input_tokens": prompt_tokens,
        "input_tokens_details": {"cache_write_tokens": 0, "cached_tokens": 0},
        "output_tokens": completion_tokens,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": prompt_tokens + completion_tokens,
    }
