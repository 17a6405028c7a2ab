"""A tool call is held to the limit on an item while it arrives, and not only once it is whole."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Event, Thread

import pytest

from tests.pipeline.deployed import PATIENCE

PIECE = "é" * 100
CALL = {"type": "function_call", "call_id": "c", "name": "look"}
STREAMS = {
    "anthropic": (
        {
            "type": "content_block_start",
            "index": 0,
            "content_block": {"type": "tool_use", "id": "c", "name": "look"},
        },
        {
            "type": "content_block_delta",
            "index": 0,
            "delta": {"type": "input_json_delta", "partial_json": PIECE},
        },
    ),
    "openai": (
        {"type": "response.output_item.added", "output_index": 0, "item": CALL},
        {"type": "response.function_call_arguments.delta", "output_index": 0, "delta": PIECE},
    ),
    "openai-chat": tuple(
        {"choices": [{"delta": {"tool_calls": [{"index": 0, "id": "c", "function": function}]}}]}
        for function in ({"name": "look"}, {"arguments": PIECE})
    ),
}


class Unending(BaseHTTPRequestHandler):
    """Sends 1,200 bytes of a call, and then keeps the stream open."""

    def do_POST(self):
        start, piece = STREAMS[json.loads(self.rfile.read(int(self.headers["content-length"])))["model"]]
        frames = "".join(f"data: {json.dumps(event)}\n\n" for event in [start, *[piece] * 6])
        self.wfile.write(f"HTTP/1.0 200 OK\r\ncontent-type: text/event-stream\r\n\r\n{frames}".encode())
        self.server.over.wait(PATIENCE)


@pytest.mark.parametrize("provider", STREAMS)
def test_a_call_that_passes_the_limit_ends_its_turn_at_once(deployed, provider):
    with HTTPServer(("127.0.0.1", 0), Unending) as server:
        server.over, url = Event(), f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.handle_request, daemon=True).start()
        deployed.start(openai_base_url=url, anthropic_base_url=url, max_item_bytes=1000, silence_seconds=5)

        run = deployed.follow(deployed.client.submit("Go.", provider_id=provider, model=provider))
        server.over.set()

    assert (run.error.code, "1,000 bytes (TURNSPEC_MAX_ITEM_BYTES)" in run.error.message) == (
        "item_too_large",
        True,
    )
