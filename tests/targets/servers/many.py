"""Sound chat servers, each written as somebody might, in one process. None knows anything of turnspec."""

import json
import os
import secrets
from collections import defaultdict
from contextlib import suppress
from typing import Annotated
from urllib.parse import parse_qs

import httpx
from fastapi import Body, FastAPI, HTTPException, Request, Response, WebSocket, WebSocketDisconnect
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse, StreamingResponse
from openai import APIError, AsyncOpenAI

app, client, histories = FastAPI(), AsyncOpenAI(), defaultdict(list)
Json = Annotated[dict, Body()]
MODEL, SORRY = "house-model", "The model is not available"
TOKEN, PASSWORD = secrets.token_hex(16), "correct-horse-battery"


class NoAnswer(Exception):
    pass


def user(text):
    return {"role": "user", "content": text}


async def pieces(messages, facts=None):
    """The model's thinking and words. `facts` is given its counts and its reason for stopping."""
    facts, options = {} if facts is None else facts, {"stream_options": {"include_usage": True}}
    try:
        stream = await client.chat.completions.create(model=MODEL, messages=messages, stream=True, **options)
        async with stream:
            async for chunk in stream:
                if chunk.usage:
                    facts.update(sent=chunk.usage.prompt_tokens, written=chunk.usage.completion_tokens)
                for choice in chunk.choices:
                    facts["reason"] = choice.finish_reason or facts.get("reason")
                    if words := choice.delta.content or choice.delta.refusal:
                        # Half of a surrogate pair waits for its other half.
                        words, facts["half"] = facts.get("half", "") + words, ""
                        if "\ud800" <= words[-1] <= "\udbff":
                            words, facts["half"] = words[:-1], words[-1]
                        yield words.encode("utf-16", "surrogatepass").decode("utf-16")
    except (APIError, ValueError) as error:
        raise NoAnswer from error
    if not facts.get("reason"):
        raise NoAnswer


async def remembering(conversation, question, facts=None, context=()):
    history, answer = histories[conversation], ""
    history.append(user(question))
    try:
        async for words in pieces([*context, *history], facts):
            answer += words
            yield words
    finally:
        history += [{"role": "assistant", "content": answer}] if answer else []


def sse(events):
    return StreamingResponse(events, media_type="text/event-stream")


async def tagged(words):
    try:
        async for piece in words:
            yield f"data: {json.dumps({'type': 'delta', 'content': piece})}\n\n"
        yield 'data: {"type": "done"}\n\n'
    except NoAnswer:
        yield f"data: {json.dumps({'type': 'error', 'content': SORRY})}\n\n"


@app.post("/sse")
async def with_json_events(body: Json):
    return sse(tagged(remembering(body["session"], body["message"])))


@app.get("/bare")
async def with_bare_text(q: str, chat: str):
    async def events():
        try:
            async for words in remembering(chat, q):
                yield "".join(f"data: {line}\n" for line in words.split("\n")) + "\n"
        except NoAnswer:
            yield f"event: failure\ndata: {SORRY}\n\n"

    return sse(events())


@app.post("/lines")
async def with_lines_of_json(body: Json):
    async def lines():
        facts = {}
        try:
            async for words in pieces(body["messages"], facts):
                yield json.dumps({"message": {"content": words}, "done": False}) + "\n"
            counts = {"prompt_eval_count": facts.get("sent"), "eval_count": facts.get("written")}
            yield json.dumps({"done": True, "done_reason": facts["reason"], **counts}) + "\n"
        except NoAnswer:
            yield json.dumps({"error": SORRY}) + "\n"

    if not all(isinstance(message.get("content"), str) for message in body.get("messages", [{}])):
        raise HTTPException(400, "messages must have content")
    return StreamingResponse(lines(), media_type="application/x-ndjson")


@app.post("/text")
async def with_plain_text(body: Json):
    return StreamingResponse(remembering(body["id"], body["text"]), media_type="text/plain")


@app.post("/json")
async def with_one_reply(body: Json):
    history = histories[body["id"]]
    try:
        reply = await client.chat.completions.create(model=MODEL, messages=[*history, user(body["text"])])
        answer = reply.choices[0].message.content or reply.choices[0].message.refusal or ""
    except (APIError, ValueError, AttributeError) as error:
        raise HTTPException(502, SORRY) from error
    history += [user(body["text"]), {"role": "assistant", "content": answer}] if answer else []
    return Response(json.dumps({"question": body["text"], "answer": answer}), media_type="application/json")


@app.websocket("/ws/{conversation}")
async def with_a_socket(socket: WebSocket, conversation: str):
    await socket.accept()
    with suppress(WebSocketDisconnect):
        await socket.send_json({"kind": "hello", "text": "Welcome"})
        async for message in socket.iter_json():
            try:
                async for words in remembering(conversation, message["text"]):
                    await socket.send_json({"kind": "chunk", "text": words})
                await socket.send_json({"kind": "your_turn"})
            except NoAnswer:
                await socket.send_json({"kind": "error", "text": SORRY})


@app.post("/growing")
async def with_the_answer_so_far(body: Json):
    async def events():
        answer = ""
        try:
            async for words in pieces([user(body["text"])]):
                answer += words
                yield f"event: update\ndata: {json.dumps([answer])}\n\n"
        except NoAnswer:
            yield f"event: error\ndata: {json.dumps(SORRY)}\n\n"

    return sse(events())


@app.post("/login")
async def log_in(body: Json):
    if body.get("password") != PASSWORD:
        raise HTTPException(401, f"{body.get('password')} is not the password")
    return {"refresh_token": "never-used", "access_token": TOKEN, "token_type": "bearer"}


def expect_token(request):
    if request.headers.get("authorization") != f"Bearer {TOKEN}":
        raise HTTPException(401, "Log in first")


@app.post("/conversations")
async def open_conversation(request: Request):
    expect_token(request)
    histories[number := len(histories) + 1] = []
    return {"owner": {"id": 7}, "id": number}


@app.post("/messages")
async def with_a_login(request: Request, body: Json):
    expect_token(request)
    if not (isinstance(body["conversation"], int) and body["conversation"] in histories):
        raise HTTPException(404, "No such conversation")
    return sse(tagged(remembering(body["conversation"], body["message"])))


@app.post("/sign-in")
async def sign_in(request: Request):
    reply = RedirectResponse("/", 303)
    if parse_qs((await request.body()).decode()).get("password") == [PASSWORD]:
        reply.set_cookie("user", TOKEN, secure=True)
    return reply


@app.post("/cookie")
async def with_cookies(request: Request, body: Json):
    if request.cookies.get("user") != TOKEN:
        return RedirectResponse("/sign-in", 302)
    conversation = request.cookies.get("chat") or secrets.token_hex(8)
    reply = sse(tagged(remembering(conversation, body["message"])))
    reply.set_cookie("chat", conversation)
    return reply


async def complete(instructions, text, **options):
    messages = [{"role": "system", "content": instructions}, user(text)]
    return (
        (await client.chat.completions.create(model=MODEL, messages=messages, **options)).choices[0].message
    )


def schema(name, *options):
    return {"type": "object", "properties": {name: {"type": "string", "enum": options}}, "required": [name]}


@app.post("/side-calls")
async def with_every_side_call(body: Json):
    question = body["message"]
    if (await client.moderations.create(input=question)).results[0].flagged:
        raise HTTPException(400, "Flagged")
    wanted = {"type": "json_schema", "json_schema": {"name": "route", "schema": schema("to", "human", "bot")}}
    if (
        json.loads((await complete("Who should answer?", question, response_format=wanted)).content)["to"]
        != "bot"
    ):
        return sse(
            iter(['data: {"type": "delta", "content": "Please call us"}\n\n', 'data: {"type": "done"}\n\n'])
        )
    tool = {"type": "function", "function": {"name": "language", "parameters": schema("code", "en", "pt")}}
    [call] = (await complete("Name the language.", question, tools=[tool], tool_choice="required")).tool_calls
    if histories[body["session"]]:
        rewriter = [{"role": "system", "content": "Make this question stand alone."}, user(question)]
        question = "".join([words async for words in pieces(rewriter)])
    await client.embeddings.create(model="text-embedding-3-small", input=question)
    rules = f"Write a summary when asked to. Answer in {json.loads(call.function.arguments)['code']}."

    async def events():
        title = [words async for words in pieces([user(f"Label this in three words: {body['message']}")])]
        yield f"data: {json.dumps({'type': 'title', 'content': ''.join(title)})}\n\n"
        async for event in tagged(
            remembering(body["session"], question, None, [{"role": "system", "content": rules}])
        ):
            yield event

    return sse(events())


@app.post("/guarded")
async def with_a_guard(body: Json):
    if (await complete("Reply SAFE or UNSAFE.", body["message"])).content != "SAFE":
        raise HTTPException(400, "That question is not allowed")
    return sse(tagged(pieces([user(body["message"])])))


upstream = httpx.AsyncClient(
    base_url=os.environ["OPENAI_BASE_URL"], headers=client.auth_headers, trust_env=False, timeout=None
)


@app.post("/gateway/v1/{path:path}")
async def as_a_gateway(path: str, body: Json):
    reply = await upstream.send(upstream.build_request("POST", path, json=body), stream=True)
    if reply.is_error:
        await reply.aclose()
        return JSONResponse({"error": {"message": SORRY}}, reply.status_code)
    return sse(reply.aiter_bytes())


@app.post("/page")
async def with_a_page():
    return HTMLResponse("<h1>Welcome \x1b[31m</h1>")


@app.post("/broken")
async def broken():
    raise HTTPException(500, "No database")


@app.post("/hex")
async def with_words_in_code(body: Json):
    return sse(f"data: {words.encode().hex()}\n\n" async for words in pieces([user(body["message"])]))


@app.post("/pictures")
async def with_a_call_that_is_not_served(body: Json):
    await client.images.generate(prompt=body["message"])
