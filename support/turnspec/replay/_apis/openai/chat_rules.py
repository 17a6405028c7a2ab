"""Reads a request to Chat Completions, and refuses the histories that the real API refuses."""

from collections.abc import Iterator, Mapping

from turnspec.providers import CallPart, Part, ResultPart, TextPart
from turnspec.replay._apis.content import instructions_in, text_of, user_parts
from turnspec.replay._apis.openai.common import check_key, check_tools, is_openais_own
from turnspec.replay._ledger import Ledger
from turnspec.replay._refusal import Place, Refused
from turnspec.replay._wire import Json

_ASSISTANT_FIELDS = ("content", "tool_calls", "function_call", "refusal", "reasoning_content", "audio")


def read(body: Json, _ledger: Ledger) -> tuple[list[Part], str | None]:
    return [part for message in body["messages"] for part in _parts(message)], instructions_in(
        body["messages"]
    )


def check(body: Json, headers: Mapping[str, str], ledger: Ledger) -> None:
    check_key(headers)
    check_tools(body, nested=True)
    if not body["messages"]:
        raise Refused("'messages' is empty.", param="messages", code="empty_array", at=("messages",))
    questions = (place for place, message in enumerate(body["messages"]) if message["role"] == "user")
    last_question = max(questions, default=-1)
    unanswered: dict[str, Place] = {}
    for place, message in enumerate(body["messages"]):
        where, at = f"messages[{place}]", ("messages", place)
        if message["role"] == "tool":
            if not unanswered.pop(message["tool_call_id"], None):
                reason = f"{where} answers no open tool call of the message before it."
                raise Refused(reason, param=where, at=at)
            continue
        if unanswered:
            break
        if message.get("tool_calls") == [] and is_openais_own(body["model"]):
            param = f"{where}.tool_calls"
            raise Refused(f"{param} is empty.", param=param, code="empty_array", at=(*at, "tool_calls"))
        if message["role"] != "function" and all(message.get(field) is None for field in _ASSISTANT_FIELDS):
            raise Refused(f"{where} has no content.", param=f"{where}.content", at=at)
        if place > last_question:
            _check_sent_back(message, at, ledger)
        calls = enumerate(message.get("tool_calls") or ())
        unanswered = {call["id"]: (*at, "tool_calls", index) for index, call in calls}
    for call_id, call_at in unanswered.items():
        reason = f"Tool call '{call_id}' is not followed by a tool message."
        raise Refused(reason, param="messages", at=call_at)


def _check_sent_back(message: Json, at: Place, ledger: Ledger) -> None:
    """In some dialects, a field that came with a tool call must come back with it until the turn ends."""
    for call in message.get("tool_calls") or ():
        field, value = ledger.wanted_back.get(call["id"], (None, None))
        if field and value not in (call.get(field), message.get(field)):
            where = f"messages[{at[1]}]"
            raise Refused(f"{where} must carry the {field} that came with its tool call.", param=where, at=at)


def _parts(message: Json) -> Iterator[Part]:
    content = message.get("content")
    if message["role"] == "user":
        yield from user_parts(content)
    elif key := {"tool": "tool_call_id", "function": "name"}.get(message["role"]):
        yield ResultPart(call_id=message[key], output=text_of(content), success=True)
    elif message["role"] == "assistant":
        if thought := message.get("reasoning_content") or message.get("reasoning"):
            yield TextPart(kind="reasoning", text=thought)
        if text := text_of(content) or message.get("refusal"):
            yield TextPart(kind="message", text=text)
        if older := message.get("function_call"):
            yield CallPart(call_id=older["name"], name=older["name"], arguments=older["arguments"])
        for call in message.get("tool_calls") or ():
            kind, field = ("custom", "input") if call.get("type") == "custom" else ("function", "arguments")
            yield CallPart(call_id=call["id"], name=call[kind]["name"], arguments=call[kind][field])
