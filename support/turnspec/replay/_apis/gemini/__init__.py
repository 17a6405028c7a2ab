"""Google's Gemini API, also as Vertex AI addresses it."""

import os

from turnspec.replay._apis.content import (
    BEARER,
    WHOLE,
    lacks_broken_arguments,
    lacks_half_characters,
    text_of,
)
from turnspec.replay._apis.gemini import reply, request
from turnspec.replay._apis.spec import EmbeddingApi, ModelApi, Provider, ServiceRequest
from turnspec.replay._size import tokens_in
from turnspec.replay._wire import Json

_GENERATE = ModelApi(
    name="gemini",
    read=request.read,
    offer=request.offer,
    check=request.check,
    thinking=request.thinking,
    render=reply.render,
    lacks=lambda scripted: lacks_broken_arguments(scripted) or lacks_half_characters(scripted),
    malformed_frame=b'data: {"candidates": "this frame is not JSON\r\n\r\n',
    too_long="The input token count ({sent}) exceeds the maximum number of tokens allowed ({limit}).",
    history_field="contents",
)
_MODELS = ("gemini-2.5-flash", "gemini-3-flash-preview", "gemini-embedding-001")
_MODEL = ".*/models/(?P<model>[^:]+)"


def _to_embed(body: Json) -> tuple[list[str], int]:
    asked = body.get("requests") or body.get("instances") or [body]
    settings = body.get("parameters") or request.field(asked[0], "embedContentConfig") or asked[0]
    contents = (one["content"] for one in asked)
    texts = [one if isinstance(one, str) else text_of(one["parts"], " ") for one in contents]
    return texts, request.field(settings, "outputDimensionality") or (
        3072 if "gemini" in body["model"] else 768
    )


def _embeddings(vectors: list[list[float]], body: Json, _tokens: int) -> Json:
    listed = [{"values": vector} for vector in vectors]
    if "instances" in body:
        return {"predictions": [{"embeddings": one} for one in listed]}
    return {"embeddings": listed} if "requests" in body else {"embedding": listed[0]}


def _count(asked: ServiceRequest) -> Json:
    return {
        "totalTokens": tokens_in(
            *request.read(asked.body.get("generateContentRequest", asked.body), asked.ledger)
        )
    }


def _model(name: str) -> Json:
    methods = ["embedContent" if "embedding" in name else "generateContent", "countTokens"]
    return {"name": f"models/{name}", "displayName": name, "supportedGenerationMethods": methods}


PROVIDER = Provider(
    name="Google",
    hosts=(
        "generativelanguage.googleapis.com",
        "*aiplatform.googleapis.com",
        "aiplatform.*.rep.googleapis.com",
    ),
    keys=("GOOGLE_API_KEY", "GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"),
    addresses={"GOOGLE_GEMINI_BASE_URL": "", "GOOGLE_VERTEX_BASE_URL": "", "GEMINI_API_BASE": "/v1beta"},
    # An empty credentials file ends the search, ahead of gcloud's login and the metadata service.
    settings={"GOOGLE_APPLICATION_CREDENTIALS": os.devnull, "CLOUDSDK_CONFIG": os.devnull},
    routes={
        f"POST {_MODEL}:(?:generate|(?P<stream>streamGenerate))Content": _GENERATE,
        f"POST {_MODEL}:(?:embedContent|batchEmbedContents|predict)": EmbeddingApi(_to_embed, _embeddings),
        f"POST {_MODEL}:countTokens": _count,
        "GET .*/models": lambda _: {"models": [*map(_model, _MODELS)]},
        f"GET {_MODEL}(?<!/endpoints)": lambda asked: _model(asked.params["model"]),
    },
    error_body=reply.error_body,
    error_headers=lambda _: {},
    statuses={529: 503},
    key_headers=BEARER | {"x-goog-api-key": WHOLE},
    own_header="x-goog-api-key",
)
