"""Reads a request to Converse, and refuses the histories that the real API refuses."""

import json
import re
from itertools import groupby, pairwise

from turnspec.providers import CallPart, ImagePart, OpaquePart, Part, PromptPart, ResultPart, TextPart
from turnspec.providers.models import claude_version
from turnspec.replay._apis.anthropic.thinking import asked_for
from turnspec.replay._apis.content import BEARER, as_text, keys_by, texts_of
from turnspec.replay._apis.spec import Headers, Offer, Thinking
from turnspec.replay._ledger import Ledger
from turnspec.replay._refusal import Place, Refused, refuse
from turnspec.replay._reply import Structure
from turnspec.replay._wire import Json

KEY_HEADERS = {"authorization": f"{BEARER['authorization']}|Credential=([^/]+)"}
_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_CALL_ID = re.compile(r"[A-Za-z0-9_.:-]{1,64}")


def read(body: Json, _ledger: Ledger) -> tuple[list[Part], str | None]:
    parts = [_part(one["role"], block) for one in body.get("messages", ()) for block in one["content"]]
    return parts, "\n\n".join(texts_of(body.get("system"))) or None


def offer(body: Json) -> Offer:
    config = body.get("toolConfig") or {}
    choice, specs = config.get("toolChoice") or {}, (tool.get("toolSpec") for tool in config.get("tools", ()))
    wanted = body.get("outputConfig", {}).get("textFormat", {}).get("structure", {}).get("jsonSchema")
    return Offer(
        {spec["name"]: spec["inputSchema"]["json"] for spec in specs if spec},
        choice["tool"]["name"] if "tool" in choice else "any" in choice,
        wanted and Structure(wanted.get("name", ""), json.loads(wanted["schema"])),
    )


def thinking(body: Json) -> Thinking:
    """Claude is asked as on Anthropic's API. The other models that think do so unasked."""
    fields = body.get("additionalModelRequestFields") or {}
    asked = {"model": body["model"], "thinking": fields.get("thinking") or fields.get("reasoning_config")}
    return asked_for(asked) if "claude" in body["model"] else "shown"


def check(body: Json, headers: Headers, _ledger: Ledger) -> None:
    if not keys_by(KEY_HEADERS, headers):
        raise Refused("The request is not signed, and has no bearer token.", status=403)
    if not (messages := body.get("messages")):
        refuse(("messages",), "a conversation must have a message")
    tools = body["toolConfig"]["tools"] if body.get("toolConfig") else None
    if tools == []:
        refuse(("toolConfig", "tools"), "the list must hold at least one tool")
    for index, tool in enumerate(tools or ()):
        if "toolSpec" in tool and not _NAME.fullmatch(tool["toolSpec"]["name"]):
            refuse(("toolConfig", "tools", index), "a tool's name is 1 to 64 letters, digits, _ and -")
    for place, message in enumerate(messages):
        for index, block in enumerate(message["content"]):
            _check_block(block, ("messages", place, "content", index), has_tools=bool(tools))
        if all(block.get("text", "?").isspace() for block in message["content"]):
            refuse(("messages", place, "content"), "a message must hold more than whitespace")
    _check_pairs(messages)
    if messages[-1]["role"] == "assistant" and claude_version(body["model"]) >= (4, 6):
        refuse(
            ("messages", len(messages) - 1),
            "this model takes no prefill, so the last message must be the user's",
        )


def _check_block(block: Json, at: Place, *, has_tools: bool) -> None:
    if block.get("text") == "":
        refuse(at, "the text of this block is blank")
    if not (tool := block.get("toolUse") or block.get("toolResult")):
        return
    if not has_tools:
        refuse(at, "toolConfig must be given when the history holds toolUse or toolResult blocks")
    if not (_CALL_ID.fullmatch(tool["toolUseId"]) and _NAME.fullmatch(tool.get("name", "none"))):
        refuse(at, "a name is 1 to 64 letters, digits, _ and -, and an id may also hold . and :")
    if tool.get("status") == "error" and not tool["content"]:
        refuse(at, "a toolResult with the status error must have content")


def _check_pairs(messages: list[Json]) -> None:
    """Neighbouring messages of one role count as one, since reports on strict alternation conflict."""
    sides: list[dict[tuple[str, str], Place]] = [
        {
            (kind, block[kind]["toolUseId"]): ("messages", place, "content", index)
            for place, message in run
            for index, block in enumerate(message["content"])
            for kind in block.keys() & {"toolUse", "toolResult"}
        }
        for _, run in groupby(enumerate(messages), lambda one: one[1]["role"])
    ]
    for before, after in pairwise([{}, *sides, {}]):
        for (kind, call_id), at in before.items():
            # A tool of the provider's own has its result beside its call.
            if kind == "toolUse" and ("toolResult", call_id) not in after | before:
                refuse(at, f"toolUse {call_id} has no toolResult in the next message")
        for (kind, call_id), at in after.items():
            if kind == "toolResult" and ("toolUse", call_id) not in before | after:
                refuse(at, f"toolResult {call_id} has no toolUse in the previous message")


def _part(role: str, block: Json) -> Part:
    if (text := block.get("text", block.get("guardContent", {}).get("text", {}).get("text"))) is not None:
        return PromptPart(text=text) if role == "user" else TextPart(kind="message", text=text)
    if thought := block.get("reasoningContent", {}).get("reasoningText"):
        return TextPart(
            kind="reasoning", text=thought["text"], native={"signature": thought.get("signature")}
        )
    if call := block.get("toolUse"):
        return CallPart(call_id=call["toolUseId"], name=call["name"], arguments=as_text(call["input"]))
    if result := block.get("toolResult"):
        output = "".join(as_text(one.get("text", one.get("json", ""))) for one in result["content"])
        return ResultPart(call_id=result["toolUseId"], output=output, success=result.get("status") != "error")
    if (image := block.get("image")) and "bytes" in image["source"]:
        return ImagePart(media_type=f"image/{image['format']}", data=image["source"]["bytes"])
    return OpaquePart(native=block)
