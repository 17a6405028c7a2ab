"""Reads a request to the Messages API, and refuses the histories that the real one refuses."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

from turnspec.providers import CallPart, OpaquePart, Part, PromptPart, ResultPart, TextPart
from turnspec.providers._history import is_reasoning
from turnspec.providers._models import claude_version
from turnspec.replay._ledger import Issued, Ledger, Refused, instructions_in, name_of, text_of
from turnspec.replay._wire import Json

_VERSIONS = ("2023-06-01", "2026-10-21")
_CALL_ID = re.compile(r"[A-Za-z0-9_-]+")
# The API's own list of block types keeps growing, so only those that leak from OpenAI's are refused.
_FOREIGN = {"reasoning", "message", "function_call", "function_call_output", "input_text", "output_text"}
_NAMED_BY = {"thinking": "signature", "redacted_thinking": "data", "tool_use": "id"}


class _Message(NamedTuple):
    where: str
    role: str
    blocks: list[Json]

    def values(self, kind: str, key: str) -> list[str]:
        return [block[key] for block in self.blocks if block["type"] == kind]


def read(body: Json, _ledger: Ledger) -> tuple[list[Part], str | None]:
    conversation = [_part(message.role, block) for message in _merged(body) for block in message.blocks]
    return conversation, instructions_in(body["messages"], body.get("system"))


def check(body: Json, headers: Mapping[str, str], ledger: Ledger) -> None:
    _check_headers(body, headers)
    _check_limits(body, headers)
    if not (messages := _merged(body)):
        raise Refused("messages: at least one message is required")
    for place, given in enumerate(body["messages"]):
        if not given["content"] and (given is not body["messages"][-1] or given["role"] != "assistant"):
            raise Refused(f"messages.{place}: only a final assistant message may be empty")
    call_ids: Counter[str] = Counter()
    for message in messages:
        _check_blocks(message, call_ids, ledger)
        _check_thinking(message, ledger)
    nothing = _Message("messages", "", [])
    for before, after in pairwise([nothing, *messages, nothing]):
        _check_results(before, after)
    if messages[-1].role == "assistant":
        _check_prefill(messages[-1], body["model"])


def check_thinking_is_kept(body: Json, ledger: Ledger) -> None:
    """The suite's own rule. The real API serves such a request, but with thinking silently turned off."""
    *earlier, last = _merged(body)
    if not earlier or any(block["type"] != "tool_result" for block in last.blocks):
        return
    kept = {_name(block) for block in earlier[-1].blocks}
    for call_id in earlier[-1].values("tool_use", "id"):
        issued = ledger.issued.get(call_id)
        ahead = issued.answer[: issued.place] if issued and issued.model == body["model"] else []
        if any(is_reasoning(part) and part.native and name_of(part) not in kept for part in ahead):
            raise Refused(f"{earlier[-1].where}: the signed thinking that led to call {call_id} was dropped")


def _merged(body: Json) -> list[_Message]:
    messages: list[_Message] = []
    for place, given in enumerate(body["messages"]):
        if given["role"] == "system":
            continue
        if not messages or messages[-1].role != given["role"]:
            messages.append(_Message(f"messages.{place}", given["role"], []))
        if content := given["content"]:
            messages[-1].blocks.extend(
                [{"type": "text", "text": content}] if isinstance(content, str) else content
            )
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
        arguments = json.dumps(block["input"], ensure_ascii=False, separators=(",", ":"))
        return CallPart(call_id=block["id"], name=block["name"], arguments=arguments)
    if kind == "tool_result":
        output = text_of(block.get("content"))
        return ResultPart(call_id=block["tool_use_id"], output=output, success=not block.get("is_error"))
    return OpaquePart(native=block)


def _name(block: Json) -> str:
    return block.get(_NAMED_BY.get(block["type"], "")) or ""


def _check_headers(body: Json, headers: Mapping[str, str]) -> None:
    if not headers.get("x-api-key") and not headers.get("authorization", "").partition(" ")[2]:
        raise Refused("The request has no API key in an x-api-key or Authorization header", status=401)
    if (version := headers.get("anthropic-version")) not in _VERSIONS:
        raise Refused(f"anthropic-version: this header must be {' or '.join(_VERSIONS)}")
    for name in ("temperature", "top_p", "top_k"):
        if version == _VERSIONS[1] and name in body:
            raise Refused(f"{name}: not accepted in API version {version}")


def _check_limits(body: Json, headers: Mapping[str, str]) -> None:
    if not isinstance(max_tokens := body.get("max_tokens"), int):
        raise Refused("max_tokens: a number is required")
    thinking = body.get("thinking") or {}
    if thinking.get("type") != "enabled":
        return
    if thinking["budget_tokens"] < 1024:
        raise Refused("thinking.budget_tokens: must be at least 1024")
    if thinking["budget_tokens"] >= max_tokens and "interleaved-thinking" not in headers.get(
        "anthropic-beta", ""
    ):
        raise Refused("thinking.budget_tokens: must be below max_tokens")
    if (body.get("tool_choice") or {}).get("type") in {"any", "tool"}:
        raise Refused("tool_choice: a tool cannot be forced while thinking is enabled")


def _check_blocks(message: _Message, call_ids: Counter[str], ledger: Ledger) -> None:
    for place, block in enumerate(message.blocks):
        where = f"{message.where}.content.{place}"
        if block["type"] in _FOREIGN:
            raise Refused(f"{where}: {block['type']} is not a type of block in this API")
        if block["type"] == "text" and not block["text"].strip():
            raise Refused(f"{where}: a text block must hold more than whitespace")
        if block["type"] != "tool_use":
            continue
        if not _CALL_ID.fullmatch(block["id"]):
            raise Refused(f"{where}: a tool_use id may hold only letters, digits, _ and -")
        if call_ids[block["id"]] > ledger.repeats[block["id"]]:
            raise Refused(f"{where}: tool_use id {block['id']} is used twice")
        if not isinstance(block["input"], dict):
            raise Refused(f"{where}: the input of a tool_use must be an object")
        call_ids[block["id"]] += 1


def _check_thinking(message: _Message, ledger: Ledger) -> None:
    latest: Issued | None = None
    for place, block in enumerate(message.blocks):
        where, issued = f"{message.where}.content.{place}", ledger.issued.get(_name(block))
        if block["type"] in {"thinking", "redacted_thinking"}:
            if issued is None:
                raise Refused(f"{where}: the signature of this thinking block is not valid")
            if block.get("thinking", "") != getattr(issued.part, "text", ""):
                raise Refused(f"{where}: this thinking block was edited")
            if latest and latest.answer is issued.answer and latest.place > issued.place:
                raise Refused(f"{where}: this thinking block was moved")
        latest = issued or latest


def _check_results(before: _Message, after: _Message) -> None:
    calls, results = before.values("tool_use", "id"), after.values("tool_result", "tool_use_id")
    if missing := set(calls) - set(results):
        raise Refused(f"{before.where}: tool_use {min(missing)} has no tool_result in the next message")
    if unknown := set(results) - set(calls):
        raise Refused(f"{after.where}: tool_result {min(unknown)} has no tool_use in the previous message")
    if len(set(results)) < len(results):
        raise Refused(f"{after.where}: a tool_use has more than one tool_result")
    if any(block["type"] != "tool_result" for block in after.blocks[: len(results)]):
        raise Refused(f"{after.where}: tool_result blocks must come ahead of any text")


def _check_prefill(message: _Message, model: str) -> None:
    if not message.blocks or message.blocks[-1]["type"] != "text":
        return
    if claude_version(model) >= (4, 6):
        raise Refused(f"{message.where}: {model} takes no prefill, so the last message must be the user's")
    if message.blocks[-1]["text"][-1].isspace():
        raise Refused(f"{message.where}: a final assistant message cannot end in whitespace")
