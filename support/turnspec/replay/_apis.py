"""The three APIs that the scripted provider speaks, in one table."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from turnspec.providers import Part
from turnspec.replay import (
    _anthropic_reply,
    _anthropic_rules,
    _chat_reply,
    _chat_rules,
    _openai_reply,
    _openai_rules,
)
from turnspec.replay._fixture_call import ProviderId
from turnspec.replay._ledger import Ledger
from turnspec.replay._reply import Api, Reply
from turnspec.replay._routes import route_of
from turnspec.replay._wire import Json, Wire


@dataclass(frozen=True, slots=True)
class Speech:
    provider_id: ProviderId
    path: str
    delta_opening: bytes  # SDKs skip a frame whose name they do not know, however malformed it is
    read: Callable[[Json, Ledger], tuple[list[Part], str | None]]  # the conversation and the instructions
    check: Callable[[Json, Mapping[str, str], Ledger], None]
    render: Callable[[Reply, Json], tuple[Wire, Json]]  # as a stream, and as one body
    error_body: Callable[..., Json]


APIS: dict[Api, Speech] = {
    "openai": Speech(
        "openai",
        "/v1/responses",
        b"event: response.output_text.delta\ndata: ",
        _openai_rules.read,
        _openai_rules.check,
        _openai_reply.render,
        _openai_reply.error_body,
    ),
    "anthropic": Speech(
        "anthropic",
        "/v1/messages",
        b"event: content_block_delta\ndata: ",
        _anthropic_rules.read,
        _anthropic_rules.check,
        _anthropic_reply.render,
        _anthropic_reply.error_body,
    ),
    "chat": Speech(
        "openai-chat",
        "/v1/chat/completions",
        b"data: ",
        _chat_rules.read,
        _chat_rules.check,
        _chat_reply.render,
        _openai_reply.error_body,
    ),
}


def api_at(target: str) -> Api | None:
    path = route_of(target).path
    return next((api for api, speech in APIS.items() if speech.path == path), None)
