"""Anthropic's Messages API, also as Azure addresses it."""

from turnspec.replay._apis.anthropic import reply, rules, thinking
from turnspec.replay._apis.spec import ModelApi, Provider, ServiceRequest
from turnspec.replay._size import tokens_in
from turnspec.replay._wire import Json

_MESSAGES = ModelApi(
    name="anthropic",
    provider_id="anthropic",
    read=rules.read,
    offer=rules.offer,
    check=rules.check,
    check_strictly=rules.check_thinking_is_kept,
    thinking=thinking.asked_for,
    render=reply.render,
    remember=thinking.remember,
    malformed_frame=b'event: content_block_delta\ndata: {"type": "this frame is not JSON\n\n',
    too_long="prompt is too long: {sent} tokens > {limit} maximum",
)
_MODELS = ("claude-haiku-4-5", "claude-sonnet-4-5")
_PREFIX = "(?:.*/v1|.*/anthropic)?"  # @ai-sdk/anthropic expects its variable to hold the /v1


def _model(name: str) -> Json:
    return {"type": "model", "id": name, "display_name": name, "created_at": "2025-01-01T00:00:00Z"}


def _models(_: ServiceRequest) -> Json:
    return {
        "data": [*map(_model, _MODELS)],
        "has_more": False,
        "first_id": _MODELS[0],
        "last_id": _MODELS[-1],
    }


def _count(asked: ServiceRequest) -> Json:
    return {"input_tokens": tokens_in(*rules.read(asked.body, asked.ledger))}


PROVIDER = Provider(
    name="Anthropic",
    hosts=("api.anthropic.com",),
    keys=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    addresses={"ANTHROPIC_BASE_URL": "", "ANTHROPIC_API_URL": "", "ANTHROPIC_API_BASE": ""},
    routes={
        f"POST {_PREFIX}/messages": _MESSAGES,
        f"POST {_PREFIX}/messages/count_tokens": _count,
        f"GET {_PREFIX}/models": _models,
        f"GET {_PREFIX}/models/(?P<name>[^/]+)": lambda asked: _model(asked.params["name"]),
    },
    error_body=reply.error_body,
    key_headers=rules.KEY_HEADERS,
    own_header="anthropic-version",
)
