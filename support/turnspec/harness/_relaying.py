"""Passing bytes on as they come, for a backend's proxy and balancer, and for a browser's proxy."""

import asyncio
import threading
from abc import ABC, abstractmethod
from asyncio import StreamReader, StreamWriter
from collections.abc import Coroutine
from contextlib import closing, suppress
from typing import NamedTuple

CLOSE = "Connection: close"
CHUNK_BYTES = 64 * 1024
_HOP_HEADERS = ("connection:", "keep-alive:", "proxy-connection:", "proxy-authorization:")


class Peer(NamedTuple):
    reader: StreamReader
    writer: StreamWriter

    async def read_head(self) -> tuple[str, list[str]]:
        first, *headers = (await self.reader.readuntil(b"\r\n\r\n"))[:-4].decode("latin-1").split("\r\n")
        return first, [line for line in headers if not line.lower().startswith(_HOP_HEADERS)]

    def write_head(self, *lines: str) -> None:
        self.writer.write("\r\n".join([*lines, "", ""]).encode("latin-1"))

    def close(self) -> None:
        self.writer.close()


class RelayServer(ABC):
    """Listens on loopback from the moment it is made, on a thread of its own."""

    def __init__(self, port: int = 0) -> None:
        self._loop = asyncio.new_event_loop()
        opening = asyncio.start_server(self._accept, "127.0.0.1", port, backlog=1024)
        self._server = self._loop.run_until_complete(opening)
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        self._thread = threading.Thread(target=self._loop.run_forever, name="relay", daemon=True)
        self._thread.start()

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._drop_all(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    @abstractmethod
    async def _serve(self, client: Peer) -> None: ...

    async def _accept(self, reader: StreamReader, writer: StreamWriter) -> None:
        gone = (OSError, EOFError, ValueError, asyncio.LimitOverrunError, asyncio.CancelledError)
        with closing(Peer(reader, writer)) as client, suppress(*gone):
            await self._serve(client)

    async def _drop_all(self) -> None:
        self._server.close()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)


async def until_one_ends(*ways: Coroutine[None, None, None]) -> None:
    tasks = [asyncio.create_task(way) for way in ways]
    try:
        ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        ended.pop().result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def relay(source: Peer, sink: Peer, *, once: bool = False) -> None:
    """With `once`, the reply is made to say that no request may follow."""
    while once:
        status, headers = await source.read_head()
        once = status.partition(" ")[2].startswith("1")  # the real reply follows a 100 Continue
        sink.write_head(status, *headers, *[CLOSE] * (not once))
    while data := await source.reader.read(CHUNK_BYTES):
        sink.writer.write(data)
        await sink.writer.drain()
