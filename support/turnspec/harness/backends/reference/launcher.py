"""Starting the reference pipeline's processes quickly, through `turnspec.processes.forker`."""

import json
import os
import socket
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from turnspec.harness.backends.process import Process
from turnspec.harness.errors import CannotTell
from turnspec.processes.forker_start import Forker

START_SECONDS = 120


class _Fork:
    """Answers as a Popen does, for a process that is not our own child."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._returncode: int | None = None
        self.pid = self._number(START_SECONDS)

    def poll(self) -> int | None:
        with suppress(BlockingIOError):
            return self.wait(0)
        return None

    def wait(self, timeout: float | None = None) -> int:
        if self._returncode is None:
            self._returncode = self._number(timeout)
            self._connection.close()
        return self._returncode

    def send_signal(self, sig: int) -> None:
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, sig)

    def _number(self, seconds: float | None) -> int:
        self._connection.settimeout(seconds)
        return int(b"".join(iter(lambda: self._connection.recv(1).strip(), b"")))


class Serve(Process):
    """`turnspec serve` with these options, and on the listening socket that it inherits, if any."""

    def __init__(
        self, forker: Forker, name: str, options: Sequence[str], *inherit: int, **place: Any
    ) -> None:
        self._forker, self._inherit = forker, inherit
        super().__init__(name, ["serve", *options], **place)

    def _launch(self, command: Sequence[str], *inherit: int) -> _Fork:
        request = {"arguments": command, "folder": str(self._folder), "environment": dict(self._environment)}
        ours, theirs = socket.socketpair()
        try:
            with theirs:
                files = [theirs.fileno(), self._log.fileno(), *self._inherit, *inherit]
                socket.send_fds(self._forker.requests, [b"."], files)
            ours.sendall(json.dumps(request).encode() + b"\n")
            return _Fork(ours)
        except (OSError, ValueError) as error:
            raise CannotTell(f"{self.name} would not start. {self._forker.complaint()}") from error
