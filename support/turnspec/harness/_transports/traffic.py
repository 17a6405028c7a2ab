"""Every request to a backend passes `TRAFFIC`, which records it for its thread's latest scenario."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import httpx

from turnspec.harness.history.requests import KEPT_BYTES, Reply, Requested

_ID = re.compile(r"(?<=/)(?!v\d+(/|$))[^/]*\d[^/]*")
_Record = Callable[[Requested], None]
_purpose = ContextVar("purpose", default="")
_record: ContextVar[_Record | None] = ContextVar("record", default=None)


@contextmanager
def for_the_suite(purpose: str) -> Iterator[None]:
    """Around requests that are no part of a scenario. `purpose` completes "The suite sent this to ..."."""
    token = _purpose.set(purpose)
    try:
        yield
    finally:
        _purpose.reset(token)


def keep_purpose(request: httpx.Request) -> None:
    """For a request that another thread will send."""
    request.extensions |= {"purpose": _purpose.get(), "record": _record.get()}


class _Traffic:
    def __init__(self) -> None:
        self._record: _Record | None = None  # for a thread that has begun none
        self._routes: set[str] = set()

    def record_to(self, record: _Record | None, routes_used: set[str]) -> None:
        self._record, self._routes = record, routes_used
        _record.set(record)

    def sending(self, request: httpx.Request, method: str = "") -> Reply:
        body = request.read() if isinstance(request.stream, httpx.ByteStream) else b""
        route = f"{method or request.method} {_ID.sub('…', request.url.path)}"
        fact = Requested(
            method=method or request.method,
            url=str(request.url),
            route=route,
            headers=dict(request.headers),
            body=body[:KEPT_BYTES],
            size=len(body),
            purpose=request.extensions.get("purpose") or _purpose.get(),
            is_first_use=route not in self._routes,
        )
        self._routes.add(route)
        if record := request.extensions.get("record") or _record.get() or self._record:
            record(fact)
        return fact.reply


TRAFFIC = _Traffic()
