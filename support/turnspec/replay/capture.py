"""Makes a fixture of captured streams."""

import json
import re
from collections.abc import Collection, Iterator, Sequence

from turnspec.protocol import FunctionCall
from turnspec.protocol.sse import SSEParser
from turnspec.providers.decoder import MAX_FRAME_BYTES
from turnspec.providers.models import plain_name
from turnspec.replay._fixture_call import FixtureCall, ProviderId, calls_in
from turnspec.replay._wire import Json
from turnspec.replay.fixture import FORMAT
from turnspec.replay.hydration import items_of, response_of

_KEY = re.compile(r"(?<![\w-])sk-[\w-]{16,}")
_MODEL = re.compile(r'"model":\s*"([^"\\]+)"')
_OPENINGS: dict[ProviderId, re.Pattern[str]] = {
    "openai": re.compile(r'"type":\s*"response\.'),
    "anthropic": re.compile(r'"type":\s*"(message_start|overloaded_error)"'),
    "openai-chat": re.compile(r'"choices":\s*\['),
}


def chunks_of(stream: bytes, keys: Collection[str] = ()) -> list[str]:
    """One for each frame. HTTP headers captured with the stream are left behind, and so are keys."""
    chunks = []
    for frame in SSEParser(MAX_FRAME_BYTES).feed(stream + b"\n\n"):
        name = f"event: {frame.event.strip()}\n" if frame.event else ""
        chunk = name + "".join(f"data: {line}\n" for line in frame.data.split("\n")) + "\n"
        chunks.append(without_keys(chunk, keys))
    return chunks


def without_keys(text: str, keys: Collection[str]) -> str:
    for key in keys:
        text = text.replace(key, "[key]")
    return _KEY.sub("[key]", text)


def fixture_text(
    chunks: Sequence[str],
    *,
    prompt: str | None,
    model: str | None,
    description: str,
    keys: Collection[str] = (),
) -> str:
    """The fixture's file. Raises ValueError, with the reason, if the chunks do not make one."""
    opening = "".join(chunks[:3])
    provider = next((name for name, pattern in _OPENINGS.items() if pattern.search(opening)), None)
    if provider is None:
        raise ValueError(
            "not a stream of OpenAI's Responses API, Chat Completions or Anthropic's Messages API"
        )
    if not (model := model or "".join(_MODEL.findall(opening)[:1])):
        raise ValueError("the stream does not name its model; give --model")
    calls = calls_in(provider, chunks)
    for number, call in enumerate(calls[:-1], 1):
        if call.ends_turn:
            raise ValueError(f"model call {number} ends the turn, yet another follows; a fixture is one turn")
    response = response_of(calls, plain_name(model), prompt)
    expected = {
        name: response[name] for name in ("status", "provider_id", "model_id", "finish_reason", "usage")
    }
    if response["error"]:
        expected["error"] = {"code": response["error"]["code"]}
    expected["output_items"] = list(_expected_items(calls))
    # A key that the model spelt out over several deltas is in no one frame, yet it would be in the file.
    if without_keys(said := json.dumps(expected), keys) != said:
        raise ValueError("the answer holds an API key, so it was not saved")
    document = {
        "format": FORMAT,
        "description": description,
        "provider": provider,
        "model": response["model_id"],
        **({"prompt": without_keys(prompt, keys)} if prompt else {}),
        "chunks": chunks,
        "expected_response": expected,
    }
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def _expected_items(calls: Sequence[FixtureCall]) -> Iterator[Json]:
    for call in calls:
        items = list(items_of(call))
        yield from (item.model_dump(exclude={"id"}, exclude_none=True) for item in items)
        if call is not calls[-1]:
            asked = (item for item in items if isinstance(item, FunctionCall))
            yield from ({"type": "function_call_output", "call_id": item.call_id} for item in asked)
