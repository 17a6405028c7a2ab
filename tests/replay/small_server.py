"""A newcomer's chat server, on the client that its argument names. It sets no address or key."""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def on_gemini():
    from google import genai  # noqa: PLC0415 - each is slow to import

    client, roles = genai.Client(), {"user": "user", "assistant": "model"}

    def answer(messages):
        contents = [{"role": roles[one["role"]], "parts": [{"text": one["content"]}]} for one in messages]
        for chunk in client.models.generate_content_stream(model="gemini-2.5-flash", contents=contents):
            yield chunk.text, chunk.candidates[0].finish_reason

    return answer


def on_bedrock():
    import boto3  # noqa: PLC0415

    client = boto3.client("bedrock-runtime")

    def answer(messages):
        sent = [{"role": one["role"], "content": [{"text": one["content"]}]} for one in messages]
        for event in client.converse_stream(modelId="us.amazon.nova-lite-v1:0", messages=sent)["stream"]:
            yield event.get("contentBlockDelta", {}).get("delta", {}).get("text"), "messageStop" in event

    return answer


def on_ollama():
    import ollama  # noqa: PLC0415

    return lambda messages: (
        (line.message.content, line.done) for line in ollama.chat("qwen3", messages, stream=True)
    )


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        history, words, finished = HISTORIES.setdefault(asked["thread"], []), "", False
        question = {"role": "user", "content": asked["message"]}
        try:
            for text, is_last in ANSWER([*history, question]):
                words, finished = words + (text or ""), finished or is_last
                if text:
                    self.send(type="text", text=text)
        except Exception as error:  # noqa: BLE001 - whatever happens, the turn must end
            print(error, file=sys.stderr)
        if finished and words.strip():
            history += [question, {"role": "assistant", "content": words}]
        self.send(type="done") if finished else self.send(type="error", message="The model failed.")

    def send(self, **event):
        self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())


HISTORIES = {}
ANSWER = {"gemini": on_gemini, "bedrock": on_bedrock, "ollama": on_ollama}[sys.argv[1]]()
ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
