"""Counting bytes as they come off a socket: status line, headers, chunk sizes and all."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import httpx

from turnspec.harness._transports.client import NEW_CONNECTION, allowance_of
from turnspec.harness.backends.backend import connect


@dataclass(slots=True)
class Meter:
    """Under TLS it counts what is inside the encryption."""

    received: int = 0

    @contextmanager
    def get(self, like: httpx.Client, path: str, **params: str) -> Iterator[httpx.Response]:
        """A streamed GET that accepts gzip, on a connection of its own, to the backend that `like` calls."""
        http = connect(str(like.base_url), like.headers, like.timeout.read or 0)
        allowance_of(http).scripted = allowance_of(like).scripted
        with (
            http,
            http.stream(
                "GET",
                httpx.URL(path).copy_merge_params(params),
                headers={"accept-encoding": "gzip"},
                extensions={"trace": self._attach},
            ) as reply,
        ):
            yield reply

    def _attach(self, event: str, details: dict[str, Any]) -> None:
        if event in NEW_CONNECTION:
            stream = details["return_value"]
            read = stream.read

            def counted(max_bytes: int, timeout: float | None = None) -> bytes:
                data: bytes = read(max_bytes, timeout)
                self.received += len(data)
                return data

            stream.read = counted
