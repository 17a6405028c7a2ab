"""Everything that differs between the providers, in one table."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from turnspec.providers._anthropic_decoder import AnthropicDecoder
from turnspec.providers._chat_request import chat_request
from turnspec.providers._openai_decoder import OpenAIDecoder
from turnspec.providers._openai_request import openai_request
from turnspec.providers.anthropic_request import anthropic_request
from turnspec.providers.chat_decoder import ChatDecoder
from turnspec.providers.decoder import Decoder
from turnspec.providers.transcript import ModelRequest


@dataclass(frozen=True, slots=True)
class Provider:
    key_variable: str
    base_url: str
    path: str
    usual_model: str
    headers: Callable[[str], dict[str, str]]  # given the key, which a local server may not need
    request: Callable[[str, ModelRequest], dict[str, Any]]
    decoder: type[Decoder]


_OPENAI = Provider(
    key_variable="OPENAI_API_KEY",
    base_url="https://api.openai.com/v1",
    path="/responses",
    usual_model="gpt-6-luna",
    headers=lambda key: {"authorization": f"Bearer {key}"} if key else {},
    request=openai_request,
    decoder=OpenAIDecoder,
)
PROVIDERS = {
    "openai": _OPENAI,
    "anthropic": Provider(
        key_variable="ANTHROPIC_API_KEY",
        base_url="https://api.anthropic.com",
        path="/v1/messages",
        usual_model="claude-haiku-4.5",
        headers=lambda key: {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {}),
        request=anthropic_request,
        decoder=AnthropicDecoder,
    ),
    "openai-chat": replace(_OPENAI, path="/chat/completions", request=chat_request, decoder=ChatDecoder),
}
