"""A request to Anthropic's Messages API."""

from typing import Any

from pydantic_core import from_json

from turnspec.providers._bound_thinking import drop_stale_thinking
from turnspec.providers.history import Said, exchanges
from turnspec.providers.models import api_id, claude_version
from turnspec.providers.transcript import CallPart, ImagePart, ModelRequest, OpaquePart, ResultPart

Block = dict[str, Any]

_ANSWER_TOKENS = 8192  # the API has no default of its own
_ADAPTIVE_TOKENS = 32768  # for the answer and for thinking of no set length
_MOST_TOKENS = 64000  # of the models that take a budget
_LEAST_BUDGET = 1024
_BUDGETS = {"minimal": _LEAST_BUDGET, "low": 2048, "medium": 8192}
_HIGH_BUDGET = 16384


def anthropic_request(model: str, request: ModelRequest) -> dict[str, Any]:
    # This marks the end of the request for caching, so the next call pays in full only for what is new.
    body: dict[str, Any] = {"model": api_id(model), "stream": True, "cache_control": {"type": "ephemeral"}}
    body |= _adaptive(model, request) if claude_version(model) > (4, 6) else _budgeted(request)
    if request.instructions and request.instructions.strip():
        body["system"] = request.instructions
    if request.tools:
        body["tools"] = [
            {
                "name": tool.name,
                "description": tool.description,
                "input_schema": {"type": "object", **tool.parameters},
            }
            for tool in request.tools
        ]
    body["messages"] = _messages(model, request)
    drop_stale_thinking(body)
    return body


def _adaptive(model: str, request: ModelRequest) -> dict[str, Any]:
    """These models take no budget and no temperature. From version 5 they think unasked, but out of sight."""
    effort = request.reasoning_effort
    if claude_version(model) < (5, 0) and not request.thinking_budget and effort in {None, "none"}:
        return {"max_tokens": request.max_output_tokens or _ANSWER_TOKENS}
    usual = _MOST_TOKENS if effort in {"xhigh", "max"} else _ADAPTIVE_TOKENS
    # Not every model lets thinking be turned off, so the least effort stands in for none.
    chosen = (
        {"output_config": {"effort": "low" if effort in {"none", "minimal"} else effort}} if effort else {}
    )
    thinking = {"type": "adaptive", "display": "summarized"}
    return {"max_tokens": request.max_output_tokens or usual, "thinking": thinking, **chosen}


def _budgeted(request: ModelRequest) -> dict[str, Any]:
    effort = None if request.reasoning_effort == "none" else request.reasoning_effort
    budget = request.thinking_budget or (_BUDGETS.get(effort, _HIGH_BUDGET) if effort else 0)
    max_tokens = request.max_output_tokens or min(budget + _ANSWER_TOKENS, _MOST_TOKENS)
    settings: dict[str, Any] = {"max_tokens": max_tokens}
    if budget >= max_tokens:
        budget = max(max_tokens // 2, _LEAST_BUDGET)
    if _LEAST_BUDGET <= budget < max_tokens:
        settings["thinking"] = {"type": "enabled", "budget_tokens": budget}
    elif request.temperature is not None:  # the API takes none with thinking, and none above 1
        settings["temperature"] = min(request.temperature, 1)
    return settings


def _messages(model: str, request: ModelRequest) -> list[dict[str, Any]]:
    messages: list[dict[str, Any]] = []
    results: list[Block] = []
    for exchange in exchanges(request.turns, "anthropic", model):
        prompts = [_prompt(prompt) for prompt in exchange.prompts]
        messages.append({"role": "user", "content": results + prompts})
        if exchange.said:
            messages.append({"role": "assistant", "content": [_block(part) for part in exchange.said]})
        results = [_result(result) for result in exchange.results]
    return [*messages, {"role": "user", "content": results}] if results else messages


def _prompt(prompt: str | ImagePart) -> Block:
    if isinstance(prompt, str):
        return {"type": "text", "text": prompt}
    return {
        "type": "image",
        "source": {"type": "base64", "media_type": prompt.media_type, "data": prompt.data},
    }


def _block(part: Said) -> Block:
    if isinstance(part, OpaquePart):
        return part.native
    if isinstance(part, CallPart):
        return {"type": "tool_use", "id": part.call_id, "name": part.name, "input": as_input(part.arguments)}
    if part.kind == "reasoning":
        return {"type": "thinking", "thinking": part.text, **(part.native or {})}
    return {"type": "text", "text": part.text}


def _result(result: ResultPart) -> Block:
    block = {"type": "tool_result", "tool_use_id": result.call_id, "content": result.output}
    return block if result.success else {**block, "is_error": True}


def as_input(arguments: str) -> dict[str, Any]:
    """The API takes only an object, whatever the model wrote."""
    try:
        parsed = from_json(arguments.encode(errors="replace"), allow_inf_nan=False)
    except ValueError:
        parsed = None
    return parsed if isinstance(parsed, dict) else {"invalid_arguments": arguments}
