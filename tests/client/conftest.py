import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.requests.append(self)
        status, kind, *chunks = self.server.replies.pop(0)
        self.send_response(status)
        self.send_header("content-type", kind)
        self.end_headers()
        for chunk in chunks:
            chunk(self.wfile) if callable(chunk) else self.wfile.write(chunk)

    do_POST = do_GET  # noqa: N815

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    """Answers each request with the next of `replies`: a status, a content type, then bytes or writers."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.replies, server.requests = [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
