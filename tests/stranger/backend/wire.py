"""A stream's bytes on their way through a proxy: headers, keep-alives and compression."""

import asyncio
import zlib
from contextlib import suppress

from aiohttp import web

from .switches import choice, defect

BEAT_SECONDS = 0.1


class Wire:
    def __init__(self, request, headers, *, rejoining):
        self._request, self._rejoining = request, rejoining
        self.response = web.StreamResponse(headers=headers)
        if not (defect("leaves-buffering-on") or (rejoining and defect("resumes-with-buffering-on"))):
            self.response.headers["x-accel-buffering"] = "no"
        self._gzip = self._beating = None
        if request.path == "/" and "gzip" in request.headers.get("accept-encoding", ""):  # AG-UI's route
            self.response.headers["content-encoding"] = "gzip"
            self._gzip = zlib.compressobj(wbits=31)

    async def write(self, data):
        if self._gzip:
            flushed = not defect("never-flushes-the-compressor")
            data = self._gzip.compress(data) + (self._gzip.flush(zlib.Z_SYNC_FLUSH) if flushed else b"")
        await self.response.write(data)

    def keep_alive(self, turn):
        if not (
            defect("sends-no-keep-alives") or (self._rejoining and defect("resumes-with-no-keep-alives"))
        ):
            self._beating = asyncio.create_task(self._beat(turn))

    def stop_keeping_alive(self):
        if self._beating:
            self._beating.cancel()

    async def end(self):
        self.stop_keeping_alive()
        with suppress(ConnectionError):
            await self.response.write_eof(self._gzip.flush() if self._gzip else b"")

    async def _beat(self, turn):
        beat = b"\n" if choice("blank-keep-alives") else b": keep-alive\n\n"
        if choice("keep-alive-events"):
            beat = b'data: {"type": "data-ping", "data": {}, "transient": true}\n\n'
        with suppress(ConnectionError):
            while not await asyncio.sleep(BEAT_SECONDS, None) and not turn.ending:
                if not (
                    defect("keeps-alive-only-for-the-model")
                    and turn.events[-1:]
                    and turn.events[-1]["kind"] == "call"
                ):
                    await self.write(beat)
                if defect("sends-one-keep-alive"):
                    return
