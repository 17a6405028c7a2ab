"""Turns in, a history that both APIs accept out.

Turns break off anywhere: a stop, a crash, a token limit. If their remains were sent as they are, one bad turn
would make the provider refuse every later turn of the thread.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from turnspec.providers.models import api_id
from turnspec.providers.transcript import (
    CallPart,
    ImagePart,
    OpaquePart,
    PromptPart,
    ResultPart,
    TextPart,
    Turn,
)

Question = list[str | ImagePart]
Said = TextPart | CallPart | OpaquePart

_NO_RESULT = "This call was never answered."
_NO_REASON = "The tool failed."
_NO_OPENING = "(The start of this conversation is left out.)"
_NO_PROMPT = "Continue."
_UNSAFE = re.compile(r"[^A-Za-z0-9_-]")
_REASONING_TYPES = frozenset({"reasoning", "thinking", "redacted_thinking"})


@dataclass(slots=True)
class Exchange:
    """Prompts, what one model call said, and one result for each of its calls, in that order."""

    prompts: list[str | ImagePart] = field(default_factory=list)
    said: list[Said] = field(default_factory=list)
    results: list[ResultPart] = field(default_factory=list)

    def questions(self) -> list[Question]:
        """The prompts as messages: each text, with the images that come ahead of it."""
        questions: list[Question] = []
        for prompt in self.prompts:
            if not questions or isinstance(questions[-1][-1], str):
                questions.append([])
            questions[-1].append(prompt)
        return questions


def is_reasoning(part: Said) -> bool:
    if isinstance(part, OpaquePart):
        return part.native.get("type") in _REASONING_TYPES
    return part.kind == "reasoning"


def exchanges(turns: Sequence[Turn], provider_id: str, model: str) -> list[Exchange]:
    """The history for one model. It opens with a prompt, and something precedes each answer."""
    history = _History()
    for turn in turns:
        history.add(turn, own=turn.provider_id == provider_id and api_id(turn.model) == api_id(model))
    return history.close()


class _History:
    def __init__(self) -> None:
        self._exchanges = [Exchange()]
        self._call_ids: set[str] = set()
        self._unanswered: dict[str, list[tuple[Exchange, int]]] = {}

    def add(self, turn: Turn, *, own: bool) -> None:
        said: list[Said] = []
        for part in turn.parts:
            if isinstance(part, PromptPart | ImagePart | ResultPart):
                self._add_answer(said)
                said = []
            if isinstance(part, ResultPart):
                self._add_result(part)
            elif isinstance(part, PromptPart):
                self._exchanges[-1].prompts += [part.text] if part.text.strip() else []
            elif isinstance(part, ImagePart):
                self._exchanges[-1].prompts.append(part)
            elif usable := _usable(part, own=own):
                said.append(usable)
        self._add_answer(said)

    def close(self) -> list[Exchange]:
        *earlier, last = self._exchanges
        # A call that paused inside a tool of the provider's own goes on from there, with no prompt.
        paused = earlier and isinstance(earlier[-1].said[-1], OpaquePart)
        if not paused:
            self._prompt_if_needed()
        return self._exchanges if last.prompts else earlier

    def _add_answer(self, said: list[Said]) -> None:
        while said and is_reasoning(said[-1]):
            said.pop()
        if not said:
            return
        exchange = self._exchanges[-1]
        if len(self._exchanges) == 1 and not exchange.prompts:
            exchange.prompts.append(_NO_OPENING)
        self._prompt_if_needed()
        exchange.said = [self._add_call(part) if isinstance(part, CallPart) else part for part in said]
        self._exchanges.append(Exchange())

    def _prompt_if_needed(self) -> None:
        if not self._exchanges[-1].prompts and not any(before.results for before in self._exchanges[-2:]):
            self._exchanges[-1].prompts.append(_NO_PROMPT)

    def _add_call(self, call: CallPart) -> CallPart:
        call_id = _safe(call.call_id)
        while call_id in self._call_ids:
            call_id = f"{call_id[-48:]}_{len(self._call_ids)}"
        self._call_ids.add(call_id)
        exchange = self._exchanges[-1]
        waiting = self._unanswered.get(call.call_id)
        if not waiting or waiting[0][0] is not exchange:  # a result answers the latest use of its id
            waiting = self._unanswered[call.call_id] = []
        waiting.append((exchange, len(exchange.results)))
        exchange.results.append(ResultPart(call_id=call_id, output=_NO_RESULT, success=False))
        return call.model_copy(update={"call_id": call_id, "name": _safe(call.name)})

    def _add_result(self, result: ResultPart) -> None:
        if waiting := self._unanswered.get(result.call_id):
            exchange, place = waiting.pop(0)
            output = result.output if result.success or result.output.strip() else _NO_REASON
            call_id = exchange.results[place].call_id
            exchange.results[place] = ResultPart(call_id=call_id, output=output, success=result.success)


def _usable(part: Said, *, own: bool) -> Said | None:
    if is_reasoning(part) or isinstance(part, OpaquePart):
        return part if own and part.native else None
    if isinstance(part, TextPart) and not part.text.strip():
        return None
    return part if own else part.model_copy(update={"native": None})


def _safe(name: str) -> str:
    return _UNSAFE.sub("_", name)[:64] or "unnamed"
