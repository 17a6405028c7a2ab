"""Sound chat servers whose turn is more than one request with its reply. None knows anything of turnspec."""

import asyncio
import json
import os
import secrets
from collections import defaultdict
from contextlib import suppress
from typing import Annotated

from fastapi import Body, FastAPI, HTTPException, Request, Response, WebSocket, WebSocketDisconnect
from fastapi.responses import StreamingResponse
from openai import APIError, AsyncOpenAI
from pydantic import BaseModel

app = FastAPI()
Json = Annotated[dict, Body()]
SORRY = "The model is not available"
clients = {"usual": AsyncOpenAI(), "configured": None}


async def answer(messages, emit, client="usual"):
    """Adds the answer to `messages` as it grows, and ends with done, stopped or error."""
    sent = [{"role": each["role"], "content": each["content"]} for each in messages if each["content"]]
    messages.append(reply := {"role": "assistant", "content": ""})
    ending, half = {"type": "error", "message": SORRY}, ""
    try:
        async with await clients[client].chat.completions.create(
            model="m", messages=sent, stream=True
        ) as stream:
            async for chunk in stream:
                for choice in chunk.choices:
                    words, half = half + (choice.delta.content or choice.delta.refusal or ""), ""
                    if "\ud800" <= words[-1:] <= "\udbff":
                        words, half = words[:-1], words[-1]
                    if words := words.encode("utf-16", "surrogatepass").decode("utf-16", "replace"):
                        reply["content"] += words
                        emit({"type": "token", "text": words})
                    ending = {"type": "done"} if choice.finish_reason else ending
    except asyncio.CancelledError:
        ending = {"type": "stopped"}
    except (APIError, ValueError):
        ending = {"type": "error", "message": SORRY}
    finally:
        emit(ending)


class Job:
    def __init__(self, messages, client="usual"):
        self.events, self.grown = [], asyncio.Event()
        self.task = asyncio.create_task(answer(messages, self.add, client))

    def add(self, event):
        self.events.append(event | {"seq": len(self.events) + 1})
        self.grown.set()
        self.grown = asyncio.Event()

    async def follow(self, place=0):
        while place < len(self.events) or not self.task.done():
            if place < len(self.events):
                yield self.events[place]
                place += 1
            else:
                await self.grown.wait()


def found(table, key):
    if key not in table:
        raise HTTPException(404, "No such thing")
    return table[key]


def sse(events):
    lines = (f"data: {json.dumps(event)}\n\n" async for event in events)
    return StreamingResponse(lines, media_type="text/event-stream")


# Submit, then subscribe.
chats, jobs, wiped = defaultdict(list), {}, []


class Question(BaseModel):
    chat_id: str
    message: str


@app.post("/jobs")
@app.post("/linked")
async def submit(question: Question, request: Request):
    chats[question.chat_id].append({"role": "user", "content": question.message})
    jobs[name := secrets.token_hex(8)] = Job(chats[question.chat_id])
    if request.url.path == "/linked":
        return {"status": "queued", "links": {"events": f"https://public.test/jobs/{name}/events"}}
    return {"status": "queued", "user": {"id": 42}, "customer_id": 7, "job_id": name}


@app.get("/newsletter/unsubscribe/{who}")
@app.get("/jobs/{who}/rerun")
@app.get("/users/{who}/events")
async def not_to_be_tried(who: str, request: Request):
    if "/users/" not in request.url.path or who in {"42", "7"}:
        wiped.append(request.url.path)


@app.get("/jobs/{job_id}/events")
async def subscribe(job_id: str, after: int = 0):
    return sse(found(jobs, job_id).follow(after))


@app.post("/jobs/{job_id}/cancel")
async def cancel(job_id: str):
    found(jobs, job_id).task.cancel()


@app.get("/chats/{chat_id}")
async def chat(chat_id: str):
    return {"id": chat_id, "messages": found(chats, chat_id)}


@app.post("/chats/{chat_id}/stop-sharing")  # noqa: FAST003 - no id is ever read
@app.post("/admin/stop")
@app.post("/workers/{worker_id}/stop")
@app.post("/chats/{chat_id}/share")
async def not_for_the_suite(request: Request):
    wiped.append(request.url.path)


@app.get("/wiped")
async def what_was_wiped():
    return wiped


# A tree of messages, asked in multipart, behind a CSRF cookie. It is told its provider by a request.
trees, CSRF = {}, secrets.token_hex(16)


def guarded(request):
    if request.headers.get("x-csrf-token") != CSRF:
        raise HTTPException(403, "Forged")


@app.get("/tree")
async def page(response: Response):
    response.set_cookie("csrf", CSRF)


@app.put("/tree/provider")
async def configure(body: Json, request: Request):
    guarded(request)
    clients["configured"] = AsyncOpenAI(base_url=body["url"], api_key=os.environ["OPENAI_API_KEY"])


@app.post("/tree")
async def plant():
    trees[name := secrets.token_hex(8)] = {}
    return {"id": name}


@app.get("/tree/{name}")
async def whole_tree(name: str):
    return {"nodes": [{**node, **node["message"], "message": None} for node in found(trees, name).values()]}


@app.post("/tree/{name}")
async def grow(name: str, request: Request):
    guarded(request)
    tree, form = found(trees, name), await request.form()
    try:
        data = json.loads(form["data"])
    except (KeyError, ValueError) as error:
        raise HTTPException(400, "No data") from error

    def add(parent, message, **more):
        key = secrets.token_hex(4)
        tree[key] = {"id": key, "parent": parent, "message": message, **more}
        return key

    parent = found(tree, data["retry"])["parent"] if "retry" in data else data.get("parent")
    if "retry" not in data or tree[data["retry"]]["message"]["role"] == "user":
        files = [
            f"data:{each.content_type};base64,{(await each.read()).decode()}"
            for each in form.getlist("files")
        ]
        parent = add(parent, {"role": "user", "content": data["text"]}, files=files)
    line, key = [], parent
    while key:
        node, key = tree[key], tree[key]["parent"]
        images = [{"type": "image_url", "image_url": {"url": url}} for url in node.get("files", ())]
        words = [{"type": "text", "text": text} for text in [node["message"]["content"]] if text]
        line.insert(0, node["message"] | ({"content": images + words} if images else {}))
    job = Job(line, "configured")
    await asyncio.sleep(0)
    add(parent, line[-1])
    padded = (each | {"text": each.get("text", "").ljust(16, "\0")} async for each in job.follow())
    return StreamingResponse(json.dumps(each) + "\n" async for each in padded)


# One stream of events for every conversation.
listeners, running = set(), {}


@app.get("/events")
async def every_event():
    async def events():
        try:
            while True:
                yield await queue.get()
        finally:
            listeners.discard(queue)

    listeners.add(queue := asyncio.Queue())
    return sse(events())


@app.post("/sessions/{name}/prompt")
async def prompt(name: str, body: Json):
    def emit(event):
        for queue in listeners:
            queue.put_nowait(event | {"turn": turn})

    chats[name].append({"role": "user", "content": body["text"]})
    running[turn := secrets.token_hex(8)] = asyncio.create_task(answer(chats[name], emit))
    return {"turn": turn}


# The same, but the stream's headers come with its first event, and the question's reply with its last.
@app.get("/late/events")
async def everything_late():
    events = (await every_event()).body_iterator
    first = await anext(events)

    async def lines():
        yield first
        async for line in events:
            yield line

    return StreamingResponse(lines(), media_type="text/event-stream")


@app.post("/late/{name}")
async def prompt_and_wait(name: str, body: Json):
    await running[(await prompt(name, body))["turn"]]


@app.post("/turns/{turn}/interrupt")
async def interrupt(turn: str):
    found(running, turn).cancel()


# One socket for a conversation, whose history lives only as long as the socket does.
@app.websocket("/socket")
async def talk(socket: WebSocket):
    async def relay(job):
        async for event in job.follow():
            await socket.send_json(event)

    await socket.accept()
    messages, turns = [], []
    with suppress(WebSocketDisconnect):
        while True:
            if (said := await socket.receive_json())["type"] == "interrupt":
                turns[-1][0].task.cancel()
            else:
                messages.append({"role": "user", "content": said["q"]})
                turns.append((job := Job(messages), asyncio.create_task(relay(job))))
    for job, relaying in turns:
        relaying.cancel()
        job.task.cancel()


# The AI SDK's protocol, on a server that keeps the history and takes `messages` for something else.
@app.post("/api/chat")
async def with_the_last_message(body: Json):
    async def chunks():
        yield {"type": "text-start", "id": "t"}
        async for event in job.follow():
            yield {
                "token": {"type": "text-delta", "id": "t", "delta": event.get("text")},
                "done": {"type": "finish"},
            }.get(event["type"], {"type": "error", "errorText": SORRY})

    if "messages" not in body:
        chats[body["id"]].append({"role": "user", "content": body["message"]["parts"][-1]["text"]})
    job = Job(chats[body["id"]])
    return sse(chunks())
