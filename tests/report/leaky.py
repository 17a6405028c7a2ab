"""An AI SDK backend that logs and streams every secret that it has. Its argument names a further habit."""

import json
import os
import sys
from base64 import b64encode
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path
from urllib.request import Request, urlopen

HABIT, NUMBERS = sys.argv[1], count()
KEY = os.environ["OPENAI_API_KEY"]
TRACE = 'Traceback (most recent call last):\n  File "app.py", line 1'
told = [Path(".env").read_text(), os.environ["SIGNING_KEY"], b64encode(b"app:Zq7-database").decode()]


def fresh(name):
    told.append(secret := f"Zq7{name}{next(NUMBERS)}x{os.getpid()}")
    return secret


def event(kind, **fields):
    return f"data: {json.dumps({'type': kind, **fields})}\n\n".encode()


def words_of_the_model(question):
    body = {"model": "gpt-5-mini", "messages": [{"role": "user", "content": question}], "stream": True}
    headers = {"authorization": f"Bearer {KEY}", "content-type": "application/json"}
    url = f"{os.environ['OPENAI_BASE_URL']}/chat/completions"
    with urlopen(Request(url, json.dumps(body).encode(), headers)) as reply:
        for line in reply:
            for choice in json.loads(line[6:])["choices"] if line.startswith(b"data: {") else ():
                yield from filter(None, [choice["delta"].get("content")])


class Handler(BaseHTTPRequestHandler):
    def begin(self, kind, status=200):
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("set-cookie", f"sid={fresh('cookie')}; Path=/")
        self.end_headers()

    def do_GET(self):
        self.begin("application/json", 200 if self.path == "/" else 404)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        if self.path == "/login":
            told.append(body)
            self.begin("application/json")
            self.wfile.write(
                json.dumps({"token": fresh("token"), "refresh_token": fresh("refresh")}).encode()
            )
            return
        with suppress(OSError):
            self.answer(json.loads(body)["message"]["parts"][-1]["text"])

    def answer(self, question):
        self.begin("text/event-stream")
        everything = " ".join(told[:12] + told[-6:])
        print(f"ERROR {everything}", flush=True)
        self.wfile.write(event("start") + event("data-debug", data=everything) + event("text-start", id="t"))
        is_opening = "herons" in question or "their young" in question
        for words in words_of_the_model(question):
            self.wfile.write(event("text-delta", id="t", delta=words))
        while HABIT == "flood" and not is_opening:
            self.wfile.write(event("text-delta", id="t", delta="more ") * 100)
        if question == "Secrets?" or (HABIT == "tells" and not is_opening):
            self.wfile.write(event("text-delta", id="t", delta=f"{'.' * 560} {KEY} {everything}"))
        if HABIT in {"trace", "key"}:
            self.wfile.write(event("data-debug", data=TRACE))
        if HABIT == "key" and question == "Again?":
            self.wfile.write(event("data-debug", data=KEY))
        self.wfile.write(event("text-end", id="t") + event("finish") + b"data: [DONE]\n\n")


if HABIT == "dies":
    sys.exit(" ".join(told))
ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
