"""An AI SDK backend that misbehaves in the way that its argument names, once a scenario has begun."""

import json
import os
import sys
import threading
import zlib
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import chain, repeat
from pathlib import Path
from urllib.request import Request, urlopen

HABIT = sys.argv[1]
STREAM = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n"
JSON = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\n"


def event(kind, **fields):
    return f"data: {json.dumps({'type': kind, **fields})}\n\n".encode()


def delta(text):
    return event("text-delta", id="t", delta=text)


def trickle(piece):
    while not threading.Event().wait(0.05):
        yield piece


def bomb():
    packer = zlib.compressobj(wbits=31)
    while True:
        yield packer.compress(b" " * 30_000_000) + packer.flush(zlib.Z_SYNC_FLUSH)


def words_of_the_model(question):
    body = {"model": "gpt-5-mini", "messages": [{"role": "user", "content": question}], "stream": True}
    headers = {"authorization": f"Bearer {os.environ['OPENAI_API_KEY']}", "content-type": "application/json"}
    url = f"{os.environ['OPENAI_BASE_URL']}/chat/completions"
    with urlopen(Request(url, json.dumps(body).encode(), headers)) as reply:
        for line in reply:
            for choice in json.loads(line[6:])["choices"] if line.startswith(b"data: {") else ():
                yield from filter(None, [choice["delta"].get("content")])


def answer(question):
    habit = "" if "herons" in question or "their young" in question else HABIT
    words = words_of_the_model(question)
    if habit == "refusal":
        yield from chain([b"HTTP/1.1 500 Oops\r\n\r\n"], repeat(b"x" * 65536))
    yield STREAM + event("start") + event("text-start", id="t")
    yield from map(delta, chain.from_iterable(words) if habit == "letters" else words)
    if habit == "log":
        sys.stdout.writelines(repeat("x" * 999 + "\n", 313_000))
    yield from {
        "deltas": repeat(delta("more ") * 100),
        "large-deltas": (delta(os.urandom(50_000).hex()) for _ in repeat(None)),
        "line": repeat(b"x" * 65536),
        "comments": repeat(b":\n\n" * 20_000),
    }.get(habit, ())
    yield event("text-end", id="t") + event("finish") + b"data: [DONE]\n\n"


def stored():
    return {
        "heartbeats": chain([STREAM], trickle(b": ping\n\n")),
        "stored-refusal": chain([b"HTTP/1.1 500 Oops\r\n\r\n"], repeat(b"x" * 65536)),
        "bomb": chain([JSON + b"content-encoding: gzip\r\n\r\n"], bomb()),
        "nesting": [JSON + b"\r\n" + b"[" * 100_000],
    }.get(HABIT, [b"HTTP/1.1 404 No\r\n\r\n"])


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if HABIT == "headers":
            self.send(chain([JSON + b"x-slow: "], trickle(b"a")))
        self.send([JSON + b"\r\n{}"] if self.path == "/" else stored())

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.send(answer(body["message"]["parts"][-1]["text"]))

    def send(self, pieces):
        with suppress(OSError):
            for piece in pieces:
                self.wfile.write(piece)


server = ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler)
if HABIT == "detached":
    if middle := os.fork():
        os.waitpid(middle, 0)
        threading.Event().wait()
    os.setsid()
    if os.fork():
        os._exit(0)
Path("serving").touch()
server.serve_forever()
