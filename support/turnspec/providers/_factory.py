"""The factory of adapters that call real providers."""

from collections.abc import AsyncGenerator
from importlib import import_module
from typing import TYPE_CHECKING

from turnspec.providers._decoder import MAX_FRAME_BYTES
from turnspec.providers._dialects import DIALECTS
from turnspec.providers._stream import ModelEvent, ProviderError, StreamAdapter
from turnspec.providers._transcript import ModelRequest

if TYPE_CHECKING:
    from turnspec.providers._http import Endpoint


class DefaultModelFactory:
    """Adapters for OpenAI and Anthropic. It can be made anywhere, and is then used on one event loop."""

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
        self._keys = {"openai": openai_api_key, "anthropic": anthropic_api_key}
        self._base_urls = {"openai": openai_base_url, "anthropic": anthropic_base_url}
        self._silence_seconds = silence_seconds
        self._max_frame_bytes = max_frame_bytes
        self._endpoints: dict[str, Endpoint] = {}

    def prepare(self) -> None:
        """Import the HTTP client now, so that the first turn does not wait for it."""
        import_module("turnspec.providers._http")

    def create_adapter(self, provider_id: str, model: str) -> StreamAdapter:
        from turnspec.providers._http import Endpoint, HTTPAdapter  # noqa: PLC0415 - aiohttp is slow to import

        if provider_id not in self._endpoints:
            if (dialect := DIALECTS.get(provider_id)) is None:
                return _Unconfigured(f"There is no provider named {provider_id!r}")
            if not (key := (self._keys[provider_id] or "").strip()):
                return _Unconfigured(f"Set {dialect.key_variable} to use {model}")
            self._endpoints[provider_id] = Endpoint(
                dialect,
                key,
                (self._base_urls[provider_id] or "").strip() or dialect.base_url,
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
