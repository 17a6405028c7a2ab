"""When a real model shows its thinking, and which of Claude's thinking it will take back."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from turnspec.providers.models import claude_version
from turnspec.replay._ledger import Ledger, Prefix
from turnspec.replay._reply import Api, Reply, Think
from turnspec.replay._requests import Place, Refused
from turnspec.replay._wire import Json

_BINDING_BETA = "thinking-binding-controls-2026-08-01"
_SEALED_BY = {"thinking": "signature", "redacted_thinking": "data"}


def as_asked(api: Api, body: Json, reply: Reply) -> Reply:
    """The reply with only the thinking that this request would be shown. Hidden thinking is still sealed."""
    happens, shown = _thinking_in(api, body)
    if shown or not any(isinstance(part, Think) for part in reply.parts):
        return reply
    parts = (part for part in reply.parts if happens or not isinstance(part, Think))
    return replace(reply, parts=tuple(Think("") if isinstance(part, Think) else part for part in parts))


def _thinking_in(api: Api, body: Json) -> tuple[bool, bool]:
    """Whether the model thinks, and whether it says what."""
    if api == "chat":  # servers that send thinking in this API send it unasked
        return True, True
    if api == "openai":
        asked = body.get("reasoning") or {}
        return asked.get("effort") != "none", bool(asked.get("summary")) and asked.get("effort") != "none"
    version, asked = claude_version(str(body["model"])), body.get("thinking") or {}
    happens = asked.get("type", "adaptive" if version >= (5, 0) else "disabled") != "disabled"
    display = asked.get("display") or ("omitted" if version > (4, 6) else "summarized")
    return happens, happens and display != "omitted"


def check_thinking(body: Json, headers: Mapping[str, str], ledger: Ledger) -> None:
    version, asked = claude_version(str(body["model"])), body.get("thinking") or {}
    unknown_to_it = "enabled" if version > (4, 6) else "adaptive" if (0, 0) < version < (4, 6) else None
    if unknown_to_it and asked.get("type") == unknown_to_it:
        message = f"thinking.type: {body['model']} does not take {unknown_to_it}"
        raise Refused(message, at=("thinking", "type"))
    if (binding := asked.get("block_binding")) and _BINDING_BETA not in headers.get("anthropic-beta", ""):
        message = f"thinking.block_binding: this needs the header anthropic-beta: {_BINDING_BETA}"
        raise Refused(message, at=("thinking", "block_binding"))
    if version < (5, 1) or (binding or {}).get("prefix_mismatch_behavior") == "drop_block":
        return
    for at, block, prefix in _blocks(body):
        seal = block.get(_SEALED_BY.get(block["type"], "")) or ""
        # A fixture that is played again has the same seal in several conversations.
        issued = None if ledger.repeats[seal] else ledger.issued.get(seal)
        # The oldest blocks may be left out, but none between others.
        if issued and issued.prefix and prefix not in {issued.prefix, (issued.prefix.digest, None)}:
            raise Refused(
                f"{'.'.join(map(str, at))}: this thinking block is bound to a different conversation. "
                "The system prompt, the tools or an earlier message has changed since it was made",
                at=at,
            )


def prefix_of(body: Json) -> Prefix | None:
    """What the thinking in the answer to this request is bound to."""
    if claude_version(str(body["model"])) < (5, 1):
        return None
    answer = {"role": "assistant", "content": [{"type": "thinking"}]}
    return [prefix for _, _, prefix in _blocks(body | {"messages": [*body["messages"], answer]})][-1]


def still_binds(body: Json, place: int, prefix: Prefix | None) -> bool:
    """Whether thinking that was made after this prefix could be sent back in the message at this place."""
    return prefix is None or prefix_of(body | {"messages": body["messages"][:place]}) == prefix


def _blocks(body: Json) -> Iterator[tuple[Place, Json, Prefix]]:
    """Each block, with what comes before its message."""
    tools = [_unmarked(tool) for tool in body.get("tools") or ()]
    system = [_unmarked(block) for block in _as_blocks(body.get("system"))]
    seen, last_seal = hashlib.sha256(_canonical([system, tools])), None
    for place, message in enumerate(body["messages"]):
        prefix = Prefix(seen.hexdigest(), last_seal)
        for index, block in enumerate(_as_blocks(message["content"])):
            yield ("messages", place, "content", index), block, prefix
            if block["type"] in _SEALED_BY:
                last_seal = block.get(_SEALED_BY[block["type"]])
            else:
                seen.update(_canonical([message["role"], _unmarked(block)]))


def _as_blocks(content: str | list[Json] | None) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def _unmarked(block: Json) -> Json:
    """Cache markers may move freely."""
    return {key: value for key, value in block.items() if key != "cache_control"}


def _canonical(value: Any) -> bytes:
    return json.dumps(value, sort_keys=True).encode()
