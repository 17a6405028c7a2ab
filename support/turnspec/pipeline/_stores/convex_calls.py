"""Calls to a Convex deployment: off the event loop, within a deadline, and retried a few times.

The official HTTP client blocks and has no timeout. So each call gets a daemon thread, which is abandoned at
the deadline and cannot hold up the process's exit. An abandoned write may still land, and a retried one may
run twice, so every mutation is idempotent.
"""

import asyncio
import random
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Literal

import requests
from convex import ConvexError
from convex.http_client import ConvexExecutionError, ConvexHttpClient

from turnspec.pipeline._stores.base import StoreError

_KEY_VARIABLES = "CONVEX_DEPLOY_KEY (or CONVEX_SELF_HOSTED_ADMIN_KEY)"
_FIRST_PAUSE_SECONDS = 0.05
_MESSAGE_CHARACTERS = 300


@dataclass(frozen=True, slots=True)
class Budget:
    seconds: float  # for one call, with its retries and its wait for a turn
    attempts: int
    at_once: int
    unanswered: int = 64  # each holds a thread and a socket until the other end closes it


class Deployment:
    def __init__(self, url: str, key: str | None) -> None:
        self._url, self._key = url.strip().rstrip("/"), (key or "").strip()
        self._client = ConvexHttpClient(self._url)
        self._client.set_admin_auth(self._key)

    def function(
        self, kind: Literal["query", "mutation"], name: str, args: dict[str, Any]
    ) -> Callable[[], Any]:
        """The blocking call, once the settings are known to be usable."""
        if not re.match(r"https?://[^/]", self._url, re.IGNORECASE):
            raise StoreError("CONVEX_URL must start with http:// or https:// and name a host")
        if not self._key:
            raise StoreError(f"Convex needs a key: set {_KEY_VARIABLES}")
        if not (self._key.isascii() and self._key.isprintable()):
            raise StoreError(f"{_KEY_VARIABLES} holds characters that no Convex key has")
        send = self._client.query if kind == "query" else self._client.mutation
        return lambda: send(name, args)

    def failure(self, error: Exception) -> tuple[StoreError, bool]:
        """What to tell the operator, and whether another attempt may help."""
        detail = " ".join(str(error).replace(self._key, "[key]").split())[:_MESSAGE_CHARACTERS]
        status = _status(error)
        if isinstance(error, ConvexError):
            return StoreError(f"Convex {error.data}"), False
        if isinstance(error, ConvexExecutionError) and "Could not find" in detail:
            advice = "run `turnspec convex export DIR`, then `npx convex dev --once` in DIR"
            return StoreError(f"Convex does not have turnspec's functions: {advice}"), False
        if status in {401, 403}:
            return StoreError(f"Convex refused the key in {_KEY_VARIABLES}: {detail}"), False
        if status == 404:
            return StoreError("No Convex deployment answers at CONVEX_URL (HTTP 404)"), False
        if isinstance(error, requests.HTTPError):  # its text repeats the URL, which may hold a password
            detail = f"HTTP {status}"
        elif isinstance(error, requests.RequestException):
            return StoreError(f"Convex cannot be reached at CONVEX_URL ({type(error).__name__})"), True
        return StoreError(f"Convex failed: {detail}"), status == 429 or status >= 500


class Lane:
    """Calls that share a budget. Reads have a lane of their own, so slow writes delay none."""

    def __init__(self, deployment: Deployment, budget: Budget) -> None:
        self._deployment, self._budget = deployment, budget
        self._turns = asyncio.Semaphore(budget.at_once)
        self._abandoned: set[Future[Any]] = set()

    def require_room(self) -> None:
        self._abandoned = {call for call in self._abandoned if not call.done()}
        if len(self._abandoned) >= self._budget.unanswered:
            raise StoreError(
                f"Convex has left {len(self._abandoned)} calls unanswered: restart this process if that lasts"
            )

    async def call(self, kind: Literal["query", "mutation"], name: str, args: dict[str, Any]) -> Any:
        function = self._deployment.function(kind, name, args)
        try:
            async with asyncio.timeout(self._budget.seconds), self._turns:
                return await self._retried(function)
        except TimeoutError:
            raise StoreError(f"Convex did not answer within {self._budget.seconds:g} s") from None

    async def _retried(self, function: Callable[[], Any]) -> Any:
        pauses = [_FIRST_PAUSE_SECONDS * 2**retry for retry in range(self._budget.attempts - 1)]
        while True:
            self.require_room()
            try:
                return await self._on_a_thread(function)
            except Exception as error:  # noqa: BLE001 - the client raises a bare Exception for an HTTP status
                failure, passing = self._deployment.failure(error)
            if not (passing and pauses):
                raise failure
            await asyncio.sleep(pauses.pop(0) * random.uniform(1, 1.5))

    async def _on_a_thread(self, function: Callable[[], Any]) -> Any:
        call: Future[Any] = Future()
        call.set_running_or_notify_cancel()

        def work() -> None:
            try:
                call.set_result(function())
            except Exception as error:  # noqa: BLE001 - handed to the caller
                call.set_exception(error)

        threading.Thread(target=work, name="convex", daemon=True).start()
        try:
            return await asyncio.wrap_future(call)
        except asyncio.CancelledError:
            self._abandoned.add(call)
            raise


def _status(error: Exception) -> int:
    """The HTTP status behind an error of the client, or 0."""
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return error.response.status_code
    found = re.match(r"(\d{3}) ", str(error))
    return int(found[1]) if found else 0
