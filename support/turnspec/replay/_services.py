"""What providers serve besides a model's answer, and applications call on their way to one."""

import random
import re
import struct
from base64 import b64encode
from collections.abc import Callable
from math import hypot
from secrets import token_hex
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote

from turnspec.replay._apis import APIS, conversations
from turnspec.replay._ledger import Ledger
from turnspec.replay._reply import Api
from turnspec.replay._requests import Refused
from turnspec.replay._size import characters_in, tokens_for
from turnspec.replay._wire import Json

_MODELS = {
    "openai": ("gpt-5-mini", "gpt-5", "gpt-4o", "gpt-4o-mini", "text-embedding-3-small"),
    "anthropic": ("claude-haiku-4-5", "claude-sonnet-4-5"),
}
_HARMS = (
    *("harassment", "harassment/threatening", "hate", "hate/threatening", "illicit", "illicit/violent"),
    *("self-harm", "self-harm/instructions", "self-harm/intent", "sexual", "sexual/minors"),
    *("violence", "violence/graphic"),
)
_MOST_INPUTS = 2048
_MOST_DIMENSIONS = 4096


class Asked(NamedTuple):
    api: Api
    body: Json
    query: dict[str, str]
    ledger: Ledger


def service_at(method: str, path: str) -> Callable[[Asked], Json] | None:
    for pattern, serve in _SERVICES.items():
        if found := re.fullmatch(pattern, f"{method} {path}"):
            return lambda asked: serve(asked, *map(unquote, found.groups()))
    return None


def query_of(target: str) -> dict[str, str]:
    return dict(parse_qsl(target.partition("?")[2]))


def _embeddings(asked: Asked) -> Json:
    given, model = asked.body["input"], asked.body["model"]
    inputs = [given] if isinstance(given, str) or isinstance(given[0], int) else given
    size = asked.body.get("dimensions") or (3072 if "3-large" in model else 1536)
    if len(inputs) > _MOST_INPUTS or not 0 < size <= _MOST_DIMENSIONS:
        raise Refused(f"At most {_MOST_INPUTS} inputs and {_MOST_DIMENSIONS} dimensions are served.")
    packed = asked.body.get("encoding_format") == "base64"
    data = [
        {"object": "embedding", "index": index, "embedding": _vector(str(one), size, packed=packed)}
        for index, one in enumerate(inputs)
    ]
    tokens = sum(tokens_for(len(one)) if isinstance(one, str) else len(one) for one in inputs)
    usage = {"prompt_tokens": tokens, "total_tokens": tokens}
    return {"object": "list", "data": data, "model": model, "usage": usage}


def _vector(text: str, size: int, *, packed: bool) -> list[float] | str:
    """The same for the same text and unlike any other, so that a cache never mixes two questions up."""
    draw = random.Random(text.encode(errors="replace")).random
    raw = [draw() - 0.5 for _ in range(size)]
    length = hypot(*raw)
    vector = [round(value / length, 8) for value in raw]
    return b64encode(struct.pack(f"<{size}f", *vector)).decode() if packed else vector


def _moderations(asked: Asked) -> Json:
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


def _models(asked: Asked) -> Json:
    names = _MODELS[asked.api]
    data = [_model(asked, name) for name in names]
    return {"object": "list", "data": data, "has_more": False, "first_id": names[0], "last_id": names[-1]}


def _model(asked: Asked, name: str) -> Json:
    if asked.api == "anthropic":
        return {"type": "model", "id": name, "display_name": name, "created_at": "2025-01-01T00:00:00Z"}
    return {"object": "model", "id": name, "created": 1735689600, "owned_by": "turnspec"}


def _count(api: Api, asked: Asked) -> Json:
    return {"input_tokens": tokens_for(characters_in(*APIS[api].read(asked.body, asked.ledger)))}


_CONVERSATION = "/v1/conversations/([^/]+)"
_SERVICES: dict[str, Callable[..., Json]] = {
    "POST /v1/embeddings": _embeddings,
    "POST /v1/moderations": _moderations,
    "GET /v1/models": _models,
    "GET /v1/models/(.+)": _model,
    "POST /v1/messages/count_tokens": lambda asked: _count("anthropic", asked),
    "POST /v1/responses/input_tokens": lambda asked: (
        {"object": "response.input_tokens"} | _count("openai", asked)
    ),
    "POST /v1/conversations": lambda asked: conversations.create(asked.ledger, asked.body),
    f"(?:GET|POST) {_CONVERSATION}": lambda asked, id_: conversations.update(asked.ledger, id_, asked.body),
    f"DELETE {_CONVERSATION}": lambda asked, id_: conversations.delete(asked.ledger, id_),
    f"GET {_CONVERSATION}/items": lambda asked, id_: conversations.page(asked.ledger, id_, asked.query),
    f"POST {_CONVERSATION}/items": lambda asked, id_: conversations.add(asked.ledger, id_, asked.body),
    f"GET {_CONVERSATION}/items/([^/]+)": lambda asked, *ids: conversations.item(asked.ledger, *ids),
    f"DELETE {_CONVERSATION}/items/([^/]+)": lambda asked, *ids: conversations.remove(asked.ledger, *ids),
}
