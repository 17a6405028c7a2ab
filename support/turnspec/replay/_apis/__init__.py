"""The three APIs that the scripted provider speaks, in one table."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from turnspec.providers import Part
from turnspec.replay._apis import (
    anthropic_reply,
    anthropic_rules,
    chat_reply,
    chat_rules,
    openai_reply,
    openai_rules,
)
from turnspec.replay._fixture_call import ProviderId
from turnspec.replay._ledger import Ledger
from turnspec.replay._reply import Api, Reply
from turnspec.replay._routes import route_of
from turnspec.replay._wire import Json, Wire


@dataclass(frozen=True, slots=True)
class ApiSpec:
    provider_id: ProviderId
    path: str
    delta_opening: bytes  # SDKs skip a frame whose name they do not know, however malformed it is
    read: Callable[[Json, Ledger], tuple[list[Part], str | None]]  # the conversation and the instructions
    check: Callable[[Json, Mapping[str, str], Ledger], None]
    render: Callable[[Reply, Json], tuple[Wire, Json]]  # as a stream, and as one body
    error_body: Callable[..., Json]


APIS: dict[Api, ApiSpec] = {
    "openai": ApiSpec(
        "openai",
        "/v1/responses",
        b"event: response.output_text.delta\ndata: ",
        openai_rules.read,
        openai_rules.check,
        openai_reply.render,
        openai_reply.error_body,
    ),
    "anthropic": ApiSpec(
        "anthropic",
        "/v1/messages",
        b"event: content_block_delta\ndata: ",
        anthropic_rules.read,
        anthropic_rules.check,
        anthropic_reply.render,
        anthropic_reply.error_body,
    ),
    "chat": ApiSpec(
        "openai-chat",
        "/v1/chat/completions",
        b"data: ",
        chat_rules.read,
        chat_rules.check,
        chat_reply.render,
        openai_reply.error_body,
    ),
}


def api_at(target: str) -> Api | None:
    path = route_of(target).path
    return next((api for api, spec in APIS.items() if spec.path == path), None)
