"""The ways in which servers that imitate OpenAI's Chat Completions differ from it.

Each dialect is one difference. It rewrites the chunks that OpenAI would send, and changes a chunk that
carries text only in place, so that a hold still finds it.
"""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, groupby, zip_longest
from operator import itemgetter
from secrets import token_urlsafe
from types import MappingProxyType

from turnspec.replay._refusal import refuse
from turnspec.replay._wire import Json, Span, Wire, frame

Chunks = list[Json]
_SAID = ("content", "tool_calls", "function_call", "reasoning_content", "reasoning")


@dataclass(frozen=True, slots=True)
class Dialect:
    about: str  # tool calls, arguments, finish reasons, usage, thinking, text or errors
    difference: str
    senders: str
    _rewrite: Callable[[Chunks], None] = field(repr=False)
    _wants_back: str | None = field(default=None, repr=False)  # the field that the next request must carry
    _check: Callable[[Json], None] | None = field(default=None, repr=False)  # of the request that it answers


_dialects: dict[str, Dialect] = {}
DIALECTS: Mapping[str, Dialect] = MappingProxyType(_dialects)


def check_in_dialect(body: Json, name: str) -> None:
    if check := DIALECTS[name]._check:  # noqa: SLF001
        check(body)


def in_dialect(wire: Wire, name: str) -> None:
    dialect = DIALECTS[name]
    ending = [one for one in wire.frames if one.startswith(b"data: [DONE]")]
    chunks = [json.loads(one.removeprefix(b"data: ")) for one in wire.frames if one not in ending]
    original = list(chunks)
    dialect._rewrite(chunks)  # noqa: SLF001
    moved = {id(chunk): place for place, chunk in enumerate(chunks)}
    wire.spans = [
        Span(span.kind, span.deltas, [moved[id(original[at])] for at in span.frames]) for span in wire.spans
    ]
    wire.frames = [f": {one[':']}\n\n".encode() if ":" in one else frame(one) for one in chunks] + ending
    if wanted := dialect._wants_back:  # noqa: SLF001
        thought = "".join(delta.get(wanted) or "" for delta in _deltas(chunks))
        for piece in _openings(chunks):
            if value := piece.get(wanted) or thought:
                wire.wanted_back[piece["id"]] = (wanted, value)


def _dialect(
    name: str,
    about: str,
    senders: str,
    wants_back: str | None = None,
    check: Callable[[Json], None] | None = None,
) -> Callable[[Callable[[Chunks], None]], Callable[[Chunks], None]]:
    def register(rewrite: Callable[[Chunks], None]) -> Callable[[Chunks], None]:
        _dialects[name] = Dialect(about, rewrite.__doc__ or "", senders, rewrite, wants_back, check)
        return rewrite

    return register


# Tool calls


@_dialect("calls with no index", "tool calls", "Gemini; Ollama before 0.4.7")
def _no_index(chunks: Chunks) -> None:
    """Each call comes whole, with an id and no `index`."""
    _make_calls_whole(chunks)
    for piece in _pieces(chunks):
        del piece["index"]


@_dialect("every call at index 0", "tool calls", "Ollama 0.20; NVIDIA Dynamo")
def _one_index(chunks: Chunks) -> None:
    """Each call comes whole, and only its id tells it from the others."""
    _make_calls_whole(chunks)
    for piece in _pieces(chunks):
        piece["index"] = 0


@_dialect("calls with no type", "tool calls", "Mistral")
def _no_type(chunks: Chunks) -> None:
    """Each call comes whole, with no `type`."""
    _make_calls_whole(chunks)
    for piece in _pieces(chunks):
        del piece["type"]


@_dialect("calls in one chunk", "tool calls", "Any server, since `tool_calls` is a list")
def _one_chunk(chunks: Chunks) -> None:
    """Every call comes whole, in the same delta."""
    _make_calls_whole(chunks)
    pieces, calling = [*_pieces(chunks)], [chunk for chunk in chunks if any(_pieces([chunk]))]
    for delta in _deltas(calling[:1]):
        delta["tool_calls"] = pieces
    chunks[:] = [chunk for chunk in chunks if not any(chunk is later for later in calling[1:])]


@_dialect("calls take turns", "tool calls", "Any server, since each piece has an `index`")
def _interleaved(chunks: Chunks) -> None:
    """Every call opens before the arguments of any, and their pieces then alternate."""
    deltas = [delta for delta in _deltas(chunks) if "tool_calls" in delta]
    calls = ([*pieces] for _, pieces in groupby(_pieces(chunks), itemgetter("index")))
    for delta, piece in zip(deltas, [*filter(None, chain(*zip_longest(*calls)))], strict=True):
        delta["tool_calls"] = [piece]


@_dialect("empty ids and names", "tool calls", "Alibaba's DashScope")
def _empty_ids(chunks: Chunks) -> None:
    """The later pieces of a call have `""` for its id and name."""
    _fill_later_pieces(chunks, "")


@_dialect("null ids and names", "tool calls", "SGLang")
def _null_ids(chunks: Chunks) -> None:
    """The later pieces of a call have `null` for its id and name."""
    _fill_later_pieces(chunks, None)


@_dialect("empty types", "tool calls", "Various; OpenAI's SDK for .NET fails on it")
def _empty_types(chunks: Chunks) -> None:
    """The later pieces of a call have `""` for its `type`."""
    for piece in _pieces(chunks):
        piece.setdefault("type", "")


@_dialect("the name on every piece", "tool calls", "Forks of vLLM")
def _repeated_name(chunks: Chunks) -> None:
    """Every piece of a call repeats its name."""
    names: dict[int, str] = {}
    for piece in _pieces(chunks):
        piece["function"]["name"] = names.setdefault(piece["index"], piece["function"].get("name"))


@_dialect("the name comes late", "tool calls", "vMLX")
def _late_name(chunks: Chunks) -> None:
    """A call opens with an empty name, and a later piece gives it."""
    last = {piece["index"]: piece["function"] for piece in _pieces(chunks)}
    for piece in _openings(chunks):
        name, piece["function"]["name"] = piece["function"]["name"], ""
        last[piece["index"]]["name"] = name


@_dialect("signatures wanted back", "tool calls", "Gemini 3", wants_back="extra_content")
def _signed_calls(chunks: Chunks) -> None:
    """The first call has a signature in `extra_content`, and the next request is refused without it."""
    for piece in _openings(chunks)[:1]:
        piece["extra_content"] = {"google": {"thought_signature": token_urlsafe(24)}}


# Arguments


@_dialect("empty arguments", "arguments", "Claude through OpenRouter")
def _empty_arguments(chunks: Chunks) -> None:
    """A call with no arguments has `""` in place of `{}`."""
    for piece in _pieces(chunks):
        if piece["function"]["arguments"] == "{}":
            piece["function"]["arguments"] = ""


@_dialect("placeholder arguments", "arguments", "Databricks")
def _placeholder_arguments(chunks: Chunks) -> None:
    """A call opens with `{}`, and its real arguments follow."""
    for piece in _openings(chunks):
        piece["function"]["arguments"] = "{}"


@_dialect("arguments as an object", "arguments", "llama.cpp b8233; Hugging Face's TGI")
def _parsed_arguments(chunks: Chunks) -> None:
    """The arguments are an object, not a string of JSON."""
    _make_calls_whole(chunks)
    for piece in _pieces(chunks):
        try:
            piece["function"]["arguments"] = json.loads(piece["function"]["arguments"])
        except ValueError:
            continue  # a call that was cut off


# Finish reasons


@_dialect("stop after a call", "finish reasons", "Gemini; OpenAI at times")
def _stop_after_call(chunks: Chunks) -> None:
    """A reply with tool calls finishes with `stop`."""
    _rename_finish(chunks, tool_calls="stop")


@_dialect("eos for stop", "finish reasons", "Together AI")
def _eos(chunks: Chunks) -> None:
    """A whole answer finishes with `eos`."""
    _rename_finish(chunks, stop="eos")


@_dialect("model_length for length", "finish reasons", "Mistral")
def _model_length(chunks: Chunks) -> None:
    """An answer that ran out of room finishes with `model_length`."""
    _rename_finish(chunks, length="model_length")


@_dialect("last words with the finish", "finish reasons", "Mistral")
def _early_finish(chunks: Chunks) -> None:
    """The finish reason is in the same chunk as the last delta."""
    for place, chunk in enumerate(chunks):
        if reason := _choice(chunk).get("finish_reason"):
            _choice(chunks[place - 1])["finish_reason"] = reason
            del chunks[place]
            return


# Usage


@_dialect("usage on every chunk", "usage", "vLLM with continuous_usage_stats")
def _running_usage(chunks: Chunks) -> None:
    """Every chunk has the running total, so adding them up overcounts."""
    if usage := _take_usage(chunks):
        for place, chunk in enumerate(chunks, 1):
            so_far = usage["completion_tokens"] * place // len(chunks)
            total = usage["prompt_tokens"] + so_far
            chunk["usage"] = usage | {"completion_tokens": so_far, "total_tokens": total}


@_dialect("usage inside the choice", "usage", "Moonshot")
def _usage_in_choice(chunks: Chunks) -> None:
    """Usage is a field of the last choice, not of the chunk."""
    if usage := _take_usage(chunks):
        _choice(chunks[-1])["usage"] = usage


@_dialect("usage under x_groq", "usage", "Groq")
def _groq_usage(chunks: Chunks) -> None:
    """Usage is in the last chunk's `x_groq`."""
    if usage := _take_usage(chunks):
        chunks[-1]["x_groq"] = {"usage": usage}


@_dialect("thinking counted apart", "usage", "xAI")
def _thinking_apart(chunks: Chunks) -> None:
    """`completion_tokens` leaves out the thinking that `total_tokens` includes."""
    if usage := chunks[-1].get("usage"):
        thinking = usage["completion_tokens"] // 2
        usage["completion_tokens"] -= thinking
        usage["completion_tokens_details"] = {"reasoning_tokens": thinking}


# Thinking


@_dialect("thinking as reasoning", "thinking", "Groq; OpenRouter")
def _reasoning_field(chunks: Chunks) -> None:
    """Thinking is in `reasoning`, not `reasoning_content`."""
    for delta in _thoughts(chunks):
        delta["reasoning"] = delta.pop("reasoning_content")


@_dialect("thinking in content parts", "thinking", "Mistral")
def _thinking_parts(chunks: Chunks) -> None:
    """While the model thinks, `content` is a list of parts, not a string."""
    for delta in _thoughts(chunks):
        thought = {"type": "text", "text": delta.pop("reasoning_content")}
        delta["content"] = [{"type": "thinking", "thinking": [thought]}]


@_dialect("thinking in tags", "thinking", "Ollama and others, for a model whose thinking they do not parse")
def _think_tags(chunks: Chunks) -> None:
    """Thinking opens the text, between `<think>` and `</think>`."""
    if thoughts := _thoughts(chunks):
        for delta in thoughts:
            delta["content"] = delta.pop("reasoning_content")
        thoughts[0]["content"] = f"<think>{thoughts[0]['content']}"
        thoughts[-1]["content"] += "</think>\n\n"


@_dialect("thinking wanted back", "thinking", "DeepSeek; Moonshot", wants_back="reasoning_content")
def _thinking_wanted(_chunks: Chunks) -> None:
    """After thinking and a tool call, the next request is refused unless it carries that thinking."""


# Text and errors


@_dialect("no choices at first", "text", "Azure OpenAI")
def _no_choices(chunks: Chunks) -> None:
    """The first chunk has `choices: []`, no usage and an empty id."""
    verdict = [{"prompt_index": 0, "content_filter_results": {}}]
    blank = {"id": "", "object": "", "created": 0, "model": ""}
    chunks.insert(0, blank | {"choices": [], "prompt_filter_results": verdict})


@_dialect("choices with no delta", "text", "Azure OpenAI, with its asynchronous filter")
def _no_delta(chunks: Chunks) -> None:
    """The content filter's verdict comes amid the text, as a choice with no `delta`."""
    verdict: Json = {"index": 0, "finish_reason": None, "content_filter_results": {}}
    chunks.insert(max(1, len(chunks) // 2), chunks[0] | {"choices": [verdict]})


@_dialect("empty fields on every delta", "text", "Various; the AI SDK works around each")
def _empty_fields(chunks: Chunks) -> None:
    """Every delta also has an empty `role`, `tool_calls: []` and `refusal: false`."""
    for delta in _deltas(chunks):
        delta.update({"role": "", "tool_calls": [], "refusal": False} | delta)


@_dialect("no role", "text", "LiteLLM in front of Ollama, in 2023")
def _no_role(chunks: Chunks) -> None:
    """No delta says that the message is the assistant's."""
    for delta in _deltas(chunks):
        delta.pop("role", None)


@_dialect("comments between chunks", "text", "OpenRouter")
def _comments(chunks: Chunks) -> None:
    """Lines that begin with a colon keep the connection alive."""
    chunks[:] = [one for chunk in chunks for one in ({":": "PROCESSING"}, chunk)]


def _refuse_empty_answers(body: Json) -> None:
    for place, message in enumerate(body["messages"]):
        if message["role"] == "assistant" and not any(message.get(field) for field in _SAID):
            refuse(("messages", place), "an assistant's message must not be empty.")


@_dialect("no empty messages", "errors", "Mistral; Moonshot", check=_refuse_empty_answers)
def _no_empty_messages(_chunks: Chunks) -> None:
    """A request is refused if an assistant's message in it has no text, thinking or tool calls."""


@_dialect("errors inside a chunk", "errors", "OpenRouter")
def _error_in_chunk(chunks: Chunks) -> None:
    """A failure is an ordinary chunk that has an `error` with a number for its code."""
    if error := chunks[-1].get("error"):
        choice = {"index": 0, "delta": {"content": ""}, "finish_reason": "error"}
        chunks[-1] = chunks[0] | {"error": {"code": 502, "message": error["message"]}, "choices": [choice]}


def _choice(chunk: Json) -> Json:
    choice: Json = (chunk.get("choices") or [{}])[0]
    return choice


def _deltas(chunks: Chunks) -> list[Json]:
    return [_choice(chunk)["delta"] for chunk in chunks if "delta" in _choice(chunk)]


def _thoughts(chunks: Chunks) -> list[Json]:
    return [delta for delta in _deltas(chunks) if "reasoning_content" in delta]


def _pieces(chunks: Chunks) -> Iterator[Json]:
    return (piece for delta in _deltas(chunks) for piece in delta.get("tool_calls", ()))


def _openings(chunks: Chunks) -> list[Json]:
    return [piece for piece in _pieces(chunks) if "id" in piece]


def _make_calls_whole(chunks: Chunks) -> None:
    functions = {piece["index"]: piece["function"] for piece in _openings(chunks)}
    for piece in _pieces(chunks):
        if "id" not in piece:
            functions[piece["index"]]["arguments"] += piece["function"]["arguments"]
    chunks[:] = [chunk for chunk in chunks if all("id" in piece for piece in _pieces([chunk]))]


def _fill_later_pieces(chunks: Chunks, nothing: str | None) -> None:
    for piece in _pieces(chunks):
        piece.setdefault("id", nothing)
        piece["function"].setdefault("name", nothing)


def _rename_finish(chunks: Chunks, **words: str) -> None:
    for choice in map(_choice, chunks):
        if choice.get("finish_reason") in words:
            choice["finish_reason"] = words[choice["finish_reason"]]


def _take_usage(chunks: Chunks) -> Json | None:
    return chunks.pop()["usage"] if "usage" in chunks[-1] else None
