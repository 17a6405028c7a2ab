"""The one HTTP adapter. It names what went wrong, and the runner decides on retries."""

import asyncio
import json
import logging
import re
import time
from collections.abc import AsyncGenerator
from contextlib import closing, suppress
from functools import reduce
from typing import Any

import aiohttp
from yarl import URL

from turnspec.providers._optional import refused_part, without
from turnspec.providers._proxy import Proxy, proxy_for, without_passwords
from turnspec.providers.catalogue import Provider
from turnspec.providers.rejections import rejection
from turnspec.providers.stream import ModelEvent, ProviderError
from turnspec.providers.transcript import ModelRequest

logger = logging.getLogger("turnspec")

_CONNECT_SECONDS = 10
_REUSE_SECONDS = 0.25  # how long the end of a body may trail its last event
_ERROR_BODY_BYTES = 65536


class Endpoint:
    """One provider's address, key and open connections."""

    def __init__(
        self, provider: Provider, key: str, base_url: str, *, silence_seconds: float, max_frame_bytes: int
    ) -> None:
        self._provider = provider
        self._key = key
        self._url = base_url.rstrip("/") + provider.path
        self._silence_seconds = silence_seconds
        self._max_frame_bytes = max_frame_bytes
        self._session: aiohttp.ClientSession | None = None
        self._proxy: Proxy | None = None
        self._unwelcome: dict[tuple[str, str | None], set[str]] = {}  # by model and effort

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()

    async def stream(self, model: str, request: ModelRequest) -> AsyncGenerator[ModelEvent, None]:
        try:
            body, response = await self._accepted(model, request)
            decoder = self._provider.decoder(self._max_frame_bytes)
            decoder.answers(body)
            decoder.max_call_bytes = request.max_call_bytes
            async with response:
                with closing(_Body(response.content, self._silence_seconds)) as content:
                    while not decoder.ended and (chunk := await content.read()):
                        for event in decoder.feed(chunk):
                            yield event
                for event in decoder.close():
                    yield event
                await _await_end(response.content)
        except ProviderError as failure:
            failure.message = self._scrub(failure.message)
            failure.args = (failure.message,)
            failure.private = True
            raise

    async def _accepted(
        self, model: str, request: ModelRequest
    ) -> tuple[dict[str, Any], aiohttp.ClientResponse]:
        """The request as the provider took it, and its stream. An optional part, once refused, stays out."""
        manner = (model, request.reasoning_effort)
        body = reduce(without, self._unwelcome.get(manner, ()), self._provider.request(model, request))
        while True:
            response = await self._post(body)
            if response.status == 200 and response.content_type not in {"application/json", "text/html"}:
                return body, response
            async with response:
                if response.status == 407 and self._proxy:
                    raise _refusal_by(self._proxy, response.status)
                error = self._scrub(await _start_of(response.content, self._silence_seconds))
            if response.status not in {400, 422} or not (part := refused_part(body, error)):
                raise rejection(response.status, response.headers, error)
            logger.warning("The provider refuses %s for %r, so it is left out", part, model)
            self._unwelcome.setdefault(manner, set()).add(part)
            body = without(body, part)

    async def _post(self, request: dict[str, Any]) -> aiohttp.ClientResponse:
        body = json.dumps(request, ensure_ascii=False, separators=(",", ":"))
        headers = {"content-type": "application/json", **self._provider.headers(self._key)}
        try:
            if self._session is None:
                # Looked up once, where aiohttp's `trust_env` would visit a thread for every request.
                self._proxy = proxy_for(self._url)
                self._session = self._open_session()
            async with asyncio.timeout(self._silence_seconds):
                return await self._session.post(
                    self._url,
                    data=aiohttp.BytesPayload(body.encode(errors="replace")),
                    headers=headers,
                    allow_redirects=False,  # a redirect would carry the key elsewhere
                    proxy=self._proxy.url if self._proxy else None,
                )
        except (ValueError, aiohttp.NonHttpUrlClientError):
            variable = self._provider.key_variable
            message = (
                f"{variable} or {variable.replace('API_KEY', 'BASE_URL')} cannot be used as it is written"
            )
            raise ProviderError("provider_not_configured", message) from None
        except aiohttp.ClientError as error:
            raise self._unreachable(error) from None
        except TimeoutError:
            raise _silence(self._silence_seconds) from None

    def _open_session(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    def _unreachable(self, error: aiohttp.ClientError) -> ProviderError:
        message = f"The provider could not be reached: {error}"
        if self._proxy and isinstance(error, aiohttp.ClientHttpProxyError):
            return _refusal_by(self._proxy, error.status)
        if self._proxy and isinstance(error, aiohttp.ClientProxyConnectionError):
            message = f"The proxy in {self._proxy.variable} could not be reached"
        return ProviderError("provider_unavailable", message, retryable=True)

    def _scrub(self, text: str) -> str:
        """Providers quote a bad key, whole or in part. So do gateways, in their own error pages."""
        with suppress(ValueError):  # an address that cannot be parsed was never called, or quoted
            text = without_passwords(text, URL(self._url), self._proxy.url if self._proxy else URL())
        ours = f"{re.escape(self._key)}(?![A-Za-z])|" if self._key else ""
        return re.sub(rf"(?<![A-Za-z])(?:{ours}sk-[\w*.-]{{4,}})", "[key]", text)


class HTTPAdapter:
    def __init__(self, endpoint: Endpoint, model: str) -> None:
        self._endpoint = endpoint
        self._model = model

    def stream(self, request: ModelRequest) -> AsyncGenerator[ModelEvent, None]:
        return self._endpoint.stream(self._model, request)


class _Body:
    """A response's chunks, with a limit on silence. aiohttp's own would make a new timer for every chunk."""

    def __init__(self, content: aiohttp.StreamReader, silence_seconds: float) -> None:
        self._content, self._silence_seconds = content, silence_seconds
        self._waiting_since: float | None = None
        self._watch()

    def close(self) -> None:
        self._timer.cancel()

    async def read(self) -> bytes:
        content, self._waiting_since = self._content, time.monotonic()
        try:
            return await content.readany()
        except aiohttp.ClientError:
            # Once the connection is lost, aiohttp's public methods withhold what had already arrived.
            return b"".join(content._buffer.popleft() for _ in range(len(content._buffer)))  # noqa: SLF001
        finally:
            self._waiting_since = None

    def _watch(self) -> None:
        waited = 0 if self._waiting_since is None else time.monotonic() - self._waiting_since
        if waited >= self._silence_seconds:
            self._content.set_exception(_silence(self._silence_seconds))
        else:
            self._timer = asyncio.get_running_loop().call_later(self._silence_seconds - waited, self._watch)


def _silence(seconds: float) -> ProviderError:
    return ProviderError(
        "provider_silent", f"The provider was silent for longer than the limit of {seconds:g} s"
    )


def _refusal_by(proxy: Proxy, status: int) -> ProviderError:
    message = f"The proxy in {proxy.variable} answered {status}"
    return ProviderError("provider_unavailable", message, retryable=status == 429 or status >= 500)


async def _start_of(content: aiohttp.StreamReader, silence_seconds: float) -> str:
    body = b""
    with closing(_Body(content, silence_seconds)) as chunks, suppress(ProviderError):
        while len(body) < _ERROR_BODY_BYTES and (chunk := await chunks.read()):
            body += chunk
    return body.decode(errors="replace")


async def _await_end(content: aiohttp.StreamReader) -> None:
    """A connection goes back to the pool only once its body has ended."""
    if not content.is_eof():
        with suppress(TimeoutError, aiohttp.ClientError):
            await asyncio.wait_for(content.wait_eof(), _REUSE_SECONDS)
