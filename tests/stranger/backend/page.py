"""The chat page, which speaks to the AI SDK's routes. Its script is told which switches are on."""

import json
import os
from pathlib import Path

from aiohttp import web

from . import approvals, chats, replacing, streams, users
from .ai_sdk import Encoder
from .switches import defect

routes = web.RouteTableDef()
_HERE = Path(__file__).parent


@routes.get("/chat")
@routes.get("/chat/{chat}")
async def page(_request):
    switches = json.dumps(os.environ.get("STRANGER_SWITCHES", "").split())
    text = (_HERE / "page.html").read_text().replace("SWITCHES", switches)
    headers = {} if defect("loads-any-image") else {"content-security-policy": "img-src 'self' data:"}
    return web.Response(text=text, content_type="text/html", headers=headers)


@routes.get("/page.js")
async def script(_request):
    return web.FileResponse(_HERE / "page.js")


@routes.get("/api/chat/{chat}/turns")
async def turns(request):
    chat = users.chat_for(request, request.match_info["chat"])
    return web.json_response([*map(_shown, approvals.joined(replacing.stored(chat)))])


@routes.get("/api/chat/{chat}/turns/{question}/stream")
async def rejoin(request):
    chat, key = users.chat_for(request, request.match_info["chat"]), request.match_info["question"]
    turn = next(turn for turn in chats.CHATS[chat] if turn.question_id == key)
    return await streams.send(request, turn, Encoder(turn, rejoining=True), rejoining=True)


def _shown(turn):
    return {
        "id": turn.question_id,
        "question": turn.question,
        "answer": "".join(event["text"] for event in chats.kept(turn) if event["kind"] == "say"),
        "error": (turn.ending or {}).get("error"),
        "running": not turn.ending,
    }
