"""Real pipes on any event loop.

uvloop gives a subprocess sockets, on which `/dev/stderr` cannot be opened, and it closes a pipe that it is
lent twice, which can take another thread's file with it. So the descriptors are watched directly.
"""

import asyncio
import os
from collections.abc import Callable

_CHUNK_BYTES, _SMALL_CHUNK_BYTES = 64 * 1024, 1024


class Inflow:
    """Hands over whatever arrives, a chunk for each turn of the loop, and at last an empty one.

    Where each line is work, `paced` takes short lines a few at a time, so that a flood of them holds up its
    writer and not the loop.
    """

    def __init__(self, descriptor: int, on_chunk: Callable[[bytes], None], *, paced: bool = False) -> None:
        self._descriptor, self.on_chunk = descriptor, on_chunk
        self._size = self._least = _SMALL_CHUNK_BYTES if paced else _CHUNK_BYTES
        self._loop = asyncio.get_running_loop()
        self.ended = asyncio.Event()
        os.set_blocking(descriptor, False)
        self._loop.add_reader(descriptor, self._read)

    def close(self) -> None:
        if not self.ended.is_set():
            self.ended.set()
            self._loop.remove_reader(self._descriptor)
            os.close(self._descriptor)

    def _read(self) -> None:
        try:
            chunk = os.read(self._descriptor, self._size)
        except BlockingIOError:
            return
        self._size = self._least if b"\n" in chunk else min(2 * self._size, _CHUNK_BYTES)
        if not chunk:
            self.close()
        self.on_chunk(chunk)


class BacklogFull(Exception):
    """The other end has left too much unread."""


class Outflow:
    """Never makes its caller wait, so the caller goes on reading, and the two ends cannot deadlock."""

    def __init__(self, descriptor: int, max_backlog_bytes: int) -> None:
        self._descriptor, self._limit = descriptor, max_backlog_bytes
        self._loop = asyncio.get_running_loop()
        self._backlog = bytearray()
        self._ending = self._closed = False
        os.set_blocking(descriptor, False)

    def write(self, data: bytes) -> None:
        if len(self._backlog) > self._limit:
            raise BacklogFull(f"more than {self._limit:,} bytes")
        if not self._closed:
            self._backlog += data
            self._flush()

    async def drain(self) -> None:
        """The limit on the backlog stands in for waiting."""

    def end(self) -> None:
        """Closes the pipe once the backlog is through."""
        self._ending = True
        if not self._backlog:
            self.close()

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._backlog.clear()
            self._loop.remove_writer(self._descriptor)
            os.close(self._descriptor)

    def _flush(self) -> None:
        try:
            del self._backlog[: os.write(self._descriptor, self._backlog)]
        except BlockingIOError:
            pass
        except BrokenPipeError:  # what became of the reader shows on its output
            self.close()
            return
        if self._backlog:
            self._loop.add_writer(self._descriptor, self._flush)
        elif self._ending:
            self.close()
        else:
            self._loop.remove_writer(self._descriptor)
