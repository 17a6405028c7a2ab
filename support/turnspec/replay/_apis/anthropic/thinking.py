"""When Claude shows its thinking, and which of it Claude will take back."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from turnspec.providers.models import claude_version
from turnspec.replay._apis.spec import Thinking
from turnspec.replay._ledger import Ledger, name_of
from turnspec.replay._refusal import Place, refuse
from turnspec.replay._wire import Json, Wire

_BINDING_BETA = "thinking-binding-controls-2026-08-01"
_SEALED_BY = {"thinking": "signature", "redacted_thinking": "data"}


class _Prefix(NamedTuple):
    """What came before an answer: a digest of all but the thinking, and the last of that."""

    digest: str
    last_seal: str | None


class _Bindings(dict[str | None, _Prefix]):
    """What each part of an answer followed, for the models that bind their thinking to it."""


def asked_for(body: Json) -> Thinking:
    version, asked = claude_version(body["model"]), body.get("thinking") or {}
    if asked.get("type", "adaptive" if version >= (5, 0) else "disabled") == "disabled":
        return "off"
    display = asked.get("display") or ("omitted" if version > (4, 6) else "summarized")
    return "hidden" if display == "omitted" else "shown"


def remember(body: Json, wire: Wire, ledger: Ledger) -> None:
    if claude_version(body["model"]) >= (5, 1):
        ledger.state(_Bindings).update(dict.fromkeys(map(name_of, wire.parts), _prefix_of(body)))


def check_thinking(body: Json, headers: Mapping[str, str], ledger: Ledger) -> None:
    version, asked = claude_version(body["model"]), body.get("thinking") or {}
    unknown_to_it = "enabled" if version > (4, 6) else "adaptive" if (0, 0) < version < (4, 6) else None
    if unknown_to_it and asked.get("type") == unknown_to_it:
        refuse(("thinking", "type"), f"{body['model']} does not take {unknown_to_it}")
    if (binding := asked.get("block_binding")) and _BINDING_BETA not in headers.get("anthropic-beta", ""):
        refuse(("thinking", "block_binding"), f"this needs the header anthropic-beta: {_BINDING_BETA}")
    if version < (5, 1) or (binding or {}).get("prefix_mismatch_behavior") == "drop_block":
        return
    for at, block, prefix in _blocks(body):
        seal = block.get(_SEALED_BY.get(block["type"], "")) or ""
        # A fixture that is played again has the same seal in several conversations.
        bound = None if ledger.repeats[seal] else ledger.state(_Bindings).get(seal)
        # The oldest blocks may be left out, but none between others.
        if bound and prefix not in {bound, (bound.digest, None)}:
            refuse(
                at,
                "this thinking block is bound to a different conversation. "
                "The system prompt, the tools or an earlier message has changed since it was made",
            )


def still_binds(body: Json, place: int, call_id: str, ledger: Ledger) -> bool:
    """Whether the thinking that led to this call could be sent back in the message at this place."""
    bound = ledger.state(_Bindings).get(call_id)
    return bound is None or _prefix_of(body | {"messages": body["messages"][:place]}) == bound


def _prefix_of(body: Json) -> _Prefix:
    """What the thinking in the answer to this request is bound to."""
    answer = {"role": "assistant", "content": [{"type": "thinking"}]}
    return [prefix for _, _, prefix in _blocks(body | {"messages": [*body["messages"], answer]})][-1]


def _blocks(body: Json) -> Iterator[tuple[Place, Json, _Prefix]]:
    """Each block, with what comes before its message."""
    tools = [_unmarked(tool) for tool in body.get("tools") or ()]
    system = [_unmarked(block) for block in _as_blocks(body.get("system"))]
    seen, last_seal = hashlib.sha256(_canonical([system, tools])), None
    for place, message in enumerate(body["messages"]):
        prefix = _Prefix(seen.hexdigest(), last_seal)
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
