"""Ollama's own API. What it serves under /v1 is OpenAI's."""

from turnspec.replay._apis.content import BEARER
from turnspec.replay._apis.ollama import chat
from turnspec.replay._apis.spec import EmbeddingApi, ModelApi, Provider
from turnspec.replay._wire import Json

_CHAT = ModelApi(
    name="ollama",
    read=chat.read,
    offer=chat.offer,
    check=chat.check,
    thinking=lambda request: "off" if request.get("think") is False else "shown",
    render=chat.render,
    lacks=chat.lacks,
    malformed_frame=b'{"message": "this line is not JSON\n',
    too_long="the input length exceeds the context length",
    truncates=lambda request: request.get("truncate") is not False,
    content_type="application/x-ndjson",
)
_DETAILS = {"format": "gguf", "family": "llama", "parameter_size": "3B", "quantization_level": "Q4_K_M"}
_SHOWN = {
    "details": _DETAILS,
    "model_info": {},
    "capabilities": ["completion", "tools", "thinking", "vision"],
}
_PULLED = [
    {
        "name": name,
        "model": name,
        "modified_at": "2025-01-01T00:00:00Z",
        "size": 1,
        "digest": "0" * 64,
        "details": _DETAILS,
    }
    for name in ("llama3.2:latest", "qwen3:latest", "nomic-embed-text:latest")
]


def _to_embed(body: Json) -> tuple[list[str], int]:
    given = body.get("input") or body.get("prompt") or []
    return [given] if isinstance(given, str) else given, body.get("dimensions") or 768


def _embeddings(vectors: list[list[float]], body: Json, tokens: int) -> Json:
    if "prompt" in body:
        return {"embedding": vectors[0]}
    return {"model": body["model"], "embeddings": vectors, "prompt_eval_count": tokens}


PROVIDER = Provider(
    name="Ollama",
    hosts=("ollama.com",),
    keys=("OLLAMA_API_KEY",),
    addresses={"OLLAMA_HOST": "", "OLLAMA_BASE_URL": "", "OLLAMA_API_BASE": ""},
    routes={
        "POST /api/(?:chat|generate)": _CHAT,
        "POST /api/embed(?:dings)?": EmbeddingApi(_to_embed, _embeddings),
        "GET /api/(?:tags|ps)": lambda _: {"models": _PULLED},
        "GET /api/version": lambda _: {"version": "0.20.0"},
        "POST /api/show": lambda _: _SHOWN,
        "POST /api/pull": lambda _: {"status": "success"},
    },
    error_body=lambda error, _: {"error": error.message},
    error_headers=lambda _: {},
    statuses={529: 503},
    key_headers=BEARER,
    implied=lambda _: {"stream": True},
)
