"""The servers that are compared: how each is started, asked and understood."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import tempfile
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import ClassVar

import aiohttp
import psutil
from redis import Redis

from benchmarks._turns import Invalid, Turn
from turnspec.common.errors import UsageError
from turnspec.harness.backends.backend import provider_variables
from turnspec.harness.backends.ports import free_port
from turnspec.harness.backends.process import Process
from turnspec.processes.redis_server import redis_program
from turnspec.protocol import Response

_HERE = Path(__file__).parent
_EXAMPLE = _HERE.parent / "examples" / "ai-sdk"
_MODEL = "gpt-5-mini"
_PATIENCE_SECONDS = 120


class Server(ABC):
    """Each has a Redis to itself, on loopback TCP, so that Redis's work counts as its own."""

    name: ClassVar[str]
    redis_options: ClassVar[Sequence[str] | None] = ()

    def __init__(self, http: aiohttp.ClientSession, processes: list[Process], redis_url: str) -> None:
        self.http, self._redis_url = http, redis_url
        self._processes = [psutil.Process(process.pid) for process in processes]

    @staticmethod
    @abstractmethod
    def command(port: int) -> list[str]: ...

    @abstractmethod
    async def play(self, turn: Turn) -> None:
        """From asking until the reader has the ending, and the turn is stored if this server stores it."""

    @staticmethod
    @abstractmethod
    def text_in(data: str) -> str: ...

    def verify(self, turn: Turn) -> list[float]:
        return turn.arrivals(self.text_in)

    def cpu_seconds(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in self._processes)

    def memory_bytes(self) -> int:
        return sum(process.memory_info().rss for process in self._processes)

    def redis_connections_ever(self) -> int:
        with Redis.from_url(self._redis_url) as redis:
            return int(redis.info("stats")["total_connections_received"])


class Pipeline(Server):
    name = "turnspec"

    @staticmethod
    def command(port: int) -> list[str]:
        return [sys.executable, "-m", "turnspec", "serve", "--port", str(port)]

    async def play(self, turn: Turn) -> None:
        await self.submit(turn)
        await self.watch(turn)
        pause = 0.002
        async with asyncio.timeout(_PATIENCE_SECONDS):
            while turn.stored is None:
                if Response.model_validate_json(run := await self.get(f"runs/{turn.run_id}")).ended:
                    turn.stored = run
                else:
                    await asyncio.sleep(pause := min(2 * pause, 0.05))

    async def submit(self, turn: Turn) -> None:
        body = {"prompt": turn.prompt, "model": _MODEL, "threadId": turn.thread_id}
        async with self.http.post("/api/v2/submit", json=body, raise_for_status=True) as reply:
            turn.run_id = (await reply.json())["runId"]

    async def watch(self, turn: Turn) -> None:
        await turn.listen(await self.http.get(f"/api/v2/stream/{turn.run_id}"))

    async def get(self, path: str) -> bytes:
        async with self.http.get(f"/api/v2/{path}", raise_for_status=True) as reply:
            return await reply.read()

    @staticmethod
    def text_in(data: str) -> str:
        return str(json.loads(data)["payload"].get("delta_content", ""))

    def verify(self, turn: Turn) -> list[float]:
        if '"type":"response_done"' not in (last := [*turn.frames()][-1][1]):
            raise Invalid(f"The stream's last event is {last[:400]}")
        if turn.stored is not None:
            turn.require("The store holds", Response.model_validate_json(turn.stored).text)
        return super().verify(turn)


class DurablePipeline(Pipeline):
    """With Redis set as `turnspec serve` sets its own: no event is shown before it is on the disk."""

    name = "turnspec, fsync"
    redis_options = ("--appendonly", "yes", "--appendfsync", "always")


class AiSdk(Server):
    name = "AI SDK"

    @staticmethod
    def command(port: int) -> list[str]:  # noqa: ARG004 - it reads PORT
        if not ((node := shutil.which("node")) and (npm := shutil.which("npm"))):
            raise UsageError("The AI SDK's server needs node and npm on PATH. `--server` picks others.")
        if not (_EXAMPLE / "node_modules").exists():
            subprocess.run(
                [npm, "install", "--no-package-lock", "--loglevel=error"], cwd=_EXAMPLE, check=True
            )
        return [node, str(_EXAMPLE / "server.js")]

    async def play(self, turn: Turn) -> None:
        message = {"id": turn.prompt, "role": "user", "parts": [{"type": "text", "text": turn.prompt}]}
        body = {"id": turn.thread_id, "message": message}
        await turn.listen(await self.http.post("/api/chat", json=body, headers={"x-user": "reader"}))

    @staticmethod
    def text_in(data: str) -> str:
        return str(json.loads(data)["delta"]) if '"text-delta"' in data else ""


class Relay(Server):
    name = "bare relay"
    redis_options = None

    @staticmethod
    def command(port: int) -> list[str]:  # noqa: ARG004 - it reads PORT
        return [sys.executable, str(_HERE / "relay.py")]

    async def play(self, turn: Turn) -> None:
        await turn.listen(await self.http.post("/", data=turn.prompt))

    @staticmethod
    def text_in(data: str) -> str:
        return str(json.loads(data))


@asynccontextmanager
async def running(kind: type[Server], model_url: str) -> AsyncIterator[Server]:
    """A fresh server in a folder of its own, with none of the caller's settings."""
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="turnspec-bench-")))
        environment = {"PATH": os.environ["PATH"], "NODE_ENV": "production", **provider_variables(model_url)}
        processes: list[Process] = []

        def start(name: str, command: Sequence[str], port: int, **more: str) -> None:
            process = Process(name, command, folder=folder, environment=environment | more)
            stack.callback(process.kill)
            process.await_start(lambda: _listens(process, port), _PATIENCE_SECONDS)
            processes.append(process)

        port = free_port()
        redis_url = f"redis://127.0.0.1:{port}"
        if kind.redis_options is not None:
            options = ["--bind", "127.0.0.1", "--port", str(port), "--save", "", *kind.redis_options]
            start("Redis", [redis_program(), *options], port)
        port = free_port()
        settings = {"PORT": str(port), "REDIS_URL": redis_url, "TURNSPEC_DATA_DIR": str(folder)}
        start(kind.name, kind.command(port), port, **settings)
        http = aiohttp.ClientSession(
            f"http://127.0.0.1:{port}",
            headers={"accept-encoding": "gzip"},  # as every browser asks
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4),  # Node closes idle ones after 5 s
            timeout=aiohttp.ClientTimeout(total=_PATIENCE_SECONDS),
        )
        yield kind(await stack.enter_async_context(http), processes, redis_url)


def _listens(process: Process, port: int) -> bool:
    try:
        sockets = psutil.Process(process.pid).net_connections("tcp")
    except psutil.Error:  # it has exited, which the caller reports
        return False
    return any(it.status == psutil.CONN_LISTEN and it.laddr[1:] == (port,) for it in sockets)
