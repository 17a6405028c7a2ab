"""One conversation in each provider's own client, kept as that client's users keep it."""

import json
import subprocess
from base64 import b64encode
from dataclasses import dataclass, field
from pathlib import Path

import boto3
import ollama
from botocore.config import Config
from google import genai

SCHEMA = {"type": "object", "properties": {"at": {"type": "string"}}, "required": ["at"]}
INSTRUCTIONS = "Be brief."


@dataclass
class Heard:
    text: str = ""
    thinking: str = ""
    calls: list = field(default_factory=list)  # names and arguments
    usage: tuple = ()
    reason: str | None = None


class Gemini:
    def __init__(self, url):
        self.client = genai.Client(api_key="any", http_options={"base_url": url})
        self.history = []

    def ask(self, text, image=None):
        picture = [genai.types.Part.from_bytes(data=image, mime_type="image/png")] if image else []
        self.history.append({"role": "user", "parts": [*picture, {"text": text}]})

    def give_results(self, *outputs):
        parts = [{"function_response": {"name": "look", "response": {"output": each}}} for each in outputs]
        self.history.append({"role": "user", "parts": parts})

    def call(self, *, stream, json=False):
        tools = {"tools": [{"function_declarations": [{"name": "look", "parameters": SCHEMA}]}]}
        config = {"response_mime_type": "application/json", "response_schema": SCHEMA} if json else tools
        config |= {"system_instruction": INSTRUCTIONS, "thinking_config": {"include_thoughts": True}}
        request = {"model": "gemini-3-flash-preview", "contents": [*self.history], "config": config}
        models, heard = self.client.models, Heard()
        for chunk in (
            models.generate_content_stream(**request) if stream else [models.generate_content(**request)]
        ):
            self.history.append(chunk.candidates[0].content)
            for part in chunk.parts:
                heard.thinking += part.text if part.thought else ""
                heard.text += "" if part.thought else part.text or ""
            heard.calls += [(call.name, call.args) for call in chunk.function_calls or ()]
        used = chunk.usage_metadata
        heard.usage = (
            used.prompt_token_count,
            used.candidates_token_count + (used.thoughts_token_count or 0),
        )
        heard.reason = chunk.candidates[0].finish_reason
        return heard

    def embed(self, texts, size):
        made = self.client.models.embed_content(
            model="m", contents=texts, config={"output_dimensionality": size}
        )
        return [one.values for one in made.embeddings]

    def close(self):
        self.client.close()


class Bedrock:
    def __init__(self, url):
        session = boto3.Session("any", "secret", region_name="us-east-1")
        config = Config(retries={"total_max_attempts": 1}, proxies={}, defaults_mode="legacy")
        self.client, self.history = session.client("bedrock-runtime", endpoint_url=url, config=config), []

    def ask(self, text, image=None):
        picture = [{"image": {"format": "png", "source": {"bytes": image}}}] if image else []
        self.history.append({"role": "user", "content": [*picture, {"text": text}]})

    def give_results(self, *outputs):
        ids = [block["toolUse"]["toolUseId"] for block in self.history[-1]["content"] if "toolUse" in block]
        results = (
            {"toolUseId": id_, "content": [{"text": text}]} for id_, text in zip(ids, outputs, strict=True)
        )
        self.history.append({"role": "user", "content": [{"toolResult": each} for each in results]})

    def call(self, *, stream, json=False):
        tools = {"tools": [{"toolSpec": {"name": "look", "inputSchema": {"json": SCHEMA}}}]}
        form = {"type": "json_schema", "structure": {"jsonSchema": {"schema": _SCHEMA_TEXT}}}
        reply = (self.client.converse_stream if stream else self.client.converse)(
            modelId="us.anthropic.claude-haiku-4-5-20251001-v1:0",
            system=[{"text": INSTRUCTIONS}],
            messages=self.history,
            additionalModelRequestFields={"thinking": {"type": "enabled", "budget_tokens": 1024}},
            **({"outputConfig": {"textFormat": form}} if json else {"toolConfig": tools}),
        )
        reply = _gathered(reply["stream"]) if stream else reply
        self.history.append(reply["output"]["message"])
        heard = Heard(
            usage=(reply["usage"]["inputTokens"], reply["usage"]["outputTokens"]), reason=reply["stopReason"]
        )
        for block in self.history[-1]["content"]:
            heard.text += block.get("text", "")
            heard.thinking += (
                block["reasoningContent"]["reasoningText"]["text"] if "reasoningContent" in block else ""
            )
            heard.calls += (
                [(block["toolUse"]["name"], block["toolUse"]["input"])] if "toolUse" in block else []
            )
        return heard

    def embed(self, texts, size):
        bodies = (json.dumps({"inputText": text, "dimensions": size}) for text in texts)
        replies = (
            self.client.invoke_model(modelId="amazon.titan-embed-text-v2:0", body=each) for each in bodies
        )
        return [json.load(reply["body"])["embedding"] for reply in replies]

    def close(self):
        self.client.close()


_SCHEMA_TEXT = json.dumps(SCHEMA)


def _gathered(events):
    """A stream of Converse, in the form of a reply that is sent whole."""
    reply, content, block = {}, [], {}
    for event in events:
        ((name, body),) = event.items()
        if name == "contentBlockStart":
            block = {"toolUse": body["start"]["toolUse"]}
        elif name == "contentBlockDelta":
            ((kind, delta),) = body["delta"].items()
            pieces = block.setdefault(kind, {})
            for key, piece in ({"text": delta} if kind == "text" else delta).items():
                pieces[key] = pieces.get(key, "") + piece
        elif name == "contentBlockStop":
            ((kind, pieces),), block = block.items(), {}
            if kind == "toolUse":
                pieces["input"] = json.loads(pieces["input"])
            content.append(
                {kind: {"text": pieces.get("text"), "toolUse": pieces}.get(kind, {"reasoningText": pieces})}
            )
        else:
            reply |= body
    return reply | {"output": {"message": {"role": reply["role"], "content": content}}}


class Ollama:
    def __init__(self, url):
        self.client, self.history = ollama.Client(url, trust_env=False), []

    def ask(self, text, image=None):
        self.history.append({"role": "user", "content": text, "images": [image] if image else None})

    def give_results(self, *outputs):
        self.history += [{"role": "tool", "content": each} for each in outputs]

    def call(self, *, stream, json=False):
        tools = [{"type": "function", "function": {"name": "look", "parameters": SCHEMA}}]
        messages, heard = [{"role": "system", "content": INSTRUCTIONS}, *self.history], Heard()
        reply = self.client.chat(
            "qwen3", messages, stream=stream, **({"format": SCHEMA} if json else {"tools": tools})
        )
        for line in reply if stream else [reply]:
            self.history.append(line.message)
            heard.text += line.message.content
            heard.thinking += line.message.thinking or ""
            heard.calls += [
                (call.function.name, call.function.arguments) for call in line.message.tool_calls or ()
            ]
        heard.usage, heard.reason = (line.prompt_eval_count, line.eval_count), line.done_reason
        return heard

    def embed(self, texts, size):
        return self.client.embed("m", texts, dimensions=size).embeddings

    def close(self):
        self.client.close()


class GatewayError(Exception):
    pass


class Gateway:
    def __init__(self, url):
        self.url, self.history, self._calls = url, [], []
        script = Path(__file__).parents[1] / "clients/gateway.mjs"
        self._node = subprocess.Popen(
            ["node", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8"
        )

    def ask(self, text, image=None):
        picture = (
            [{"type": "file", "data": b64encode(image).decode(), "mediaType": "image/png"}] if image else []
        )
        self.history.append({"role": "user", "content": [*picture, {"type": "text", "text": text}]})

    def give_results(self, *outputs):
        results = [
            {"type": "tool-result", "toolCallId": call["toolCallId"], "toolName": "look"}
            | {"output": {"type": "text", "value": text}}
            for call, text in zip(self._calls, outputs, strict=True)
        ]
        self.history.append({"role": "tool", "content": results})

    def call(self, *, stream, json=False):
        reply = self._send(messages=self.history, stream=stream, json=json)
        self.history += reply["messages"]
        self._calls = reply["calls"]
        calls = [(call["toolName"], call["input"]) for call in self._calls]
        return Heard(reply["text"], reply["thinking"], calls, tuple(reply["usage"]), reply["reason"])

    def embed(self, texts, size):
        return self._send(texts=texts, size=size)

    def close(self):
        self._node.communicate()

    def _send(self, **request):
        print(json.dumps({"url": self.url, **request}), file=self._node.stdin, flush=True)
        if "error" in (reply := json.loads(self._node.stdout.readline())):
            raise GatewayError(reply["error"])
        return reply


CLIENTS = {"gemini": Gemini, "bedrock": Bedrock, "ollama": Ollama, "gateway": Gateway}
