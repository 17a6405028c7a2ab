"""Amazon Bedrock's Converse API."""

import os

from turnspec.replay._apis.bedrock import reply, request
from turnspec.replay._apis.content import lacks_half_characters, lacks_retry_after
from turnspec.replay._apis.spec import EmbeddingApi, ModelApi, Provider
from turnspec.replay._wire import Json

_ADDRESS = "AWS_ENDPOINT_URL_BEDROCK_RUNTIME"
# botocore prefers a bearer token, even an empty one, and sends it only over TLS, which the proxy speaks.
_BEHIND_THE_PROXY = "bedrock.turnspec.test"
_CONVERSE = ModelApi(
    name="bedrock",
    read=request.read,
    offer=request.offer,
    check=request.check,
    thinking=request.thinking,
    render=reply.render,
    lacks=lambda scripted: lacks_retry_after(scripted) or lacks_half_characters(scripted),
    malformed_frame=reply.MALFORMED,
    too_long="Input is too long for requested model.",
    content_type="application/vnd.amazon.eventstream",
)


def _to_embed(body: Json) -> tuple[list[str], int]:
    """Titan's models take one text, and Cohere's several."""
    usual = 1536 if body["model"].endswith(("-text-v1", "embed-v4:0")) else 1024
    return body.get("texts") or [body["inputText"]], body.get("dimensions") or body.get(
        "output_dimension"
    ) or usual


def _embeddings(vectors: list[list[float]], body: Json, tokens: int) -> Json:
    if "inputText" in body:
        return {
            "embedding": vectors[0],
            "embeddingsByType": {"float": vectors[0]},
            "inputTextTokenCount": tokens,
        }
    if "embedding_types" in body or "embed-v4" in body["model"]:
        return {"embeddings": {"float": vectors}, "response_type": "embeddings_by_type"}
    return {"embeddings": vectors, "response_type": "embeddings_floats"}


PROVIDER = Provider(
    name="Bedrock",
    hosts=(
        *("bedrock-runtime.*.amazonaws.com", "bedrock-runtime-fips.*.amazonaws.com"),
        *("bedrock-agent-runtime.*.amazonaws.com", "bedrock-mantle.*.api.aws", _BEHIND_THE_PROXY),
    ),
    keys=("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"),
    addresses={_ADDRESS: ""},
    optional_keys={"AWS_BEARER_TOKEN_BEDROCK": {_ADDRESS: f"https://{_BEHIND_THE_PROXY}"}},
    settings={
        **dict.fromkeys(("AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "BOTO_CONFIG"), os.devnull),
        **dict.fromkeys(("AWS_REGION", "AWS_DEFAULT_REGION"), "us-east-1"),
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_SESSION_TOKEN": "",
    },
    routes={
        "POST /model/(?P<model>.+)/converse(?P<stream>-stream)?": _CONVERSE,
        "POST /model/(?P<model>.*embed.*)/invoke": EmbeddingApi(_to_embed, _embeddings),
    },
    error_body=lambda error, _: {"message": error.message},
    error_headers=reply.error_headers,
    statuses={401: 403, 529: 503},
    key_headers=request.KEY_HEADERS,
    own_header="amz-sdk-invocation-id",
)
