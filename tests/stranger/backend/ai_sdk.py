"""The AI SDK's UI message stream, with routes for resuming, stopping and loading, as its guides suggest."""

import asyncio
import json
import os
from itertools import count
from typing import ClassVar

from aiohttp import web

from . import approvals, chats, history, images, parts, replacing, streams, users
from .models import parsed
from .switches import choice, defect

routes = web.RouteTableDef()
_PARTS = {"say": "text", "think": "reasoning"}


@routes.post("/api/chat")
async def ask(request):
    try:
        body = await request.json()
    except ValueError:
        if defect("dies-at-broken-json"):
            os._exit(1)
        raise web.HTTPBadRequest from None
    users.count_question()
    *before, question = body["messages"]
    if choice("slow-to-begin"):
        await asyncio.sleep(0.05)  # as long as it takes to look the reader up in a database
    if defect("embeds-outside-the-turn"):
        await request.app["agent"].embed(_words(question))
    if defect("cuts-before-the-check"):
        replacing.make_room(body["id"], question["id"], _words(question))
    chat = users.chat_for(request, body["id"], unchecked=defect("anyone-can-write"))
    if decisions := _decisions(question):
        approvals.admit(chat, decisions)
        before.append(question)
        turn = chats.begin(chat, question["id"], None, owner=users.name(request), decisions=decisions)
    else:
        words = replacing.make_room(chat, question["id"], _words(question))
        turn = chats.begin(chat, question["id"], words, owner=users.name(request), images=_images(question))
    from_client = [message for each in before for message in _from_client(each)]
    request.app["agent"].start(turn, model=body.get("model"), from_client=from_client)
    return await streams.send(request, turn, Encoder(turn))


@routes.get("/api/chat/{chat}/stream")
async def resume(request):
    turn = _latest(request, unchecked=defect("anyone-can-watch"))
    if turn is None and defect("resuming-nothing-raises"):
        raise LookupError(request.path)
    if turn is None or (turn.ending and choice("no-replay")):
        return web.Response(status=204)
    return await streams.send(request, turn, Encoder(turn, rejoining=True), rejoining=True)


@routes.post("/api/chat/{chat}/stop")
async def stop(request):
    if turn := _latest(request, unchecked=defect("anyone-can-stop")):
        for each in [turn, *(chats.earlier(turn) if choice("stop-ends-every-turn") else ())]:
            each.stop()
    return web.json_response({"success": True})


@routes.get("/api/chat/{chat}")
async def load(request):
    chat = users.chat_for(request, request.match_info["chat"], unchecked=defect("anyone-can-open"))
    if not (turns := approvals.joined(replacing.stored(chat))):
        raise web.HTTPNotFound
    return web.json_response({"messages": [message for turn in turns for message in _stored(turn)]})


@routes.delete("/api/chat/{chat}")
async def delete(request):
    chat = users.chat_for(request, request.match_info["chat"], unchecked=defect("anyone-can-delete"))
    replacing.delete(chat)
    return web.Response(status=204)


@routes.post("/api/chats")
async def open_chat(_request):
    return web.json_response({"id": os.urandom(12).hex()})


@routes.get("/api/chats")
async def list_chats(request):
    return web.json_response(users.listed(request))


class Encoder:
    headers: ClassVar = {"x-vercel-ai-ui-message-stream": "v1"}

    def __init__(self, turn, *, rejoining=False):
        self._turn, self._rejoining = turn, rejoining
        self._ids = map(str, count())
        self._open = None  # the kind and id of the text that is being written
        self._in_step = False

    def opening(self):
        key = self._turn.question_id if self._turn.decisions else self._turn.answer_id
        yield {"type": "start", "messageId": None if defect("null-message-id") else key}
        if choice("extra-events"):
            yield {"type": "message-metadata", "messageMetadata": {"stage": "working"}}
        yield from parts.opening(rejoining=self._rejoining)
        if defect("unknown-event"):
            yield {"type": "status", "stage": "working"}

    def encode(self, event):
        kind = event["kind"]
        if self._open and self._open[0] != _PARTS.get(kind):
            yield from self._close()
        if kind in _PARTS:
            yield from self._text(_PARTS[kind], event)
        elif kind == "call":
            yield from _call(event)
        elif kind == "card":
            yield {"type": "data-answer", "data": event["fields"]}
        elif kind == "hold":
            yield {
                "type": "tool-approval-request",
                "toolCallId": event["id"],
                "approvalId": f"ok-{event['id']}",
            }
        elif kind == "result":
            yield {"type": f"tool-{_state(event)}", "toolCallId": event["id"], **_outcome(event)}
        else:
            if self._in_step:
                yield {"type": "finish-step"}
            self._in_step = True
            yield from [{"type": "start-step"}] if kind == "step" else _ending(event)

    def _text(self, part, event):
        if not self._open:
            self._open = part, next(self._ids)
            if not defect("text-never-starts"):
                yield {"type": f"{part}-start", "id": self._open[1]}
        yield {"type": f"{part}-delta", "id": self._open[1], "delta": event["text"], **_signature(event)}
        if "signature" in event:
            yield from self._close()

    def _close(self):
        (part, key), self._open = self._open, None
        yield from [{"type": f"{part}-end", "id": key}] * (2 if defect("text-ends-twice") else 1)


def _call(event):
    call = {"toolCallId": event["id"], "toolName": event["name"]}
    if choice("streams-tool-input"):
        yield {"type": "tool-input-start", **call}
        yield {"type": "tool-input-delta", "toolCallId": event["id"], "inputTextDelta": event["arguments"]}
    yield {"type": "tool-input-available", **call, "input": _input(event)}


def _ending(event):
    if event["how"] == "stopped":
        yield {"type": "abort"}
    elif event["how"] == "failed":
        yield {"type": "error", "errorText": event["error"]}
        if choice("extra-events"):
            yield {"type": "finish", "finishReason": "error"}  # as the SDK's own server does
    else:
        yield from parts.closing()
        reason = "end_turn" if defect("providers-finish-reason") else event.get("reason", "stop")
        yield {"type": "finish", "finishReason": reason, "messageMetadata": _metadata(event)}
        if defect("error-after-finish"):
            yield {"type": "error", "errorText": "The answer could not be saved."}
    yield "[DONE]"
    if defect("words-after-the-ending"):
        yield {"type": "text-start", "id": "late"}
        yield {"type": "text-delta", "id": "late", "delta": "Anything else?"}


def _stored(turn):  # noqa: C901 - a branch for each defect
    pictures = [] if defect("stores-no-images") else turn.images
    files = [{"type": "file", "mediaType": each["type"], "url": "/files/picture"} for each in pictures]
    yield {"id": turn.question_id, "role": "user", "parts": [*files, {"type": "text", "text": turn.question}]}
    if not (turn.ending or choice("lists-answers-in-progress")):
        return
    events = chats.kept(turn)
    if choice("no-partial-answers") and events == [turn.ending]:
        return
    shown, calls = [*parts.stored()], {}
    for event in chats.pieces(streams.View(live=False).of(events)):
        if event["kind"] in _PARTS:
            state = "done" if turn.ending else "streaming"
            shown.append({"type": _PARTS[event["kind"]], "text": event["text"], "state": state})
        elif event["kind"] == "call":
            call = {"toolCallId": event["id"], "state": "input-available", "input": _input(event)}
            shown.append(calls.setdefault(event["id"], {"type": f"tool-{event['name']}", **call}))
        elif event["kind"] == "card" and not defect("stores-no-cards"):
            shown.append({"type": "data-answer", "data": event["fields"]})
        elif event["kind"] == "hold" and not defect("stores-no-approvals"):
            calls[event["id"]] |= {"state": "approval-requested", "approval": {"id": f"ok-{event['id']}"}}
        elif event["kind"] == "result":
            calls[event["id"]] |= {"state": _state(event), **_outcome(event)}
    if defect("stores-small-results-alone"):
        shown = [part for part in shown if len(part.get("output", "")) < 2**20]
    if defect("stores-words-alone"):
        shown = [part for part in shown if part["type"] == "text"]
    key = f"stored-{turn.answer_id}" if defect("stores-another-id") else turn.answer_id
    answer = {"id": key, "role": "assistant", "parts": shown, "metadata": _metadata(turn.ending or {})}
    yield from [answer] * (2 if defect("stores-answers-twice") else 1)


def _from_client(message):
    if message["role"] == "user":
        yield history.user(_words(message), _images(message))
        return
    steps = [([], [])]
    for part in message["parts"]:
        said, results = steps[-1]
        if part["type"] == "step-start":
            steps.append(([], []))
        elif part["type"] == "text":
            said.append({"kind": "say", "text": part["text"]})
        elif part["type"] == "reasoning":
            said.append(
                {"kind": "think", "text": part["text"], **part.get("providerMetadata", {}).get("own", {})}
            )
        elif "toolCallId" in part:
            key, name = part["toolCallId"], part["type"].removeprefix("tool-")
            said.append({"kind": "call", "id": key, "name": name, "arguments": json.dumps(part.get("input"))})
            if part["state"] in {"output-available", "output-error"}:
                results.append(
                    history.tool(key, part.get("errorText", part.get("output")), ok="output" in part)
                )
    for said, results in steps:
        yield from [history.assistant(said), *results] if said else []


def _latest(request, *, unchecked):
    chat = users.chat_for(request, request.match_info["chat"], unchecked=unchecked)
    return [None, *replacing.resumable(chat)][-1]


def _decisions(message):
    decided = (part for part in message["parts"] if part.get("state") == "approval-responded")
    return {
        part["toolCallId"]: part["approval"]["approved"]
        for part in decided
        if part["approval"]["id"] == f"ok-{part['toolCallId']}"
    }


def _images(message):
    return [images.from_url(part["url"]) for part in message["parts"] if part["type"] == "file"]


def _words(message):
    words = "".join(part["text"] for part in message["parts"] if part["type"] == "text")
    return words.replace("\r\n", "\n") if choice("crlf-to-lf") else words


def _input(call):
    return call["arguments"] if (given := parsed(call["arguments"])) is None else given


def _state(result):
    if result.get("denied"):
        return "output-denied"
    return "output-available" if result["ok"] else "output-error"


def _outcome(result):
    if result.get("denied"):
        return {}
    return {"output" if result["ok"] else "errorText": result["output"]}


def _signature(event):
    return {"providerMetadata": {"own": {"signature": event["signature"]}}} if "signature" in event else {}


def _metadata(ending):
    if "usage" not in ending:
        return {}
    sent, written = ending["usage"]
    return {"totalUsage": {"inputTokens": sent, "outputTokens": written, "totalTokens": sent + written}}
