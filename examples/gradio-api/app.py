"""A ChatInterface around the OpenAI SDK. Gradio gives it an API, which turnspec.toml describes."""

from collections.abc import Iterator
from typing import Any

import gradio as gr
from openai import OpenAI

client = OpenAI()


def chat(message: str, history: list[dict[str, Any]]) -> Iterator[str]:
    messages = [{"role": each["role"], "content": each["content"]} for each in history]
    messages.append({"role": "user", "content": message})
    answer = ""
    with client.chat.completions.create(model="gpt-5-mini", messages=messages, stream=True) as stream:
        for chunk in stream:
            if chunk.choices and (words := chunk.choices[0].delta.content):
                answer += words
                yield answer


gr.ChatInterface(chat, api_name="chat", concurrency_limit=20).launch()
