"""A request to Chat Completions, in the plainest form, which the most servers accept."""

import json
from typing import Any

from turnspec.providers._tool_schemas import schema_of
from turnspec.providers.anthropic_request import as_input
from turnspec.providers.history import Exchange, exchanges
from turnspec.providers.models import gpt_version, openai_effort, provider_of
from turnspec.providers.transcript import CallPart, ImagePart, ModelRequest, TextPart

Message = dict[str, Any]


def chat_request(model: str, request: ModelRequest) -> dict[str, Any]:
    body: dict[str, Any] = {"model": model, "stream": True, "stream_options": {"include_usage": True}}
    messages: list[Message] = [{"role": "system", "content": request.instructions}] * bool(
        request.instructions
    )
    for exchange in exchanges(request.turns, "openai-chat", model):
        # One message, since many chat templates refuse two of the user's in a row.
        messages += [_question(exchange.prompts)] if exchange.prompts else []
        messages += [_answer(exchange)] if exchange.said else []
        messages += (
            {"role": "tool", "tool_call_id": result.call_id, "content": result.output}
            for result in exchange.results
        )
    if request.tools:
        functions = (tool.model_dump() | {"parameters": schema_of(tool)} for tool in request.tools)
        body["tools"] = [{"type": "function", "function": function} for function in functions]
    if request.max_output_tokens:
        # OpenAI's own models refuse the older name, and other servers know no other.
        name = "max_completion_tokens" if provider_of(model) == "openai" else "max_tokens"
        body[name] = request.max_output_tokens
    if request.tools and gpt_version(model) >= (5, 4):
        # On this API they take tools with no other effort, and from 5.6 not with their default either.
        body["reasoning_effort"] = "none"
    elif request.reasoning_effort:
        body["reasoning_effort"] = openai_effort(model, request.reasoning_effort)
    if request.temperature is not None:
        body["temperature"] = request.temperature
    return body | {"messages": messages}


def _question(prompts: list[str | ImagePart]) -> Message:
    parts = [
        {"type": "text", "text": prompt}
        if isinstance(prompt, str)
        else {"type": "image_url", "image_url": {"url": prompt.data_url}}
        for prompt in prompts
    ]
    return {"role": "user", "content": prompts[0] if len(parts) == 1 and "text" in parts[0] else parts}


def _answer(exchange: Exchange) -> Message:
    message: Message = {"role": "assistant", "content": None}
    for part in exchange.said:
        if isinstance(part, CallPart):
            message.setdefault("tool_calls", []).append(_call(part))
        elif isinstance(part, TextPart):
            field = "content" if part.kind == "message" else (part.native or {})["field"]
            message[field] = (message.get(field) or "") + part.text
    return message


def _call(call: CallPart) -> dict[str, Any]:
    # Servers that apply a chat template parse the arguments, and refuse any that are not an object.
    parsed = as_input(call.arguments)
    arguments = json.dumps(parsed) if "invalid_arguments" in parsed else call.arguments
    function = {"name": call.name, "arguments": arguments}
    return {"id": call.call_id, "type": "function", "function": function, **(call.native or {})}
