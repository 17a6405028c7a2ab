"""What was said in a list of messages, whether OpenAI, Anthropic, the AI SDK or OpenTelemetry wrote it."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, groupby
from typing import Any, Literal

from turnspec.importing.records import Message

NO_WORDS = "(An attachment, which was left out.)"
_ROLES = ("user", "assistant", "system", "developer", "tool", "function")
_TEXTS = {"text", "input_text", "output_text", "refusal"}
_THOUGHTS = {"thinking", "reasoning"}
_CALLS = {"function", "function_call", "tool_use", "tool_call", "tool-call", "dynamic-tool"}
_RESULTS = {"function_call_output", "tool_result", "tool_call_response", "tool-result"}


@dataclass
class Part:
    kind: Literal["think", "say", "call"]
    text: str  # of a call, the tool's name
    arguments: Any = None  # a dict, unless the model's were broken
    failed: bool = False
    approved: bool | None = None  # if the call waited for the reader

    @property
    def content(self) -> Any:
        return self.arguments if self.kind == "call" else self.text


@dataclass
class Turn:
    question: str
    parts: list[Part] = field(default_factory=list)


def conversations_in(lists: list[list[Message]], left_out: Counter[str]) -> list[list[Turn]]:
    """A log repeats a conversation at every call, so one that another carries on is dropped."""
    found, beginnings = {}, set()
    for messages in lists:
        turns = _turns_in(messages, unused := Counter[str]())
        words = (text for turn in turns for text in (turn.question, *_said_in(turn)))
        *earlier, whole = accumulate(words, lambda before, text: hash((before, text)), initial=0)
        found[whole] = turns, unused
        beginnings.update(earlier)
    kept = [each for whole, each in found.items() if whole not in beginnings]
    left_out.update(sum((unused for _, unused in kept), Counter()))
    return [turns for turns, _ in kept if turns]


def _said_in(turn: Turn) -> Iterator[str]:
    said = (part for part in turn.parts if part.kind != "think")
    return (part.text + json.dumps(part.arguments, sort_keys=True) for part in said)


def _turns_in(messages: list[Message], left_out: Counter[str]) -> list[Turn]:
    turns: list[Turn] = []
    calls: dict[str, Part] = {}  # by their own ids, and by those of their approvals
    for message in messages:
        role, asked, is_attached = str(message.get("role", "assistant")).strip().lower(), [], False
        if role not in _ROLES:
            raise TypeError(f'its role is "{role[:40]}", and not one of {", ".join(_ROLES)}')
        for piece in _joined(_pieces_of(message)) if role == "assistant" else _pieces_of(message):
            kind, call_id = piece.get("type", "text"), _first(piece, "tool_use_id", "toolCallId", "id")
            if kind in _RESULTS or kind.startswith("tool-approval-") or role in {"tool", "function"}:
                _note_outcome(calls, call_id, piece)
            elif role == "user" and kind in _TEXTS:
                asked.append(_text_of(piece))
            elif role == "assistant" and turns and (part := _part_of(kind, piece)):
                calls[call_id] = part
                turns[-1].parts += [part] if part.text.strip() else []
            elif kind != "step-start":
                is_attached = role == "user"
                left_out[f"{role} {'undecided call' if _is_undecided(piece) else kind}"] += 1
        is_attached &= not any(each.get("type") in _RESULTS for each in _pieces_of(message))
        if (question := "\n".join(asked)).strip() or is_attached:
            turns.append(Turn(question if question.strip() else NO_WORDS))
    return turns


def _note_outcome(calls: dict[str, Part], call_id: str, piece: Message) -> None:
    if call := calls.get(call_id) or calls.get(piece.get("approvalId", "none")):
        if "approved" in piece:
            call.approved = bool(piece["approved"])
        elif "approvalId" in piece:
            calls[piece["approvalId"]] = call
        else:
            call.failed = _has_failed(piece)


def _joined(pieces: Iterator[Message]) -> Iterator[Message]:
    """A citation cuts a text into several."""
    for is_text, run in groupby(pieces, lambda piece: piece.get("type", "text") in _TEXTS):
        alike = [*run]
        yield from [{"text": "".join(map(_text_of, alike))}] if is_text else alike


def _pieces_of(message: Message) -> Iterator[Message]:
    if "role" not in message:
        yield message
        return
    content = message.get("parts") or message.get("content") or []
    if thought := message.get("reasoning_content"):
        yield {"type": "reasoning", "text": thought}
    yield from (
        () if message.get("parts") else (_invoked(each) for each in message.get("toolInvocations") or ())
    )
    for piece in content if isinstance(content, list) else [content]:
        if isinstance(piece, str):
            yield {"text": piece}
        else:
            yield _invoked(piece["toolInvocation"]) if "toolInvocation" in piece else piece
    if refusal := message.get("refusal"):
        yield {"text": refusal}
    for call in message.get("tool_calls") or filter(None, [message.get("function_call")]):
        yield {**call, **call.get("function", {}), "type": "function"}


def _invoked(call: Message) -> Message:
    return {**call, "type": "tool-call"}


def _part_of(kind: str, piece: Message) -> Part | None:
    if kind in _TEXTS or kind in _THOUGHTS:
        return Part("say" if kind in _TEXTS else "think", _text_of(piece))
    is_named_by_type = kind.startswith("tool-") and "state" in piece
    if piece.get("providerExecuted") or _is_undecided(piece) or not (kind in _CALLS or is_named_by_type):
        return None
    if isinstance(arguments := _first(piece, "arguments", "input", "args") or {}, str):
        try:
            arguments = json.loads(arguments)
        except ValueError:
            arguments = None
    if not (name := str(_first(piece, "name", "toolName") or kind.removeprefix("tool-") * is_named_by_type)):
        raise TypeError("a tool call has no name")
    approved = bool(piece["approval"].get("approved")) if piece.get("approval") else None
    return Part("call", name, arguments, _has_failed(piece), approved)


def _is_undecided(piece: Message) -> bool:
    return piece.get("state") == "approval-requested"


def _has_failed(piece: Message) -> bool:
    output = piece.get("output")
    how = output.get("type") if isinstance(output, dict) else None
    is_marked = piece.get("is_error") or piece.get("isError") or piece.get("state") == "output-error"
    return bool(is_marked) or how in ("error-text", "error-json", "execution-denied")


def _text_of(piece: Message) -> str:
    text = _first(piece, "text", "content", "thinking", "reasoning", "refusal", "summary")
    return "\n\n".join(map(_text_of, text)) if isinstance(text, list) else str(text)


def _first(piece: Message, *names: str) -> Any:
    return next((piece[name] for name in names if piece.get(name)), "")
