"""The AI SDK's UI messages: their parts as events, and a stored chat as turns.

An answer that waits for approval is one message, however many turns it takes. Each decision begins a turn
that adds to it, so a turn is only a share of the stored message.
"""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from turnspec.harness.drivers.chat import usage_of
from turnspec.harness.drivers.json_events import Json, as_text
from turnspec.harness.drivers.narrator import Events, Narrator
from turnspec.harness.history.facts import Exchange
from turnspec.protocol import Usage


class Share(NamedTuple):
    """Which part of a stored message is one turn's, as its stream showed. Each field holds call ids."""

    inherited: Collection[str] = ()  # from the turns before
    settled: Sequence[str] = ()  # those whose results it brought, in order
    left_at: Collection[str] = ()  # every call so far, if it ended by holding one


def exchanges_in(chat: Any) -> list[tuple[Json, list[Json]]]:
    """Each question, with every message of the assistant's between it and the next."""
    exchanges: list[tuple[Json, list[Json]]] = []
    for message in chat if isinstance(chat, list) else chat["messages"]:
        if message["role"] == "user":
            exchanges.append((message, []))
        elif message["role"] == "assistant" and exchanges:
            exchanges[-1][1].append(message)
    return exchanges


def exchange_of(question: Json, answers: list[Json]) -> Exchange:
    images = sum(part["type"] == "file" for part in question["parts"])
    return Exchange(words_in(question), "".join(map(words_in, answers)), images)


def retold(tell: Narrator, messages: list[Json], share: Share) -> Events:
    """The events of one turn's share of these stored messages."""
    parts = [part for message in messages for part in message["parts"]]
    start = _end_of_step(parts, share.inherited) or 0
    before = {part.get("toolCallId"): part for part in parts[:start]}
    for call_id in (call_id for call_id in share.settled if call_id in before):
        yield from result_in(tell, before[call_id])
    for part in parts[start : _end_of_step(parts, share.left_at)]:
        if part["type"] in {"text", "reasoning"}:
            yield from (tell.say if part["type"] == "text" else tell.think)(part["text"])
            yield from tell.end_text()
        elif "toolCallId" in part and part["state"] != "input-streaming":
            yield from tell.call(*call_of(part))
            if part["state"] == "approval-requested":
                yield from tell.ask_approval(*call_of(part))
            elif not share.left_at or part["toolCallId"] in share.settled:
                yield from result_in(tell, part)
    yield from tell.finish(usage=usage_in(messages[-1]))


def result_in(tell: Narrator, part: Json) -> Events:
    if part["state"] == "output-available" and not part.get("preliminary"):
        yield from tell.result(part["toolCallId"], as_text(part.get("output")))
    elif part["state"] == "output-error":
        yield from tell.result(part["toolCallId"], part["errorText"], success=False)
    elif part["state"] == "output-denied":
        yield from tell.result(part["toolCallId"], "The call was denied.", success=False)


def usage_in(message: Json) -> Usage | None:
    """The protocol has no place for usage. The SDK's guide puts it in the message's metadata."""
    metadata = message.get("metadata")
    return (
        usage_of(metadata.get("totalUsage") or metadata.get("usage")) if isinstance(metadata, dict) else None
    )


def call_of(part: Json) -> tuple[str, str, str]:
    """Its id, its name and its arguments."""
    name = part.get("toolName") or part["type"].removeprefix("tool-")
    return part["toolCallId"], name, as_text(part.get("input", part.get("rawInput")))


def _end_of_step(parts: list[Json], calls: Collection[str]) -> int | None:
    """Just after the step of the last of these calls, or just after that call if the store marks no steps."""
    last = max((place for place, part in enumerate(parts) if part.get("toolCallId") in calls), default=None)
    if last is None:
        return None
    steps = [place for place, part in enumerate(parts) if part["type"] == "step-start"]
    return next((place for place in steps if place > last), len(parts)) if steps else last + 1


def words_in(message: Json) -> str:
    return "".join(part["text"] for part in message["parts"] if part["type"] == "text")
