"""Everything that differs between the two providers, in one table."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from turnspec.providers._anthropic_decoder import AnthropicDecoder
from turnspec.providers._anthropic_request import anthropic_request
from turnspec.providers._decoder import Decoder
from turnspec.providers._openai_decoder import OpenAIDecoder
from turnspec.providers._openai_request import openai_request
from turnspec.providers._transcript import ModelRequest


@dataclass(frozen=True, slots=True)
class Dialect:
    key_variable: str
    base_url: str
    path: str
    headers: Callable[[str], dict[str, str]]
    request: Callable[[str, ModelRequest], dict[str, Any]]
    decoder: type[Decoder]


DIALECTS = {
    "openai": Dialect(
        key_variable="OPENAI_API_KEY",
        base_url="https://api.openai.com/v1",
        path="/responses",
        headers=lambda key: {"authorization": f"Bearer {key}"},
        request=openai_request,
        decoder=OpenAIDecoder,
    ),
    "anthropic": Dialect(
        key_variable="ANTHROPIC_API_KEY",
        base_url="https://api.anthropic.com",
        path="/v1/messages",
        headers=lambda key: {"x-api-key": key, "anthropic-version": "2023-06-01"},
        request=anthropic_request,
        decoder=AnthropicDecoder,
    ),
}
