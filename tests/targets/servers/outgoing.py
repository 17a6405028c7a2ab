"""A backend with a `.env`, a tool of its own, and calls to other hosts.

POST /chat answers with {text}. GET /environment gives its variables, and POST /fetch makes a request.
"""

import json
import os
import subprocess
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
from dotenv import load_dotenv

load_dotenv(".env")
FETCH = """
const [url, body] = process.argv.slice(1);
fetch(url, body ? { method: "POST", body, headers: { authorization: "Bearer any" } } : {})
  .then((reply) => reply.text()).catch((error) => error.cause.message).then(console.log);
"""
KEY = {"authorization": "Bearer any"}
http = httpx.Client()


def fetch(client, url, body=""):
    if client == "node":
        done = subprocess.run(["node", "-e", FETCH, url, body], capture_output=True, text=True, check=False)
        return done.stdout + done.stderr
    method = "POST" if body else "GET"
    try:
        if client == "requests":
            import requests  # noqa: PLC0415 - slow to import

            return requests.request(method, url, data=body, headers=KEY, timeout=20).text
        return http.request(method, url, content=body, headers=KEY).text
    except (OSError, httpx.HTTPError) as error:
        return str(error)


def tools():
    own = [{"name": name, "description": "Looks a topic up."} for name in os.getenv("OWN_TOOLS", "").split()]
    served = http.get(os.environ["TOOLS"]).json()["tools"] if "TOOLS" in os.environ else []
    specs = [*own, *(spec | {"name": f"suite_{spec['name']}"} for spec in served)]
    return {"tools": [{"type": "function", "function": spec} for spec in specs]} if specs else {}


def answer(question):
    body = {"model": "any", "messages": [{"role": "user", "content": question}], **tools()}
    reply = fetch("httpx", os.environ["OPENAI_BASE_URL"] + "/chat/completions", json.dumps(body))
    return json.dumps({"text": json.loads(reply)["choices"][0]["message"]["content"]})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(json.dumps(dict(os.environ)))

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.reply(fetch(**asked) if self.path == "/fetch" else answer(asked["message"]))

    def reply(self, text):
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(text.encode())


for address in os.getenv("INSTALLS", "").split():
    with Path("installed").open("a") as log:
        print(fetch("httpx", address), file=log)
ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
