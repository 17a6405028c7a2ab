"""A chat app in the usual form for Chainlit: a message handler around the OpenAI SDK."""

import chainlit as cl
from openai import AsyncOpenAI

client = AsyncOpenAI()


@cl.on_chat_start
def start() -> None:
    cl.user_session.set("history", [])


@cl.on_message
async def chat(question: cl.Message) -> None:
    history = cl.user_session.get("history")
    history.append({"role": "user", "content": question.content})
    answer = cl.Message(content="")
    stream = await client.chat.completions.create(model="gpt-5-mini", messages=history, stream=True)
    async for chunk in stream:
        if chunk.choices and (words := chunk.choices[0].delta.content):
            await answer.stream_token(words)
    history.append({"role": "assistant", "content": answer.content})
    await answer.send()
