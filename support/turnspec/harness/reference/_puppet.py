"""One run of `fixtures/scenario_agent.py`, with the harness speaking the bridge's protocol through it."""

import json
import socket
import threading
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psutil

from turnspec.harness.outcome import MomentKind

Message = dict[str, Any]
_VERB, _SIZE = 8, 12  # the widths of an order's two fields


class Over(Exception):
    """The agent has been cancelled, or is gone."""


def quoted(text: str) -> str:
    return f"“{text}”" if len(text) <= 80 else f"{len(text):,} characters"


class Puppet:
    def __init__(self, connection: socket.socket, note: Callable[[MomentKind, str], None]) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._connection, self.note = connection, note
        self._sent = self._open_requests = 0
        self.heard: list[Message] = []
        self.family: list[psutil.Process] = []
        self.command: list[str] = []
        self.environment: dict[str, str] = {}
        self.said = ""
        self.conclusion: dict[str, Any] = {}
        self.files: list[tuple[str, str]] = []
        self.miscount = 0
        self.waiting = threading.Event()

    def play(self, moves: "list[Callable[[Puppet], object]]") -> None:
        """After its moves, the agent ends the turn as the protocol asks."""
        with self._connection, suppress(Over, OSError, psutil.Error):
            self.family.append(process := psutil.Process(int(self._reply())))
            self.command, self.environment = process.cmdline(), process.environ()
            self.hear()
            for move in moves:
                move(self)
            self._conclude()

    def order(self, verb: str, data: bytes = b"") -> None:
        self._connection.sendall(f"{verb:<{_VERB}}{len(data):>{_SIZE}}".encode() + data)

    def send(self, kind: str, payload: dict[str, Any], about: str = "", **envelope: Any) -> None:
        self._sent += 1
        message = {"v": 1, "type": kind, "id": str(self._sent), "payload": payload} | envelope
        moment: MomentKind = "ending" if kind in {"complete", "error"} else "note"
        self.note("fault" if envelope else moment, f"sends {kind}{about and ': '}{about}")
        self.order("write", json.dumps(message).encode() + b"\n")

    def hear(self) -> Message:
        self.order("read")
        return self._take(self._reply())

    def say(self, text: str) -> None:
        self.said += text
        self.send("delta", {"text": text}, quoted(text))

    def transfer(self, name: str, text: str) -> None:
        data = b64encode(text.encode()).decode()
        self.send("transfer", {"name": name, "media_type": "text/plain", "data": data}, name)

    def request(self, tool: str, parameters: dict[str, Any], times: int = 1) -> None:
        self._open_requests += times
        for _ in range(times):
            self.send("tool_request", {"tool": tool, "parameters": parameters}, tool)

    def hear_results(self) -> None:
        while self._open_requests:
            self.hear()
            self._open_requests -= 1

    def wait(self) -> None:
        self.note("hold", "waits")
        self.order("wait")
        self.waiting.set()
        if (line := self._reply()) != b"\n":
            self._take(line)

    def carry_on(self) -> None:
        self.waiting.clear()
        self.note("release", "carries on")
        self.order("")

    def hang(self) -> None:
        self.note("hold", "hangs, and ignores SIGTERM")
        self._reply()

    def start_daemon(self) -> None:
        self.order("fork")
        self.family.append(psutil.Process(int(self._reply())))
        self.note("note", "starts a process of its own")

    def write_line(self, verb: str, text: str, label: str) -> None:
        self.note("note", label)
        self.order(verb, f"{text}\n".encode())

    def give_up(self, reason: str) -> None:
        self.send("error", {"code": "gave_up", "message": reason}, reason)
        raise Over

    def exit(self, status: int) -> None:
        self.note("fault", f"exits with status {status}")
        self.order("exit", b"%d" % status)
        raise Over

    def _conclude(self) -> None:
        self.send("collection_start", {"markdown": self.said, "warnings": []} | self.conclusion)
        self.hear()
        accepted = 0
        for name, text in self.files:
            self.transfer(name, text)
            accepted += self.hear()["payload"].get("accepted") is True
        self.send("complete", {"accepted_transfer_count": accepted + self.miscount})

    def _take(self, line: bytes) -> Message:
        if not line.endswith(b"\n"):
            raise Over
        message: Message = json.loads(line)
        refusal = message["payload"].get("reason") or message["payload"].get("error")
        self.note("note", f"is sent {message['type']}{f': {refusal}' if refusal else ''}")
        self.heard.append(message)
        if message["type"] == "cancel":
            raise Over
        return message

    def _reply(self) -> bytes:
        return self._receive(int(self._receive(_SIZE)))

    def _receive(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            if not (more := self._connection.recv(size - len(data), socket.MSG_WAITALL)):
                raise Over
            data += more
        return data
