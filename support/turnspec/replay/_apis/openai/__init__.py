"""OpenAI's Responses and Chat Completions, also as Azure and the servers that imitate OpenAI address them."""

from turnspec.replay._apis.openai import (
    chat_reply,
    chat_rules,
    common,
    responses_reply,
    responses_rules,
    stored_responses,
)
from turnspec.replay._apis.openai.dialects import DIALECTS
from turnspec.replay._apis.openai.services import SERVICES
from turnspec.replay._apis.spec import Endpoint, ModelApi, Provider

__all__ = ["DIALECTS", "PROVIDER"]

_RESPONSES = ModelApi(
    name="openai",
    provider_id="openai",
    read=responses_rules.read,
    offer=common.offer,
    check=responses_rules.check,
    check_strictly=responses_rules.check_strictly,
    thinking=responses_reply.thinking,
    render=responses_reply.render,
    remember=stored_responses.remember,
    malformed_frame=b'event: response.output_text.delta\ndata: {"type": "this frame is not JSON\n\n',
    too_long="Your input exceeds the context window of this model.",
    truncates=lambda request: request.get("truncation") == "auto",
    overflow_stream=responses_reply.overflow_stream,
    history_field="input",
)
_CHAT = ModelApi(
    name="chat",
    provider_id="openai-chat",
    read=chat_rules.read,
    offer=common.offer,
    check=chat_rules.check,
    thinking=lambda _: "shown",  # servers that send thinking in this API send it unasked
    render=chat_reply.render,
    malformed_frame=b'data: {"type": "this frame is not JSON\n\n',
    too_long="This model's maximum context length is {limit} tokens. "
    "However, your messages resulted in {sent} tokens.",
)
_ENDPOINTS: dict[str, Endpoint] = {"POST /responses": _RESPONSES, "POST /chat/completions": _CHAT, **SERVICES}
# Each host has a prefix of its own, or none. Azure's may name the model, and a bare /api is Ollama's own API.
_PREFIX = "(?!/api/[^/]+$)(?:/[^/]+){0,4}?(?:/deployments/(?P<model>[^/]+))?"

PROVIDER = Provider(
    name="OpenAI",
    hosts=("api.openai.com", "*.api.openai.com"),
    keys=("OPENAI_API_KEY",),
    addresses={"OPENAI_BASE_URL": "/v1", "OPENAI_API_BASE": "/v1", "OPENAI_API_BASE_URL": "/v1"},
    routes={route.replace(" ", f" {_PREFIX}"): endpoint for route, endpoint in _ENDPOINTS.items()},
    error_body=common.error_body,
    key_headers=common.KEY_HEADERS,
)
