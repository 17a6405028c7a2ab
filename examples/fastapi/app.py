"""A chat server as they are often written by hand: the OpenAI SDK, a tool loop, and server-sent events."""

import json
from collections import defaultdict
from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import Depends, FastAPI, Header, HTTPException
from fastapi.responses import StreamingResponse
from openai import AsyncOpenAI
from pydantic import BaseModel

Json = dict[str, Any]
USERS = {"Bearer first": "ada", "Bearer second": "grace"}  # a real app would ask its identity provider
WEATHER = {
    "name": "weather",
    "description": "Get the weather in a city.",
    "parameters": {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
}

app = FastAPI()
client = AsyncOpenAI()
sessions: dict[tuple[str, str], list[Json]] = defaultdict(list)  # by user and session


class Question(BaseModel):
    session_id: str
    message: str


def weather(city: str) -> str:
    return f"It is 18 degrees in {city}."


TOOLS = {"weather": weather}


async def signed_in(authorization: Annotated[str, Header()] = "") -> str:
    if authorization not in USERS:
        raise HTTPException(401, "Sign in first")
    return USERS[authorization]


def event(**fields: Any) -> str:
    return f"data: {json.dumps(fields)}\n\n"


async def answer(messages: list[Json]) -> AsyncIterator[str]:
    while True:
        stream = await client.chat.completions.create(
            model="gpt-5-mini",
            messages=[{"role": "system", "content": "Be brief."}, *messages],
            tools=[{"type": "function", "function": WEATHER}],
            stream=True,
        )
        text, calls = "", {}
        async for chunk in stream:
            if not chunk.choices:
                continue
            delta = chunk.choices[0].delta
            if delta.content:
                text += delta.content
                yield event(type="token", text=delta.content)
            for piece in delta.tool_calls or []:
                call = calls.setdefault(piece.index, {"id": piece.id, "name": "", "arguments": ""})
                call["name"] += piece.function.name or ""
                call["arguments"] += piece.function.arguments or ""
        if not calls:
            messages.append({"role": "assistant", "content": text})
            return
        made = [{"id": call.pop("id"), "type": "function", "function": call} for call in calls.values()]
        messages.append({"role": "assistant", "content": text or None, "tool_calls": made})
        for call in made:
            name, arguments = call["function"]["name"], call["function"]["arguments"]
            yield event(type="tool_call", id=call["id"], name=name, arguments=arguments)
            result = TOOLS[name](**json.loads(arguments))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
            yield event(type="tool_result", id=call["id"], output=result)


@app.post("/chat")
async def chat(question: Question, user: Annotated[str, Depends(signed_in)]) -> StreamingResponse:
    messages = sessions[user, question.session_id]
    messages.append({"role": "user", "content": question.message})

    async def events() -> AsyncIterator[str]:
        try:
            async for each in answer(messages):
                yield each
            yield event(type="done")
        except Exception as error:  # noqa: BLE001 - whatever it is, the reader is told
            yield event(type="error", message=str(error))

    return StreamingResponse(events(), media_type="text/event-stream")
