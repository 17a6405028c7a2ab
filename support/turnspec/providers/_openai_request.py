"""A stateless request to OpenAI's Responses API."""

from typing import Any

from turnspec.providers._tool_schemas import schema_of
from turnspec.providers.history import Question, Said, exchanges, is_reasoning
from turnspec.providers.models import can_reason, openai_effort
from turnspec.providers.transcript import CallPart, ModelRequest, OpaquePart, TextPart

Item = dict[str, Any]

_LEAST_OUTPUT_TOKENS = 16  # the API refuses a lower limit


def openai_request(model: str, request: ModelRequest) -> dict[str, Any]:
    body: dict[str, Any] = {"model": model, "stream": True, "store": False, "input": _input(model, request)}
    if request.instructions:
        body["instructions"] = request.instructions
    if request.tools:
        # Strict mode is the default, and it refuses most schemas that people write.
        body["tools"] = [
            {"type": "function", **tool.model_dump(), "parameters": schema_of(tool), "strict": False}
            for tool in request.tools
        ]
    if request.max_output_tokens:
        body["max_output_tokens"] = max(request.max_output_tokens, _LEAST_OUTPUT_TOKENS)
    if request.temperature is not None:
        body["temperature"] = request.temperature
    if can_reason(model):
        asked = request.reasoning_effort
        effort = {"effort": openai_effort(model, asked)} if asked else {}
        body |= {"reasoning": {**effort, "summary": "auto"}, "include": ["reasoning.encrypted_content"]}
    return body


def _input(model: str, request: ModelRequest) -> list[Item]:
    items: list[Item] = []
    used_ids: set[str] = set()
    for exchange in exchanges(request.turns, "openai", model):
        items += ({"role": "user", "content": _content(question)} for question in exchange.questions())
        linked = _linked(exchange.said, used_ids)
        items += map(_as_issued, exchange.said[:linked])
        rest = (part for part in exchange.said[linked:] if not is_reasoning(part))
        items += (_plain(part) for part in rest if not isinstance(part, OpaquePart))
        items += (
            {"type": "function_call_output", "call_id": result.call_id, "output": result.output}
            for result in exchange.results
        )
    return items


def _content(question: Question) -> str | list[Item]:
    if isinstance(question[0], str):
        return question[0]
    return [
        {"type": "input_text", "text": part}
        if isinstance(part, str)
        else {"type": "input_image", "image_url": part.data_url, "detail": "auto"}
        for part in question
    ]


def _linked(said: list[Said], used_ids: set[str]) -> int:
    """How many of these parts go back under their own ids.

    The API ties reasoning to the item after it and refuses either without the other, so ids are good only as
    far as the call's output is unbroken.
    """
    count, previous = 0, None
    for place, part in enumerate(said, 1):
        native = part.native or {}
        if not native.get("id") or native["id"] in used_ids or native.get("after") != previous:
            break
        used_ids.add(previous := native["id"])
        count = count if is_reasoning(part) else place
    return count if any(map(is_reasoning, said[:count])) else 0


def _as_issued(part: Said) -> Item:
    native = {key: value for key, value in (part.native or {}).items() if key != "after"}
    if isinstance(part, TextPart) and part.kind == "message":
        content = [{"type": "output_text", "text": part.text, "annotations": []}]
        return {"type": "message", "role": "assistant", "status": "completed", "content": content, **native}
    return _plain(part) | native if isinstance(part, CallPart) else native


def _plain(part: TextPart | CallPart) -> Item:
    if isinstance(part, CallPart):
        return {"type": "function_call", **part.model_dump(include={"call_id", "name", "arguments"})}
    phase = {key: value for key, value in (part.native or {}).items() if key == "phase"}
    # OpenAI infers the type, and llama.cpp does not.
    return {"type": "message", "role": "assistant", "content": part.text, **phase}
