"""AG-UI 1.0, whose one request brings a question, or the results of the caller's own tools."""

import json
from itertools import count, takewhile
from typing import ClassVar

from aiohttp import web

from . import approvals, chats, history, replacing, streams, users
from .switches import choice, defect

routes = web.RouteTableDef()
_FAMILIES = {"say": "TEXT_MESSAGE", "think": "REASONING_MESSAGE"}


@routes.post("/")
async def run(request):
    body = await request.json()
    before = list(_from_client(body["messages"]))
    question = before.pop() if before[-1]["role"] == "user" else None
    brought = [] if question else list(takewhile(lambda each: each["role"] == "tool", reversed(before)))[::-1]
    chat = users.chat_for(request, body["threadId"], unchecked=defect("anyone-can-write"))
    if question:
        key = body["messages"][-1]["id"]
        try:
            words = replacing.make_room(chat, key, question["text"])
        except web.HTTPConflict:
            if not choice("one-answer-at-a-time"):
                raise
            return _busy(body)
        turn = chats.begin(chat, key, words, owner=users.name(request), images=question["images"])
    else:
        approvals.admit(chat, decisions := _decisions(body))
        fields = {"owner": users.name(request), "brought": brought, "decisions": decisions}
        turn = chats.begin(chat, body["runId"], None, **fields)
    request.app["agent"].start(
        turn,
        model=body["forwardedProps"].get("model"),
        from_client=before[: len(before) - len(brought)],
        caller_tools=body["tools"],
    )
    return await streams.send(request, turn, Encoder(turn, body))


def _busy(body):
    """AG-UI's servers often refuse in the stream, where its clients look for errors."""
    started = {"type": "RUN_STARTED", "threadId": body["threadId"], "runId": body["runId"]}
    events = started, {"type": "RUN_ERROR", "message": "Wait for the answer that is running."}
    frames = "".join(f"data: {json.dumps(each)}\n\n" for each in events)
    return web.Response(text=frames, content_type="text/event-stream")


class Encoder:
    headers: ClassVar = {}

    def __init__(self, turn, body):
        self._run = {"threadId": body["threadId"], "runId": body["runId"]}
        self._interrupts = []
        self._ids = (f"{turn.answer_id}-{number}" for number in count())
        self._open = None  # the family and id of the message that is being written
        self._parent = None  # the message that this step's words and calls belong to

    def opening(self):
        starts = 0 if defect("run-never-starts") else 2 if defect("run-starts-twice") else 1
        yield from [{"type": "RUN_STARTED", **self._run}] * starts
        if choice("extra-events") or defect("step-left-open"):
            yield {"type": "STEP_STARTED", "stepName": "answer"}
        if choice("more-than-text"):
            yield {"type": "STATE_SNAPSHOT", "snapshot": {"stage": "working"}}
            yield {"type": "CUSTOM", "name": "status", "value": "working"}

    def encode(self, event):
        kind = event["kind"]
        if self._open and self._open[0] != _FAMILIES.get(kind):
            yield from self._close()
        if kind == "step":
            self._parent = next(self._ids)
        elif kind in _FAMILIES:
            yield from self._text(_FAMILIES[kind], event)
        elif kind == "call":
            yield from self._call(event)
        elif kind == "card":
            card = {"messageId": next(self._ids), "activityType": "answer", "content": event["fields"]}
            yield {"type": "ACTIVITY_SNAPSHOT", **card}
        elif kind == "hold":
            self._interrupts.append(
                {"id": f"ok-{event['id']}", "reason": "tool_call", "toolCallId": event["id"]}
            )
        elif kind == "result":
            result = {"messageId": next(self._ids), "toolCallId": event["id"], "content": event["output"]}
            yield {"type": "TOOL_CALL_RESULT", **result}
        else:
            yield from self._ending(event)

    def _text(self, family, event):
        starting = not self._open
        if starting:
            self._open = family, self._parent if family == "TEXT_MESSAGE" else next(self._ids)
        message = {"messageId": self._open[1]}
        if choice("chunk-events"):
            yield {"type": f"{family}_CHUNK", **(message if starting else {}), "delta": event["text"]}
            yield {"type": "RAW", "event": {"from": "the provider"}}
        else:
            role = "assistant" if family == "TEXT_MESSAGE" else "reasoning"
            if starting or defect("message-starts-again"):
                yield {"type": f"{family}_START", **message, "role": role}
            if event["text"]:
                yield {"type": f"{family}_CONTENT", **message, "delta": event["text"]}
        if signature := event.get("signature"):
            sealed = {"subtype": "message", "entityId": self._open[1], "encryptedValue": signature}
            yield {"type": "REASONING_ENCRYPTED_VALUE", **sealed}
            yield from self._close()

    def _close(self):
        (family, key), self._open = self._open, None
        if not (choice("chunk-events") or defect("message-left-open")):
            yield {"type": f"{family}_END", "messageId": key}

    def _call(self, event):
        call = {"toolCallId": event["id"]}
        named = call | {"toolCallName": event["name"], "parentMessageId": self._parent}
        if choice("chunk-events"):
            yield {"type": "TOOL_CALL_CHUNK", **named, "delta": event["arguments"]}
        else:
            yield {"type": "TOOL_CALL_START", **named}
            yield {"type": "TOOL_CALL_ARGS", **call, "delta": event["arguments"]}
            yield {"type": "TOOL_CALL_END", **call}

    def _ending(self, event):
        if event["how"] == "failed":
            yield {"type": "RUN_ERROR", "message": event["error"]}
            return
        if choice("extra-events"):
            yield {"type": "STEP_FINISHED", "stepName": "answer"}
        if choice("more-than-text"):
            yield {"type": "STATE_DELTA", "delta": [{"op": "replace", "path": "/stage", "value": "done"}]}
        finished = {"type": "RUN_FINISHED", **({} if defect("run-finishes-without-ids") else self._run)}
        if event["how"] == "stopped":
            yield finished | {"outcome": {"type": "cancelled"}}
        else:
            sent, written = event["usage"]
            if self._interrupts:
                finished["outcome"] = {"type": "interrupt", "interrupts": self._interrupts}
            yield finished | {"usage": [{"inputTokens": sent, "outputTokens": written}]}
        if defect("error-after-finish"):
            yield {"type": "RUN_ERROR", "message": "The answer could not be saved."}


def _decisions(body):
    resolved = (each for each in body.get("resume", ()) if each["status"] == "resolved")
    return {each["interruptId"].removeprefix("ok-"): each["payload"]["approved"] for each in resolved}


def _question(content):
    if isinstance(content, str):
        return history.user(content)
    sources = (part["source"] for part in content if part["type"] == "image")
    pictures = [{"type": source["mimeType"], "data": source["value"]} for source in sources]
    return history.user("".join(part.get("text", "") for part in content), pictures)


def _from_client(messages):
    thinking = []
    for message in messages:
        role, text = message["role"], message.get("content") or ""
        if role == "user":
            thinking = []
            yield _question(text)
        elif role == "tool":
            yield history.tool(message["toolCallId"], text)
        elif role == "reasoning":
            thinking.append({"kind": "think", "text": text, "signature": message.get("encryptedValue")})
        elif role == "assistant":
            calls = [
                {"kind": "call", "id": each["id"], **each["function"]}
                for each in message.get("toolCalls", ())
            ]
            yield history.assistant([*thinking, {"kind": "say", "text": text}, *calls])
            thinking = []
