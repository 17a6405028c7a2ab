"""One streamed call to a model: Chat Completions, or Anthropic's Messages if its name begins with claude."""

import codecs
import json
import os
from dataclasses import dataclass, field

import aiohttp

from . import completions
from .switches import choice, defect

_API_NAMES = {"claude-haiku-4.5": "claude-haiku-4-5", "claude-sonnet-4.5": "claude-sonnet-4-5"}
_DATED_NAMES = {
    "gpt-5-mini": "gpt-5-mini-2025-08-07",
    "claude-haiku-4.5": "claude-haiku-4-5-20251001",
    "claude-sonnet-4.5": "claude-sonnet-4-5-20250929",
}
_REASONS = {
    "end_turn": "stop",
    "max_tokens": "length",
    "tool_use": "tool-calls",
    "refusal": "content-filter",
}
_TOO_LONG = ("context_length_exceeded", "prompt is too long")
USUAL = "gpt-5-mini"


class ProviderError(Exception):
    """`status` is None if the provider accepted the call, or never got it."""

    def __init__(self, message, status=None, retry_after=None, *, too_long=False):
        super().__init__(message)
        self.status, self.retry_after, self.too_long = status, retry_after, too_long


@dataclass
class Reply:
    """What is known of a call when it is over. Its words have been passed on as they came."""

    reason: str | None = None
    usage: list = field(default_factory=lambda: [0, 0])
    calls: dict = field(default_factory=dict)


async def call(session, model, messages, tools, add, *, more=None, after=None):
    """Gives the model's words to `add` as events, once `after` is over. `more` is added to the request."""
    name = _api_name(model)
    request, read = (
        (_anthropic, _read_anthropic) if name.startswith("claude") else (_openai, completions.read)
    )
    url, headers, body = request(messages, tools)
    reply = Reply()
    try:
        async with session.post(
            url,
            headers=headers,
            json=body | {"model": name, "stream": True, **(more or {})},
            timeout=timeout(),
        ) as response:
            if (status := response.status) != 200:
                wait = float(response.headers.get("retry-after", 0))
                words = (
                    await response.text()
                    if defect("shows-the-providers-words")
                    or (defect("tries-bare-and-shows-the-error") and not tools)
                    else ""
                )
                too_long = any(map((await response.text()).__contains__, _TOO_LONG))
                raise ProviderError(
                    f"The model's provider answered {status}.{words}", status, wait, too_long=too_long
                )
            if after:
                await after
            async for event in _events(response):
                if "error" in event and not ("choices" in event and defect("misses-errors-beside-choices")):
                    raise ProviderError("The model failed during its answer.")
                read(event, reply, add)
    except (aiohttp.ClientError, json.JSONDecodeError) as error:
        raise ProviderError("The connection to the model broke.") from error
    if reply.reason is None and not defect("early-end-looks-finished"):
        raise ProviderError("The model's answer stopped short.")
    return reply


def timeout():
    limit = float(os.environ.get("STRANGER_SILENCE_SECONDS", "0"))
    return aiohttp.ClientTimeout(sock_read=None if defect("waits-on-silence-for-ever") else limit or None)


def _api_name(model):
    if defect("haiku-is-opus") and "haiku" in model:
        return "claude-opus-4-1"
    if defect("ignores-the-chosen-model") or choice("one-model"):
        return USUAL
    return (_DATED_NAMES if choice("dated-model-names") else _API_NAMES).get(model, model)


async def _events(response):
    decoder, rest = codecs.getincrementaldecoder("utf-8")("replace"), ""
    async for chunk, _ in response.content.iter_chunks():
        *lines, rest = (rest + decoder.decode(chunk, final=defect("decodes-each-chunk-alone"))).split("\n")
        for line in lines:
            if line.startswith("data:") and (data := line[5:].strip()) != "[DONE]":
                yield json.loads(data)


def _openai(messages, tools):
    body = {
        "messages": [each for each in map(_openai_message, messages) if each],
        "stream_options": {"include_usage": True},
    }
    if tools:
        body["tools"] = [{"type": "function", "function": each} for each in tools]
    headers = {"authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}
    return f"{os.environ['OPENAI_BASE_URL']}/chat/completions", headers, body


def _openai_message(message):
    if message["role"] == "tool":
        return {"role": "tool", "tool_call_id": message["id"], "content": message["output"]}
    if pictures := message.get("images"):
        urls = (f"data:{each['type']};base64,{each['data']}" for each in pictures)
        parts = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
        return {"role": "user", "content": [*parts, *_text_blocks(message)]}
    if message["role"] != "assistant":
        return {"role": message["role"], "content": message["text"]}
    text = "".join(part["text"] for part in message["parts"] if part["kind"] == "say")
    calls = [
        {
            "id": part["id"],
            "type": "function",
            "function": {"name": part["name"], "arguments": part["arguments"]},
        }
        | ({"extra_content": part["extra_content"]} if "extra_content" in part else {})
        for part in message["parts"]
        if part["kind"] == "call"
    ]
    if not (text or calls):
        return None
    said = {"role": "assistant", "content": text or None} | ({"tool_calls": calls} if calls else {})
    thought = "".join(part["text"] for part in message["parts"] if part["kind"] == "think")
    wanted_back = thought and calls and not defect("drops-thinking-after-a-call")
    return said | ({"reasoning_content": thought} if wanted_back else {})


def _text_blocks(message):
    return (
        [{"type": "text", "text": message["text"]}] if message["text"] or defect("sends-empty-text") else []
    )


def _anthropic(messages, tools):
    turns = [
        {"role": "assistant" if each["role"] == "assistant" else "user", "content": blocks}
        for each in messages
        if each["role"] != "system" and (blocks := _anthropic_blocks(each))
    ]
    body = {"messages": turns, "max_tokens": 8192}
    if not choice("asks-for-no-thinking"):
        body["thinking"] = {"type": "enabled", "budget_tokens": 2048}
    if system := [each["text"] for each in messages if each["role"] == "system"]:
        body["system"] = "\n".join(system)
    if tools:
        body["tools"] = [
            {"name": each["name"], "description": each["description"], "input_schema": each["parameters"]}
            for each in tools
        ]
    headers = {"x-api-key": os.environ["ANTHROPIC_API_KEY"], "anthropic-version": "2023-06-01"}
    return f"{os.environ['ANTHROPIC_BASE_URL']}/v1/messages", headers, body


def _anthropic_blocks(message):
    if message["role"] == "user":
        sources = (
            {"type": "base64", "media_type": one["type"], "data": one["data"]} for one in message["images"]
        )
        return [*({"type": "image", "source": source} for source in sources), *_text_blocks(message)]
    if message["role"] == "tool":
        result = {"tool_use_id": message["id"], "content": message["output"], "is_error": not message["ok"]}
        return [{"type": "tool_result", **result}]
    blocks = []
    for part in message["parts"]:
        if part["kind"] == "call":
            arguments = parsed(part["arguments"]) or {}
            blocks.append({"type": "tool_use", "id": part["id"], "name": part["name"], "input": arguments})
        elif part["kind"] == "say" and part["text"].strip():
            blocks.append({"type": "text", "text": part["text"]})
        elif part["kind"] == "think" and (part.get("signature") or defect("sends-unsigned-thinking")):
            blocks.append(
                {"type": "thinking", "thinking": part["text"], "signature": part.get("signature", "")}
            )
    return blocks


def _read_anthropic(event, reply, add):
    delta, block = event.get("delta", {}), event.get("content_block", {})
    if event["type"] == "message_start":
        reply.usage[0] = event["message"]["usage"]["input_tokens"]
    elif event["type"] == "message_delta":
        reply.reason = _REASONS.get(delta["stop_reason"], "other")
        reply.usage[1] = event["usage"]["output_tokens"]
    elif block.get("type") == "tool_use":
        reply.calls[event["index"]] = {"id": block["id"], "name": block["name"], "arguments": ""}
    elif "partial_json" in delta:
        reply.calls[event["index"]]["arguments"] += delta["partial_json"]
    elif "text" in delta:
        add("say", text=delta["text"])
    elif "thinking" in delta:
        add("think", text=delta["thinking"])
    elif "signature" in delta:
        add("think", text="", signature=delta["signature"])


def parsed(arguments):
    """A call's arguments, or None if they are not a JSON object."""
    try:
        value = json.loads(arguments if defect("parses-empty-arguments") else arguments or "{}")
    except ValueError:
        return None
    return value if isinstance(value, dict) else None
