"""One deployment of the reference pipeline: its servers and workers, as real processes."""

import socket
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from turnspec.harness.backends.process import Process
from turnspec.harness.backends.reference.launcher import START_SECONDS, Serve
from turnspec.processes.forker_start import Forker
from turnspec.processes.interruptions import uninterrupted

if TYPE_CHECKING:
    from redis import Redis


@dataclass(slots=True)
class Server:
    """The harness keeps the socket, so the address is ours from the start and survives a restart."""

    listener: socket.socket
    process: Process

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.listener.getsockname()[1]}"


class Cluster:
    """Readers talk to the first server. Processes start side by side, and `await_ready` waits for them."""

    def __init__(self, forker: Forker, folder: Path, environment: Mapping[str, str]) -> None:
        folder.mkdir()
        self._forker = forker
        self.folder = folder
        self.environment = {**environment, "TURNSPEC_DATA_DIR": str(folder)}
        self.prefix = environment["TURNSPEC_KEY_PREFIX"]
        self.servers: list[Server] = []
        self.workers: list[Process] = []
        self._starting: list[tuple[Process, str]] = []

    @cached_property
    def redis(self) -> "Redis":
        from redis import Redis  # noqa: PLC0415 - imported while the processes start, if at all

        return Redis.from_url(
            self.environment["REDIS_URL"], socket_timeout=START_SECONDS, socket_connect_timeout=5
        )

    @property
    def processes(self) -> list[Process]:
        return [*(server.process for server in self.servers), *self.workers]

    def log_key(self, run_id: str) -> str:
        return f"{self.prefix}:run:{run_id}:events"

    @uninterrupted()
    def add_server(self) -> None:
        listener = socket.create_server(("127.0.0.1", 0), backlog=2048)
        self.servers.append(Server(listener, self._serve_on(listener)))

    @uninterrupted()
    def add_worker(self) -> None:
        self.workers.append(self.serve("The worker", "--role=worker"))
        self._starting.append((self.workers[-1], "The worker is ready"))

    def await_ready(self) -> None:
        while self._starting:
            process, words = self._starting.pop()
            process.await_start(lambda: words in process.log(), START_SECONDS)  # noqa: B023 - called at once

    def remove_server(self, server: Server) -> None:
        server.process.kill()
        server.listener.close()
        self.servers.remove(server)

    @uninterrupted()
    def restore(self) -> None:
        """Leaves one server and one worker that work, starting them if there are none."""
        for server in self.servers[1:]:
            self.remove_server(server)
        keep = next((worker for worker in reversed(self.workers) if worker.working), None)
        for worker in self.workers:
            if worker is not keep:
                worker.kill(descendants=True)
        self.workers = [keep] if keep else []
        if not self.servers:
            self.add_server()
        elif not (server := self.servers[0]).process.working:
            server.process = self._serve_on(server.listener)
        if not self.workers:
            self.add_worker()

    def close(self) -> None:
        for process in self.processes:
            process.kill(descendants=True)
        for server in self.servers:
            server.listener.close()

    def remove_keys(self) -> None:
        from redis import RedisError  # noqa: PLC0415 - as above

        # A Redis that cannot be used has been reported already, by the process that would not start.
        with suppress(RedisError, ValueError), self.redis:
            for key in self.redis.scan_iter(f"{self.prefix}:*", count=1000):
                self.redis.unlink(key)

    def serve(self, name: str, *options: str, inherit: Sequence[int] = ()) -> Process:
        return Serve(self._forker, name, options, *inherit, folder=self.folder, environment=self.environment)

    def _serve_on(self, listener: socket.socket) -> Process:
        server = self.serve("The server", "--role=api", inherit=[listener.fileno()])
        self._starting.append((server, "Serving on"))
        return server
