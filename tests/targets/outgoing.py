"""The backend in servers/outgoing.py, and a user's own proxy that stands for every host beyond it."""

import json
import sys
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx

from turnspec.harness import load_target
from turnspec.harness.backends.external import External
from turnspec.replay import ScriptedProvider

COMMAND = [sys.executable, str(Path(__file__).parent / "servers" / "outgoing.py")]


def write_target(folder, keys="", command=COMMAND, **environment):
    lines = [
        *('url = "http://127.0.0.1:{port}"', 'protocol = "custom"', 'transport = "json"'),
        *(f"command = {json.dumps(command)}", keys, 'routes.ask = "/chat"', 'body.message = "{prompt}"'),
        'frames = { text = "data.text", tool_call = "data.call", tool_result = "data.result" }',
        *("[environment]", *(f"{name} = {json.dumps(text)}" for name, text in environment.items())),
    ]
    (folder / "turnspec.toml").write_text("\n".join(lines))
    return folder / "turnspec.toml"


@contextmanager
def started(file):
    with ScriptedProvider() as provider, closing(External(load_target(file), provider)) as backend:
        backend.start()
        yield backend, provider


def variables_of(backend):
    return httpx.get(f"{backend.url}/environment", trust_env=False).json()


def fetch(backend, client, url, body=""):
    asked = {"client": client, "url": url, "body": body}
    return httpx.post(f"{backend.url}/fetch", json=asked, trust_env=False, timeout=60).text.strip()


@contextmanager
def users_proxy(tls=None):
    """It answers for any host itself, and passes nothing on. `tls(host)` gives a context for port 443."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_CONNECT(self):
            server.heard.append((self.path, self.headers["proxy-authorization"]))
            self.send_response(200)
            self.end_headers()
            host, port = self.path.split(":")
            with (
                tls(host).wrap_socket(self.request, server_side=True)
                if port == "443"
                else self.request as inner
            ):
                Handler(inner, self.client_address, server)
            self.close_connection = True

        def do_GET(self):
            server.heard.append((self.path, self.headers["proxy-authorization"]))
            words = f"This is {self.headers['host']}".encode()
            self.send_response(200)
            self.send_header("content-length", len(words))
            self.end_headers()
            self.wfile.write(words)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.heard, server.address = [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
