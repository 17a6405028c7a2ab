"""A chat app in the usual form for Gradio: a ChatInterface around the OpenAI SDK."""

from collections.abc import Iterator
from typing import Any

import gradio as gr
from openai import OpenAI

client = OpenAI()


def chat(message: str, history: list[dict[str, Any]]) -> Iterator[str]:
    earlier = [{"role": each["role"], "content": each["content"]} for each in history]
    stream = client.chat.completions.create(
        model="gpt-5-mini", messages=[*earlier, {"role": "user", "content": message}], stream=True
    )
    answer = ""
    for chunk in stream:
        if chunk.choices and (words := chunk.choices[0].delta.content):
            answer += words
            yield answer


# Gradio answers one question at a time unless it is given a limit.
gr.ChatInterface(chat, concurrency_limit=20).launch()
