"""What OpenAI serves besides a model's answer, and applications call on their way to one."""

import struct
from base64 import b64encode
from secrets import token_hex

from turnspec.replay._apis.openai import conversations, responses_rules, stored_responses
from turnspec.replay._apis.spec import EmbeddingApi, Endpoint, ServiceRequest
from turnspec.replay._size import tokens_in
from turnspec.replay._wire import Json

_MODELS = ("gpt-5-mini", "gpt-5", "gpt-4o", "gpt-4o-mini", "text-embedding-3-small")
_HARMS = (
    *("harassment", "harassment/threatening", "hate", "hate/threatening", "illicit", "illicit/violent"),
    *("self-harm", "self-harm/instructions", "self-harm/intent", "sexual", "sexual/minors"),
    *("violence", "violence/graphic"),
)


def _to_embed(request: Json) -> tuple[list[str], int]:
    """A text that comes as tokens, as LangChain sends it, has their numbers for its words."""
    given = request["input"]
    inputs = [given] if isinstance(given, str) or isinstance(given[0], int) else given
    usual = 3072 if "3-large" in request["model"] else 1536
    return [str(one) for one in inputs], request.get("dimensions") or usual


def _embeddings(vectors: list[list[float]], request: Json, tokens: int) -> Json:
    packed = request.get("encoding_format") == "base64"
    data = [
        {"object": "embedding", "index": index, "embedding": _packed(vector) if packed else vector}
        for index, vector in enumerate(vectors)
    ]
    usage = {"prompt_tokens": tokens, "total_tokens": tokens}
    return {"object": "list", "data": data, "model": request["model"], "usage": usage}


def _packed(vector: list[float]) -> str:
    return b64encode(struct.pack(f"<{len(vector)}f", *vector)).decode()


def _moderations(asked: ServiceRequest) -> Json:
    given = asked.body["input"]
    result = {
        "flagged": False,
        "categories": dict.fromkeys(_HARMS, False),
        "category_scores": dict.fromkeys(_HARMS, 0.0),
        "category_applied_input_types": {harm: ["text"] for harm in _HARMS},
    }
    count = len(given) if isinstance(given, list) and all(isinstance(one, str) for one in given) else 1
    model = asked.body.get("model") or "omni-moderation-latest"
    return {"id": f"modr-{token_hex(12)}", "model": model, "results": [result] * count}


def _model(name: str) -> Json:
    return {"object": "model", "id": name, "created": 1735689600, "owned_by": "turnspec"}


def _count(asked: ServiceRequest) -> Json:
    tokens = tokens_in(*responses_rules.read(asked.body, asked.ledger))
    return {"object": "response.input_tokens", "input_tokens": tokens}


_CONVERSATION = "/conversations/(?P<conversation>[^/]+)"
SERVICES: dict[str, Endpoint] = {
    "POST /embeddings": EmbeddingApi(_to_embed, _embeddings),
    "POST /moderations": _moderations,
    "GET /models": lambda _: {"object": "list", "data": [*map(_model, _MODELS)]},
    "GET /models/(?!.+/endpoints$)(?P<name>.+)": lambda asked: _model(asked.params["name"]),
    "POST /responses/input_tokens": _count,
    "POST /responses/compact": stored_responses.compact,
    "GET /responses/(?P<id>[^/]+)": stored_responses.retrieve,
    "DELETE /responses/(?P<id>[^/]+)": stored_responses.delete,
    "POST /conversations": conversations.create,
    f"(?:GET|POST) {_CONVERSATION}": conversations.update,
    f"DELETE {_CONVERSATION}": conversations.delete,
    f"GET {_CONVERSATION}/items": conversations.page,
    f"POST {_CONVERSATION}/items": conversations.add,
    f"GET {_CONVERSATION}/items/(?P<item>[^/]+)": conversations.item,
    f"DELETE {_CONVERSATION}/items/(?P<item>[^/]+)": conversations.remove,
}
