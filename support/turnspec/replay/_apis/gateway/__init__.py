"""Vercel's AI Gateway, the AI SDK's default provider. No variable holds its address."""

from turnspec.replay._apis.content import BEARER
from turnspec.replay._apis.gateway import language_model
from turnspec.replay._apis.spec import EmbeddingApi, Headers, ModelApi, Provider, ServiceRequest
from turnspec.replay._wire import Json

_LANGUAGE_MODEL = ModelApi(
    name="gateway",
    read=language_model.read,
    offer=language_model.offer,
    check=language_model.check,
    thinking=lambda _: "shown",  # each provider behind it is asked in its own way
    render=language_model.render,
    malformed_frame=b'data: {"type": "this frame is not JSON\n\n',
    too_long="Your input exceeds the context window of this model.",
    history_field="prompt",
)


_MODELS = ("openai/gpt-5-mini", "anthropic/claude-haiku-4.5")


def _implied(headers: Headers) -> Json:
    return {
        "model": headers.get("ai-language-model-id") or headers.get("ai-model-id", ""),
        "stream": headers.get("ai-language-model-streaming") == "true",
        "specificationVersion": headers.get("ai-language-model-specification-version"),
    }


def _to_embed(body: Json) -> tuple[list[str], int]:
    stated = (
        one.get("dimensions") or one.get("outputDimensionality")
        for one in (body, *body.get("providerOptions", {}).values())
    )
    return body["values"], next(filter(None, stated), 3072 if "3-large" in body["model"] else 1536)


def _model(name: str) -> Json:
    specification = {"specificationVersion": "v4", "provider": name.partition("/")[0], "modelId": name}
    return {"id": name, "name": name, "specification": specification}


def _endpoints(asked: ServiceRequest) -> Json:
    """Products read this to decide whether to offer tools, show thinking and take images."""
    name = asked.params["name"]
    endpoint = {"provider_name": "turnspec", "status": 0, "supported_parameters": ["tools", "reasoning"]}
    takes = {"input_modalities": ["text", "image"], "output_modalities": ["text"]}
    return {"data": {"id": name, "name": name, "architecture": takes, "endpoints": [endpoint]}}


PROVIDER = Provider(
    name="AI Gateway",
    hosts=("ai-gateway.vercel.sh",),
    keys=("AI_GATEWAY_API_KEY", "VERCEL_OIDC_TOKEN"),
    routes={
        "POST .*/language-model": _LANGUAGE_MODEL,
        "POST .*/embedding-model": EmbeddingApi(
            _to_embed, lambda vectors, _, tokens: {"embeddings": vectors, "usage": {"tokens": tokens}}
        ),
        r"GET /v\d/ai/config": lambda _: {"models": [*map(_model, _MODELS)]},
        "GET .*/models/(?P<name>.+)/endpoints": _endpoints,
    },
    error_body=language_model.error_body,
    key_headers=BEARER,
    implied=_implied,
)
