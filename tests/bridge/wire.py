"""An agent's messages, and a transport whose agent is the test."""

import asyncio
import json

from turnspec.bridge import BridgeTransport

PAYLOADS = {
    "delta": {"text": "Hello"},
    "tool_request": {"tool": "look", "parameters": {}},
    "collection_start": {"markdown": "Hello", "warnings": []},
    "transfer": {"name": "a.txt", "media_type": "text/plain", "data": "aGk="},
    "complete": {"accepted_transfer_count": 0},
    "error": {"code": "tired", "message": "I give up"},
}
DESCRIPTOR = {"id": "scribe", "context_window_tokens": 1000, "max_output_tokens": 100}


def message(kind, message_id, **payload):
    return {"v": 1, "type": kind, "id": message_id, "payload": PAYLOADS.get(kind, {}) | payload}


def line(kind, message_id, **payload):
    return json.dumps(message(kind, message_id, **payload), ensure_ascii=False).encode() + b"\n"


class Wire:
    """Offers the transport only the three methods that it may use."""

    def __init__(self, *lines, **options):
        self.lines, self.sent, self.stray = list(lines), [], []
        self.bridge = BridgeTransport(reader=self, writer=self, on_stray=self.stray.append, **options)

    async def readline(self):
        return self.lines.pop(0) if self.lines else b""

    def write(self, data):
        assert data.index(b"\n") == len(data) - 1
        self.sent.append(json.loads(data))

    async def drain(self):
        pass

    def start(self):
        asyncio.run(self.bridge.send_start("Hi", "Be brief", 5000, DESCRIPTOR))
        return self

    def read(self, *lines):
        self.lines += lines
        return asyncio.run(self.bridge.read_message_bounded())

    def send(self, kind, *arguments, **options):
        return asyncio.run(getattr(self.bridge, f"send_{kind}")(*arguments, **options))

    def collect(self):
        self.read(line("collection_start", "c"))
        self.send("collection_ready", "c")
        return self
