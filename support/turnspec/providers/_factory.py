"""The factory of adapters that call real providers."""

from collections.abc import AsyncGenerator
from importlib import import_module
from typing import TYPE_CHECKING

from turnspec.providers.catalogue import PROVIDERS
from turnspec.providers.decoder import MAX_FRAME_BYTES
from turnspec.providers.stream import ModelEvent, ProviderError, StreamAdapter
from turnspec.providers.transcript import ModelRequest

if TYPE_CHECKING:
    from turnspec.providers._http import Endpoint


class DefaultModelFactory:
    """Adapters for `openai`, `openai-chat` and `anthropic`. A server at another address may have no key.

    It can be made anywhere, and is then used on one event loop.
    """

    def __init__(
        self,
        *,
        openai_api_key: str | None = None,
        openai_base_url: str | None = None,
        anthropic_api_key: str | None = None,
        anthropic_base_url: str | None = None,
        silence_seconds: float = 120,
        max_frame_bytes: int = MAX_FRAME_BYTES,
    ) -> None:
        openai = ((openai_api_key or "").strip(), (openai_base_url or "").strip())
        anthropic = ((anthropic_api_key or "").strip(), (anthropic_base_url or "").strip())
        self._access = {"openai": openai, "openai-chat": openai, "anthropic": anthropic}
        self._silence_seconds = silence_seconds
        self._max_frame_bytes = max_frame_bytes
        self._endpoints: dict[str, Endpoint] = {}

    def prepare(self) -> None:
        """Import the HTTP client now, so that the first turn does not wait for it."""
        import_module("turnspec.providers._http")

    def create_adapter(self, provider_id: str, model: str) -> StreamAdapter:
        from turnspec.providers._http import Endpoint, HTTPAdapter  # noqa: PLC0415 - aiohttp is slow to import

        if provider_id not in self._endpoints:
            if (provider := PROVIDERS.get(provider_id)) is None:
                return _Unconfigured(f"There is no provider named {provider_id!r}")
            key, base_url = self._access[provider_id]
            if not key and base_url.rstrip("/") in {"", provider.base_url}:
                return _Unconfigured(f"Set {provider.key_variable} to use {model}")
            self._endpoints[provider_id] = Endpoint(
                provider,
                key,
                base_url or provider.base_url,
                silence_seconds=self._silence_seconds,
                max_frame_bytes=self._max_frame_bytes,
            )
        return HTTPAdapter(self._endpoints[provider_id], model)

    async def aclose(self) -> None:
        while self._endpoints:
            await self._endpoints.popitem()[1].aclose()


class _Unconfigured:
    """Fails where every other failure does: in the stream."""

    def __init__(self, message: str) -> None:
        self._message = message

    async def stream(self, request: ModelRequest) -> AsyncGenerator[ModelEvent, None]:  # noqa: ARG002
        raise ProviderError("provider_not_configured", self._message)
        yield  # makes this a generator
