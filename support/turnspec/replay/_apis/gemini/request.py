"""Reads a request to Gemini, and refuses the histories that the real API refuses."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from pydantic.alias_generators import to_camel, to_snake

from turnspec.providers import CallPart, ImagePart, OpaquePart, Part, PromptPart, ResultPart, TextPart
from turnspec.replay._apis.call_ids import NamedResult, with_call_ids
from turnspec.replay._apis.content import as_text, texts_of
from turnspec.replay._apis.spec import Headers, Offer, Thinking
from turnspec.replay._ledger import Ledger
from turnspec.replay._refusal import Place, refuse
from turnspec.replay._reply import Structure
from turnspec.replay._wire import Json

_VERSION = re.compile(r"gemini-(\d+)(?:\.(\d+))?")
_FROM_URL_SAFE = str.maketrans("-_", "+/")  # google-genai sends bytes in base64's other alphabet


class _Turn(NamedTuple):
    """Neighbouring contents of one side, since clients keep one for each frame of a stream."""

    at: Place
    is_models: bool
    parts: list[Json]

    def having(self, name: str) -> list[Json]:
        return [part for part in self.parts if field(part, name)]


def field(holder: Json | None, name: str) -> Any:
    """The API takes each name in snake case too."""
    return holder and holder.get(name, holder.get(to_snake(name)))


def read(body: Json, ledger: Ledger) -> tuple[list[Part], str | None]:
    entries = (one for turn in _turns(body) for part in turn.parts for one in _read_part(part, turn))
    system = _listed(field(field(body, "systemInstruction"), "parts"))
    return with_call_ids(entries, ledger), "\n\n".join(texts_of(system)) or None


def offer(body: Json) -> Offer:
    declared = (
        one for tool in _listed(body.get("tools")) for one in field(tool, "functionDeclarations") or ()
    )
    calling = field(field(body, "toolConfig"), "functionCallingConfig") or {}
    names, forced = field(calling, "allowedFunctionNames") or [], str(calling.get("mode")).upper() == "ANY"
    config = field(body, "generationConfig")
    schema = field(config, "responseJsonSchema") or _json_schema(field(config, "responseSchema"))
    return Offer(
        {
            one["name"]: field(one, "parametersJsonSchema") or _json_schema(one.get("parameters"))
            for one in declared
        },
        names[0] if forced and len(names) == 1 else forced,
        Structure("", schema) if field(config, "responseMimeType") == "application/json" else None,
    )


def thinking(body: Json) -> Thinking:
    return (
        "shown"
        if field(field(field(body, "generationConfig"), "thinkingConfig"), "includeThoughts")
        else "off"
    )


def version_of(model: str) -> tuple[int, int]:
    """(0, 0) for a name that does not say."""
    return (int(found[1]), int(found[2] or 0)) if (found := _VERSION.search(model)) else (0, 0)


def check(body: Json, _headers: Headers, _ledger: Ledger) -> None:
    if not (turns := _turns(body)):
        refuse(("contents",), "at least one content is required")
    version = version_of(body["model"])
    if turns[-1].is_models and version > (3, 1):
        refuse(turns[-1].at, f"for {body['model']}, a request cannot end with the model's turn")
    if turns[0].having("functionCall"):
        refuse(turns[0].at, "a function call must follow a user's turn or a function response")
    nothing = _Turn(("contents",), False, [])
    for before, after in pairwise([nothing, *turns]):
        calls, responses = len(before.having("functionCall")), len(after.having("functionResponse"))
        if calls != responses:
            refuse(
                (before if calls else after).at,
                f"{calls} function calls are followed by {responses} responses",
            )
    for turn in reversed(turns) if version >= (3, 0) else ():
        if not turn.is_models and turn.having("text"):
            break
        if (called := turn.having("functionCall")) and not field(called[0], "thoughtSignature"):
            refuse(turn.at, "the first function call of this step is missing its thought_signature")


def _turns(body: Json) -> list[_Turn]:
    turns = []
    for is_models, run in groupby(
        enumerate(_listed(body["contents"])), lambda one: one[1].get("role") == "model"
    ):
        places, contents = zip(*run, strict=True)
        parts = [part for content in contents for part in _listed(content.get("parts"))]
        turns.append(_Turn(("contents", places[0]), is_models, parts))
    return turns


def _read_part(part: Json, turn: _Turn) -> Iterator[Part | NamedResult]:
    if call := field(part, "functionCall"):
        yield CallPart(
            call_id=call.get("id") or "", name=call["name"], arguments=as_text(call.get("args") or {})
        )
    elif result := field(part, "functionResponse"):
        response = result.get("response") or {}
        output = as_text(next(iter(response.values())) if len(response) == 1 else response)
        told = ResultPart(call_id=result.get("id") or "", output=output, success="error" not in response)
        yield NamedResult(told, result.get("name"))
    elif (kind := field(blob := field(part, "inlineData"), "mimeType") or "").startswith("image/"):
        yield ImagePart(media_type=kind, data=blob["data"].translate(_FROM_URL_SAFE))
    elif "text" not in part:
        yield OpaquePart(native=part)
    elif not turn.is_models:
        yield PromptPart(text=part["text"])
    elif part["text"]:
        yield TextPart(kind="reasoning" if part.get("thought") else "message", text=part["text"])


def _listed(given: Json | list[Json] | None) -> list[Json]:
    """A list of one may be given bare."""
    return [given] if isinstance(given, dict) else given or []


def _json_schema(schema: Json | None) -> Json:
    """Gemini's own form has types in capitals, and may have numbers as strings."""
    plain: Json = {}
    for name, value in (schema or {}).items():
        match key := to_camel(name):
            case "type":
                plain[key] = value.lower() if isinstance(value, str) else value
            case "items":
                plain[key] = _json_schema(value)
            case "anyOf":
                plain[key] = [*map(_json_schema, value)]
            case "properties":
                plain[key] = {each: _json_schema(inner) for each, inner in value.items()}
            case _:
                plain[key] = int(value) if key.endswith(("Items", "Length")) else value
    return plain
