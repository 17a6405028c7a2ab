"""A chat server as a tutorial has it. It takes a close of the provider's stream for the end of the answer."""

import json
from collections import defaultdict

from fastapi import FastAPI
from fastapi.responses import StreamingResponse
from openai import AsyncOpenAI
from pydantic import BaseModel

app, client, sessions = FastAPI(), AsyncOpenAI(), defaultdict(list)


class Question(BaseModel):
    session_id: str
    message: str


@app.post("/chat")
async def chat(question: Question):
    history = sessions[question.session_id]
    history.append({"role": "user", "content": question.message})
    stream = await client.chat.completions.create(model="gpt-5-mini", messages=history, stream=True)

    async def events():
        answer = ""
        async for chunk in stream:
            if chunk.choices and (words := chunk.choices[0].delta.content):
                answer += words
                yield f"data: {json.dumps({'token': words})}\n\n"
        history.append({"role": "assistant", "content": answer})
        yield "data: [DONE]\n\n"

    return StreamingResponse(events(), media_type="text/event-stream")
