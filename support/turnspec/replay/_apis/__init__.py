"""The providers that the scripted model stands in for. Each is a folder here, and a row of PROVIDERS."""

import json
import re
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote

from turnspec.replay._apis import anthropic, bedrock, gateway, gemini, ollama, openai
from turnspec.replay._apis.content import keys_by
from turnspec.replay._apis.spec import Endpoint, Headers, ModelApi, Provider
from turnspec.replay._wire import Json
from turnspec.replay.server import Request

# Of two that have a route, the first gets it, unless the request has the other's own header.
PROVIDERS = (
    openai.PROVIDER,
    anthropic.PROVIDER,
    gemini.PROVIDER,
    bedrock.PROVIDER,
    ollama.PROVIDER,
    gateway.PROVIDER,
)
APIS = {api.name: api for one in PROVIDERS for api in one.routes.values() if isinstance(api, ModelApi)}
DIALECTS = openai.DIALECTS


class Route(NamedTuple):
    """Where a request is meant to go. One that no endpoint serves has the provider whose errors it reads."""

    provider: Provider
    endpoint: Endpoint | None
    path: str
    params: dict[str, str]

    def body_of(self, request: Request) -> Json:
        """With `model` and `stream` filled in where the path or a header names them."""
        body = {**json.loads(request.body or b"{}")}
        named = {key: self.params[key] for key in ("model", "stream") if key in self.params}
        implied = self.provider.implied(request.headers) | named
        implied |= {"stream": True} if "stream" in named else {}
        return body | {key: value for key, value in implied.items() if body.get(key) in (None, "")}


def route_of(request: Request) -> Route:
    path, _, query = request.target.partition("?")
    likeliest_first = sorted(PROVIDERS, key=lambda provider: provider.own_header not in request.headers)
    for provider in likeliest_first:
        for pattern, endpoint in provider.routes.items():
            if found := re.fullmatch(pattern, f"{request.method} {path}"):
                named = {name: unquote(value) for name, value in found.groupdict().items() if value}
                return Route(provider, endpoint, path, dict(parse_qsl(query)) | named)
    return Route(likeliest_first[0], None, path, {})


def keys_in(headers: Headers) -> list[str]:
    """The keys that a request carries, in any provider's header."""
    return [key for provider in PROVIDERS for key in keys_by(provider.key_headers, headers)]
