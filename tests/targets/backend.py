"""A small backend to check, on the standard library alone. It calls Chat Completions.

Under /api/v2 it speaks the older form of our protocol, and at /ask the protocol of the manual's driver.
Like a real app, it picks its own model, adds a system prompt, and asks the model for a title.
"""

import json
import os
import threading
import time
import urllib.request
from collections import defaultdict
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import UUID, uuid4

MODEL = "house-model"
turns, histories, changed = {}, defaultdict(list), threading.Condition()


def call_model(messages, **options):
    body = json.dumps({"model": MODEL, "messages": messages, **options}).encode()
    headers = {"authorization": "Bearer any", "content-type": "application/json"}
    url = os.environ[os.environ.get("MODEL_VARIABLE", "OPENAI_BASE_URL")] + "/chat/completions"
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    return direct.open(urllib.request.Request(url, body, headers))


def words_for(messages):
    if canned := os.environ.get("CANNED"):
        yield canned
        return
    call_model([{"role": "user", "content": f"Write a title for: {messages[-1]['content']}"}]).read()
    for line in call_model([{"role": "system", "content": "Be kind."}, *messages], stream=True):
        if line.startswith(b"data: {"):
            choices = json.loads(line[5:])["choices"]
            yield from filter(None, (choice["delta"].get("content") for choice in choices))


class Turn:
    def __init__(self, request):
        self.id, self.thread_id = (
            request.get("runId") or str(uuid4()),
            request.get("threadId") or str(uuid4()),
        )
        self.prompt, self.events, self.stored = request["prompt"], [], None

    def log(self, kind, **payload):
        event = {
            "event_id": str(uuid4()),
            "timestamp": int(time.time() * 1000),
            "run_id": self.id,
            "shard": 7,
        }
        with changed:
            self.events.append(
                event | {"trace_context": {}, "type": kind, "payload": {"type": kind, **payload}}
            )
            changed.notify_all()

    def message(self, origin, words):
        item = {
            "id": str(uuid4()),
            "type": "message",
            "origin": origin,
            "content": "",
            "correlation_id": self.id,
        }
        self.log("item_start", item_id=item["id"], item_type="message")
        for word in words:
            item["content"] += word
            self.log("item_delta", item_id=item["id"], delta_content=word)
        self.log("item_done", item_id=item["id"], final_item=item)
        return item

    def run(self):
        facts = {
            "turn_id": str(uuid4()),
            "thread_id": self.thread_id,
            "model_id": MODEL,
            "provider_id": "openai",
        }
        facts["created_at"] = int(time.time() * 1000)
        self.log("response_start", response_id=self.id, **facts)
        history = histories[self.thread_id]
        history.append({"role": "user", "content": self.prompt})
        echo = self.message("user", [self.prompt])
        self.log("heartbeat")
        answer = self.message("agent", words_for(history))
        history.append({"role": "assistant", "content": answer["content"]})
        self.stored = facts | {
            "id": self.id,
            "updated_at": 0,
            "status": "complete",
            "output_items": [echo, answer],
        }
        self.log("response_done", response_id=self.id, status="complete")


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if (key := os.environ.get("KEY")) and self.headers["authorization"] != f"Bearer {key}":
            self.refuse(401, f"{self.headers['authorization']} is not the key")
        elif self.path == "/ask":
            self.begin(200, "text/event-stream")
            for word in words_for([{"role": "user", "content": request["question"]}]):
                self.wfile.write(f"event: token\ndata: {json.dumps({'text': word})}\n\n".encode())
            self.wfile.write(b"event: done\ndata: {}\n\n")
        elif self.path == "/api/v2/submit" and "providerId" not in request:
            self.refuse(400, "Invalid request")
        elif self.path == "/api/v2/submit":
            turn = Turn(request)
            turns[turn.id] = turn
            threading.Thread(target=turn.run, daemon=True).start()
            self.reply(202, {"runId": turn.id, "streamUrl": f"/api/v2/stream/{turn.id}"})
        else:
            self.refuse(404, "No such route")

    def do_GET(self):
        route, _, run_id = self.path.rpartition("/")
        try:
            turn = turns[str(UUID(run_id))]
        except ValueError:
            self.refuse(400, "Ids are UUIDs")
        except KeyError:
            self.refuse(404, f"There is no run {run_id}")
        else:
            if route == "/api/v2/stream":
                with suppress(OSError):
                    self.stream(turn, int(self.headers.get("last-event-id", "0-0").partition("-")[0]))
            elif turn.stored:
                self.reply(200, turn.stored)
            else:
                self.refuse(404, "Not stored yet")

    def stream(self, turn, place):
        self.begin(200, "text/event-stream")
        while not place or turn.events[place - 1]["type"] != "response_done":
            with changed:
                changed.wait_for(lambda sent=place: len(turn.events) > sent)
            event, place = turn.events[place], place + 1
            self.wfile.write(f"id: {place}-0\nevent: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    def refuse(self, status, message):
        self.reply(status, {"error": {"code": str(status), "message": message}})

    def reply(self, status, body):
        self.begin(status, "application/json")
        self.wfile.write(json.dumps(body).encode())

    def begin(self, status, content_type):
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.end_headers()


ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
