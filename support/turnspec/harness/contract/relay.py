"""A faulty network between a client and a backend: a loopback server that passes on what it is told to."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple


class Relayed(NamedTuple):
    status: int
    content_type: str
    body: Iterator[bytes]


@contextmanager
def relay(answer: Callable[[str, str], Relayed]) -> Iterator[str]:
    """Gives its URL. `answer` takes a request's path and Last-Event-ID; the connection ends with the body."""

    class Handler(BaseHTTPRequestHandler):
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            status, content_type, body = answer(self.path, self.headers.get("last-event-id", ""))
            with suppress(OSError):
                self.send_response(status)
                self.send_header("content-type", content_type)
                self.end_headers()
                for piece in body:
                    self.wfile.write(piece)

        def log_message(self, *_: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
