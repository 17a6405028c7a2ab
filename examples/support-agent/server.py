"""The support desk behind the AI SDK's protocol, for a page that uses `useChat`. Chats are kept in memory."""

import asyncio
import json
import logging
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

import desk
from agents import InputGuardrailTripwireTriggered, Runner, RunState, StreamEvent
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

Json = dict[str, Any]
OFF_TOPIC = "I can only help with our shop and your orders."
HEADERS = {"x-vercel-ai-ui-message-stream": "v1", "x-accel-buffering": "no"}


@dataclass
class Chat:
    items: list[Json] = field(default_factory=list)
    held: RunState | None = None  # a run that waits for the reader's approval
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    turns: set[asyncio.Task[None]] = field(default_factory=set)


CHATS: defaultdict[str, Chat] = defaultdict(Chat)


async def ask(request: Request) -> Response:
    try:
        body = await request.json()
        chat, parts = CHATS[body["id"]], body["messages"][-1]["parts"]
        text = "".join(part["text"] for part in parts if part["type"] == "text")
        decided = (part for part in parts if part.get("state") == "approval-responded")
        decisions = {part["toolCallId"]: part["approval"]["approved"] for part in decided}
    except (ValueError, LookupError, TypeError):
        return Response("The request is not one that useChat sends.", 400)
    held, chat.held = chat.held, None  # so that a decision counts once
    if decisions and not held:
        return Response("No call is waiting for a decision.", 409)
    chunks: asyncio.Queue[Json] = asyncio.Queue()
    turn = asyncio.create_task(answer(chat, text, held, decisions, chunks.put_nowait))
    chat.turns.add(turn)
    turn.add_done_callback(chat.turns.discard)
    turn.add_done_callback(lambda _: chunks.put_nowait(ending_of(turn)))
    return StreamingResponse(frames(chunks), media_type="text/event-stream", headers=HEADERS)


async def stop(request: Request) -> Response:
    for turn in CHATS[request.path_params["chat"]].turns:
        turn.cancel()
    return Response(status_code=204)


async def answer(
    chat: Chat, text: str, held: RunState | None, decisions: dict[str, bool], send: Callable[[Json], None]
) -> None:
    async with chat.lock:
        question = desk.Question(text)
        if held and decisions:
            for call in held.get_interruptions():
                (held.approve if decisions.get(call.call_id) else held.reject)(call)
            run = Runner.run_streamed(desk.front_desk, held, run_config=desk.CONFIG)
        else:
            question.article = await desk.nearest_article(text)
            items = [*chat.items, {"role": "user", "content": text}]
            run = Runner.run_streamed(desk.front_desk, items, context=question, run_config=desk.CONFIG)
        try:
            async for event in run.stream_events():
                for chunk in chunks_of(event, decisions):
                    send(chunk)
        except InputGuardrailTripwireTriggered:
            for kind, more in (("start", {}), ("delta", {"delta": OFF_TOPIC}), ("end", {})):
                send({"type": f"text-{kind}", "id": "off-topic", **more})
            return
        finally:
            run.cancel()
            # A question that the guardrail has not passed must not reach the model as history.
            if decisions or any(not each.output.tripwire_triggered for each in run.input_guardrail_results):
                chat.items = without_open_calls(run.to_input_list())
        if question.article:
            send({"type": "source-url", "sourceId": question.article, "url": question.article})
        chat.held = run.to_state() if run.interruptions else None
        for call in run.interruptions:
            send({"type": "tool-approval-request", "toolCallId": call.call_id, "approvalId": call.call_id})


def chunks_of(event: StreamEvent, decisions: dict[str, bool]) -> Iterator[Json]:
    if event.type == "raw_response_event":
        data = event.data
        if data.type in {"response.content_part.added", "response.content_part.done"}:
            yield {"type": "text-start" if data.type.endswith("added") else "text-end", "id": data.item_id}
        elif data.type in {"response.output_text.delta", "response.refusal.delta"}:
            yield {"type": "text-delta", "id": data.item_id, "delta": data.delta}
    elif event.type == "run_item_stream_event" and event.name in {"tool_called", "handoff_requested"}:
        call = event.item.raw_item
        named = {"toolCallId": call.call_id, "toolName": call.name}
        yield {"type": "tool-input-available", **named, "input": parsed(call.arguments)}
    elif event.type == "run_item_stream_event" and event.name in {"tool_output", "handoff_occured"}:
        result = event.item.raw_item
        if decisions.get(result["call_id"]) is False:
            yield {"type": "tool-output-denied", "toolCallId": result["call_id"]}
        else:
            yield {
                "type": "tool-output-available",
                "toolCallId": result["call_id"],
                "output": result["output"],
            }


def parsed(arguments: str) -> object:
    try:
        return json.loads(arguments)
    except ValueError:
        return arguments


def without_open_calls(items: list[Json]) -> list[Json]:
    """The provider refuses a call that has no result, and thinking that leads to nothing."""
    answered = {item["call_id"] for item in items if item.get("type") == "function_call_output"}
    kept = [item for item in items if item.get("type") != "function_call" or item["call_id"] in answered]
    while kept and kept[-1].get("type") == "reasoning":
        kept.pop()
    return kept


def ending_of(turn: asyncio.Task[None]) -> Json:
    if turn.cancelled():
        return {"type": "abort"}
    if error := turn.exception():
        logging.getLogger(__name__).error("A turn failed", exc_info=error)
        return {"type": "error", "errorText": "Something went wrong. Please try again."}
    return {"type": "finish"}


async def frames(chunks: asyncio.Queue[Json]) -> AsyncIterator[str]:
    chunk = {"type": "start"}
    while chunk["type"] not in {"finish", "abort", "error"}:
        yield f"data: {json.dumps(chunk)}\n\n"
        chunk = await chunks.get()
    yield f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"


@asynccontextmanager
async def lifespan(_app: Starlette) -> AsyncIterator[None]:
    await desk.index_articles()
    yield


app = Starlette(
    routes=[
        Route("/api/chat", ask, methods=["POST"]),
        Route("/api/chat/{chat}/stop", stop, methods=["POST"]),
    ],
    lifespan=lifespan,
)
