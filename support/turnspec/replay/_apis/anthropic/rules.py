"""Reads a request to the Messages API, and refuses the histories that the real one refuses."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

from turnspec.providers import CallPart, ImagePart, OpaquePart, Part, PromptPart, ResultPart, TextPart
from turnspec.providers.history import is_reasoning
from turnspec.providers.models import claude_version
from turnspec.replay._apis.anthropic.thinking import check_thinking, still_binds
from turnspec.replay._apis.content import BEARER, WHOLE, as_text, instructions_in, keys_by, text_of
from turnspec.replay._apis.spec import Offer
from turnspec.replay._apis.tool_schemas import check_name, checked_schemas
from turnspec.replay._ledger import Issued, Ledger, name_of
from turnspec.replay._refusal import Place, Refused, refuse
from turnspec.replay._reply import Structure
from turnspec.replay._wire import Json

KEY_HEADERS = BEARER | {"x-api-key": WHOLE, "api-key": WHOLE}
_VERSIONS = ("2023-06-01", "2026-10-21")
_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")
_CALL_ID = re.compile(r"[A-Za-z0-9_-]+")
# The API's own list of block types keeps growing, so only those that leak from OpenAI's are refused.
_FOREIGN = {"reasoning", "message", "function_call", "function_call_output", "input_text", "output_text"}
_NAMED_BY = {"thinking": "signature", "redacted_thinking": "data", "tool_use": "id"}


class _Message(NamedTuple):
    """Neighbouring messages of one role, which the API merges."""

    at: Place
    role: str
    blocks: list[Json]
    places: list[Place]  # of each block

    def values(self, kind: str, key: str) -> list[str]:
        return [block[key] for block in self.blocks if block["type"] == kind]

    def place_of(self, key: str, value: str) -> Place:
        return [at for at, block in self.placed() if block.get(key) == value][-1]

    def placed(self) -> Iterator[tuple[Place, Json]]:
        return zip(self.places, self.blocks, strict=True)


def read(body: Json, _ledger: Ledger) -> tuple[list[Part], str | None]:
    conversation = [_part(message.role, block) for message in _merged(body) for block in message.blocks]
    return conversation, instructions_in(body["messages"], body.get("system"))


def offer(body: Json) -> Offer:
    choice = body.get("tool_choice") or {}
    wanted = body.get("output_format") or (body.get("output_config") or {}).get("format")
    return Offer(
        {tool["name"]: tool.get("input_schema") or {} for tool in body.get("tools") or () if "name" in tool},
        choice.get("name") or choice.get("type") == "any",
        Structure("", wanted.get("schema")) if wanted else None,
    )


def check(body: Json, headers: Mapping[str, str], ledger: Ledger) -> None:
    _check_headers(body, headers)
    _check_limits(body, headers)
    _check_text(body)
    if not (messages := _merged(body)):
        refuse(("messages",), "at least one message is required")
    for message in messages:
        _check_blocks(message)
        _check_thinking(message, ledger)
    nothing = _Message(("messages",), "", [], [])
    running: set[str] = set()
    for before, after in pairwise([nothing, *messages, nothing]):
        _check_results(before, after, running)
    if messages[-1].role == "assistant":
        _check_prefill(messages[-1], body["model"])
    _check_tools(body)
    check_thinking(body, headers, ledger)


def check_thinking_is_kept(body: Json, ledger: Ledger) -> None:
    """The real API serves such a request, but with thinking silently turned off."""
    *earlier, last = _merged(body)
    if not earlier or any(block["type"] != "tool_result" for block in last.blocks):
        return
    kept = {_name(block) for block in earlier[-1].blocks}
    for call_id in earlier[-1].values("tool_use", "id"):
        issued = ledger.issued.get(call_id)
        if not issued or issued.model != body["model"]:
            continue
        binds = still_binds(body, int(earlier[-1].at[1]), call_id, ledger)
        ahead = issued.wire.parts[: issued.place] if binds else []
        if any(is_reasoning(part) and part.native and name_of(part) not in kept for part in ahead):
            refuse(
                earlier[-1].at, f"the signed thinking that led to call {call_id} was dropped", kind="suite"
            )


def _merged(body: Json) -> list[_Message]:
    messages: list[_Message] = []
    for place, given in enumerate(body["messages"]):
        if given["role"] == "system" or not given["content"]:
            continue
        if not messages or messages[-1].role != given["role"]:
            messages.append(_Message(("messages", place), given["role"], [], []))
        at, content = ("messages", place, "content"), given["content"]
        is_text = isinstance(content, str)
        messages[-1].blocks.extend([{"type": "text", "text": content}] if is_text else content)
        messages[-1].places.extend([at] if is_text else [(*at, index) for index in range(len(content))])
    return messages


def _part(role: str, block: Json) -> Part:
    kind = block["type"]
    if kind == "text":
        return (
            PromptPart(text=block["text"]) if role == "user" else TextPart(kind="message", text=block["text"])
        )
    if kind == "thinking":
        return TextPart(
            kind="reasoning", text=block["thinking"], native={"signature": block.get("signature")}
        )
    if kind == "tool_use":
        return CallPart(call_id=block["id"], name=block["name"], arguments=as_text(block["input"]))
    if kind == "tool_result":
        output = text_of(block.get("content"))
        return ResultPart(call_id=block["tool_use_id"], output=output, success=not block.get("is_error"))
    if kind == "image" and (source := block["source"])["type"] == "base64":
        return ImagePart(media_type=source["media_type"], data=source["data"])
    return OpaquePart(native=block)


def _name(block: Json) -> str:
    return block.get(_NAMED_BY.get(block["type"], "")) or ""


def _check_headers(body: Json, headers: Mapping[str, str]) -> None:
    if not keys_by(KEY_HEADERS, headers):
        raise Refused("The request has no API key in an x-api-key or Authorization header", status=401)
    if (version := headers.get("anthropic-version")) not in _VERSIONS:
        raise Refused(f"anthropic-version: this header must be {' or '.join(_VERSIONS)}")
    for name in ("temperature", "top_p", "top_k"):
        if version == _VERSIONS[1] and name in body:
            refuse((name,), f"not accepted in API version {version}")


def _check_limits(body: Json, headers: Mapping[str, str]) -> None:
    if not isinstance(max_tokens := body.get("max_tokens"), int):
        refuse(("max_tokens",), "a number is required")
    thinking = body.get("thinking") or {}
    if thinking.get("type") != "enabled":
        return
    if thinking["budget_tokens"] < 1024:
        refuse(("thinking", "budget_tokens"), "must be at least 1024")
    if thinking["budget_tokens"] >= max_tokens and "interleaved-thinking" not in headers.get(
        "anthropic-beta", ""
    ):
        refuse(("thinking", "budget_tokens"), "must be below max_tokens")
    if (body.get("tool_choice") or {}).get("type") in {"any", "tool"}:
        refuse(("tool_choice",), "a tool cannot be forced while thinking is enabled")


def _check_text(body: Json) -> None:
    if _HALF_A_CHARACTER.search(json.dumps(body, ensure_ascii=False)):
        raise Refused("The request body is not valid JSON: it holds half of a surrogate pair")
    for index, block in enumerate(system if isinstance(system := body.get("system"), list) else ()):
        if block.get("text") == "":
            refuse(("system", index), "a text block must not be empty")
    for place, given in enumerate(body["messages"]):
        if given["role"] == "user" and not given["content"]:
            refuse(("messages", place), "a user message must not be empty")
        if given["role"] == "system" and given.get("content") and not place:
            refuse(("messages", place), "the opening instructions belong in the top-level system field")


def _check_tools(body: Json) -> None:
    names: set[str] = set()
    for index, tool in enumerate(body.get("tools") or ()):
        if tool.get("type") not in {None, "custom"}:
            continue  # a tool of the provider's own
        check_name(tool.get("name", ""), at := ("tools", index, "name"))
        if tool["name"] in names:
            refuse(at, f"two tools are named {tool['name']}")
        names.add(tool["name"])
        schema = tool.get("input_schema") or {}
        checked_schemas(schema, ("tools", index, "input_schema"), strict=tool.get("strict") is True)


def _check_blocks(message: _Message) -> None:
    call_ids: set[str] = set()
    if all(block["type"] == "text" and block["text"].isspace() for block in message.blocks):
        refuse(message.places[0], "a message must hold more than whitespace")
    for at, block in message.placed():
        if block["type"] in _FOREIGN:
            refuse(at, f"{block['type']} is not a type of block in this API")
        if block["type"] == "text" and not block["text"]:
            refuse(at, "a text block must not be empty")
        if block["type"] != "tool_use":
            continue
        if not _CALL_ID.fullmatch(block["id"]):
            refuse(at, "a tool_use id may hold only letters, digits, _ and -")
        if block["id"] in call_ids:
            refuse(at, f"tool_use id {block['id']} is used twice in one message")
        if not isinstance(block["input"], dict):
            refuse(at, "the input of a tool_use must be an object")
        call_ids.add(block["id"])


def _check_thinking(message: _Message, ledger: Ledger) -> None:
    latest: Issued | None = None
    for at, block in message.placed():
        issued = ledger.issued.get(_name(block))
        if block["type"] in {"thinking", "redacted_thinking"}:
            if issued is None:
                refuse(at, "the signature of this thinking block is not valid")
            if latest and latest.wire is issued.wire and latest.place > issued.place:
                refuse(at, "this thinking block was moved")
        latest = issued or latest


def _check_results(before: _Message, after: _Message, running: set[str]) -> None:
    """A result with the status `running` keeps its call open for more."""
    calls, results = before.values("tool_use", "id"), []
    for block in (block for block in after.blocks if block["type"] == "tool_result"):
        if (call_id := block["tool_use_id"]) not in running:
            results.append(call_id)
        (running.add if block.get("status") == "running" else running.discard)(call_id)
    for call_id in sorted(set(calls) - set(results)):
        refuse(before.place_of("id", call_id), f"tool_use {call_id} has no tool_result in the next message")
    for call_id, count in Counter(results).items():
        at = after.place_of("tool_use_id", call_id)
        if call_id not in calls:
            refuse(at, f"tool_result {call_id} has no tool_use in the previous message")
        if count > 1:
            refuse(at, "a tool_use has more than one tool_result")
    if any(block["type"] != "tool_result" for block in after.blocks[: len(results)]):
        refuse(after.at, "tool_result blocks must come ahead of any text")


def _check_prefill(message: _Message, model: str) -> None:
    if not message.blocks or message.blocks[-1]["type"] != "text":
        return
    if claude_version(model) >= (4, 6):
        refuse(message.at, f"{model} takes no prefill, so the last message must be the user's")
    if message.blocks[-1]["text"][-1].isspace():
        refuse(message.at, "a final assistant message cannot end in whitespace")
