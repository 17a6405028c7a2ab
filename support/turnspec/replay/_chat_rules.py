"""Reads a request to Chat Completions, and refuses the histories that the real API refuses."""

from collections.abc import Iterator, Mapping

from turnspec.providers import CallPart, Part, PromptPart, ResultPart, TextPart
from turnspec.replay._ledger import Ledger, Refused, instructions_in, text_of, texts_of
from turnspec.replay._openai_rules import check_key
from turnspec.replay._wire import Json

_ASSISTANT_FIELDS = ("content", "tool_calls", "refusal", "reasoning_content")


def read(body: Json, _ledger: Ledger) -> tuple[list[Part], str | None]:
    return [part for message in body["messages"] for part in _parts(message)], instructions_in(
        body["messages"]
    )


def check(body: Json, headers: Mapping[str, str], _ledger: Ledger) -> None:
    check_key(headers)
    if not body["messages"]:
        raise Refused("'messages' is empty.", param="messages", code="empty_array")
    unanswered: set[str] = set()
    for place, message in enumerate(body["messages"]):
        where = f"messages[{place}]"
        if message["role"] == "tool":
            if message["tool_call_id"] not in unanswered:
                raise Refused(f"{where} answers no open tool call of the message before it.", param=where)
            unanswered.remove(message["tool_call_id"])
            continue
        if unanswered:
            break
        if message.get("tool_calls") == []:
            raise Refused(f"{where}.tool_calls is empty.", param=f"{where}.tool_calls", code="empty_array")
        if all(message.get(field) is None for field in _ASSISTANT_FIELDS):
            raise Refused(f"{where} has no content.", param=f"{where}.content")
        unanswered = {call["id"] for call in message.get("tool_calls") or ()}
    if unanswered:
        raise Refused(f"Tool call '{min(unanswered)}' is not followed by a tool message.", param="messages")


def _parts(message: Json) -> Iterator[Part]:
    content = message.get("content")
    if message["role"] == "user":
        yield from (PromptPart(text=text) for text in texts_of(content))
    elif message["role"] == "tool":
        yield ResultPart(call_id=message["tool_call_id"], output=text_of(content), success=True)
    elif message["role"] == "assistant":
        if thought := message.get("reasoning_content"):
            yield TextPart(kind="reasoning", text=thought)
        if text := text_of(content) or message.get("refusal"):
            yield TextPart(kind="message", text=text)
        for call in message.get("tool_calls") or ():
            function = call["function"]
            yield CallPart(call_id=call["id"], name=function["name"], arguments=function["arguments"])
