"""Bodies on their way out: JSON, errors and event streams, gzipped for a client that accepts it."""

import asyncio
import gzip
import re
import zlib
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from contextlib import aclosing
from functools import partial
from typing import Any

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.types import Receive, Scope, Send

from turnspec.common.validation import problem_of
from turnspec.protocol import ErrorDetail

_GZIP = re.compile(r"\bgzip\b(?!\s*;\s*q=0(?:\.0*)?\s*(?:,|$))", re.IGNORECASE)
# A conversation's summary is worth the best compression. A whole tool output would take too long over it.
_LARGE_BYTES, _SMALL_LEVEL, _LARGE_LEVEL = 256 * 1024, 9, 4
_INLINE_BYTES = 32 * 1024
# A 4 KiB window in a gzip wrapper: about 27 KB a reader, where zlib's defaults take 270 KB.
_STREAM_WINDOW, _STREAM_MEMORY = 16 + 12, 3


class ErrorBody(BaseModel):
    error: ErrorDetail


class ApiError(Exception):
    def __init__(
        self, status: int, code: str, message: str, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(message)
        self._status, self._headers = status, headers
        self._body = {"error": {"code": code, "message": message}}

    def reply(self) -> Response:
        return JSONResponse(self._body, self._status, self._headers)


def invalid(problems: Sequence[Mapping[str, Any]]) -> ApiError:
    def sentence(problem: Mapping[str, Any]) -> str:
        stray = {"msg": "not a field of this request"} if problem["type"] == "extra_forbidden" else {}
        return str(problem_of({**problem, **stray}))

    return ApiError(400, "invalid_request", "; ".join(map(sentence, problems[:5])))


async def json_reply(request: Request, body: BaseModel | bytes, status: int = 200) -> Response:
    content = body if isinstance(body, bytes) else body.model_dump_json().encode()
    headers = _headers(request)
    if "content-encoding" in headers:
        level = _LARGE_LEVEL if len(content) > _LARGE_BYTES else _SMALL_LEVEL
        content = await _squeezed(partial(gzip.compress, compresslevel=level), content)
    return Response(content, status, headers, "application/json")


class EventStream(Response):
    media_type = "text/event-stream"

    def __init__(self, chunks: AsyncGenerator[bytes, None], request: Request, status_code: int = 200) -> None:
        self._chunks = chunks
        self.status_code, self.background = status_code, None
        self.init_headers({**_headers(request), "cache-control": "no-cache", "x-accel-buffering": "no"})

    async def __call__(self, _scope: Scope, receive: Receive, send: Send) -> None:
        async with asyncio.TaskGroup() as group:
            sending = group.create_task(self._send(send))
            while (await receive())["type"] != "http.disconnect":  # also given once the reply is complete
                pass
            sending.cancel()

    async def _send(self, send: Send) -> None:
        zipped = "content-encoding" in self.headers
        squeeze = zlib.compressobj(6, wbits=_STREAM_WINDOW, memLevel=_STREAM_MEMORY) if zipped else None
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        async with aclosing(self._chunks):
            async for chunk in self._chunks:
                body = chunk
                if squeeze:
                    body = await _squeezed(squeeze.compress, chunk) + squeeze.flush(zlib.Z_SYNC_FLUSH)
                await send({"type": "http.response.body", "body": body, "more_body": True})
        await send({"type": "http.response.body", "body": squeeze.flush() if squeeze else b""})


async def _squeezed(compress: Callable[[bytes], bytes], data: bytes) -> bytes:
    """A megabyte takes tens of milliseconds, for which no other reader should wait."""
    return await asyncio.to_thread(compress, data) if len(data) > _INLINE_BYTES else compress(data)


def _headers(request: Request) -> dict[str, str]:
    accepted = _GZIP.search(request.headers.get("accept-encoding", ""))
    return {"vary": "accept-encoding", **({"content-encoding": "gzip"} if accepted else {})}
