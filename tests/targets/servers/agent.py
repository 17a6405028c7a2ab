"""An AG-UI agent with two tools, which writes down each one that it runs. It warms up when it is asked to."""

import json
from pathlib import Path
from uuid import uuid4

from openai import AsyncOpenAI
from starlette.applications import Starlette
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOLS = [{"type": "function", "function": {"name": name, "parameters": CITY}} for name in ("weather", "bill")]
client, warm = AsyncOpenAI(), []


def event(kind, **fields):
    return f"data: {json.dumps({'type': kind, **fields})}\n\n"


def for_the_model(message):
    names = {"role": "role", "content": "content", "toolCalls": "tool_calls", "toolCallId": "tool_call_id"}
    return {theirs: message[ours] for ours, theirs in names.items() if ours in message}


async def events(given):
    run = {"threadId": given["threadId"], "runId": given["runId"]}
    messages = [*map(for_the_model, given["messages"])]
    yield event("RUN_STARTED", **run)
    while True:
        key, calls = str(uuid4()), {}
        stream = await client.chat.completions.create(
            model="gpt-5-mini", messages=messages, tools=TOOLS, stream=True
        )
        async for chunk in stream:
            for delta in (choice.delta for choice in chunk.choices):
                if delta.content:
                    yield event("TEXT_MESSAGE_CHUNK", messageId=key, delta=delta.content)
                for piece in delta.tool_calls or ():
                    function = {"name": piece.function.name, "arguments": ""}
                    call = calls.setdefault(
                        piece.index, {"id": piece.id, "type": "function", "function": function}
                    )
                    call["function"]["arguments"] += piece.function.arguments or ""
        if not calls:
            break
        messages.append({"role": "assistant", "tool_calls": [*calls.values()]})
        for call in calls.values():
            name, arguments = call["function"].values()
            with Path("ran").open("a") as ran:  # noqa: ASYNC230
                print(name, arguments, file=ran)
            yield event("TOOL_CALL_CHUNK", toolCallId=call["id"], toolCallName=name, delta=arguments)
            yield event("TOOL_CALL_RESULT", messageId=str(uuid4()), toolCallId=call["id"], content="Done")
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": "Done"})
    yield event("RUN_FINISHED", **run)


async def ask(request):
    return (
        StreamingResponse(events(await request.json()), media_type="text/event-stream")
        if warm
        else Response(status_code=503)
    )


async def warm_up(_):
    warm.append(True)
    return Response()


app = Starlette(routes=[Route("/agui", ask, methods=["POST"]), Route("/warm", warm_up)])
