"""Puts tool calls together from the pieces that a Chat Completions stream sends.

OpenAI gives each call its own `index`, and its id and name in the first piece only. Other servers leave the
index out or repeat it, repeat or blank the id and name, give every call one id, or send the name last. So no
one field is trusted to say where a call begins.
"""

import hashlib
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from turnspec.providers.stream import CallStart
from turnspec.providers.transcript import CallPart, Native


@dataclass(slots=True)
class _Call:
    number: int
    index: int | None
    id: str = ""
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    native: Native | None = None
    named_again: bool = False  # since its last arguments, which may be how the next call begins

    @property
    def arguments(self) -> str:
        text = "".join(self.pieces)
        return text if text.strip() else "{}"

    def is_whole(self) -> bool:
        if not self.pieces or not self.pieces[-1].rstrip().endswith("}"):
            return False
        try:
            json.loads(self.arguments)
        except ValueError:
            return False
        return True


class ChatCalls:
    def __init__(self, weigh: Callable[[int, str], None]) -> None:
        """`weigh` is told of each piece that is kept, with the number of its call."""
        self._weigh = weigh
        self.response_id = ""
        self._calls: list[_Call] = []
        self._by_index: dict[int | None, _Call] = {}
        self._by_id: dict[str, _Call] = {}
        self._started = 0

    def add(self, piece: dict[str, Any]) -> list[CallStart]:
        function = piece.get("function") or {}
        id_, name, given = piece.get("id") or "", function.get("name") or "", function.get("arguments")
        arguments = json.dumps(given, ensure_ascii=False) if isinstance(given, dict) else given or ""
        if not all(isinstance(text, str) for text in (id_, name, arguments)):
            raise TypeError("the id, name and arguments of a tool call must be strings")
        call = self._owner(piece.get("index"), id_, name)
        call.named_again = call.named_again or bool(name and call.pieces)
        if call.named_again and _begins_anew(call, arguments):
            call, id_, name = self._begin(call.index), id_ or call.id, name or call.name
        if id_ and not call.id:
            call.id, self._by_id[id_] = id_, call
        if name != call.name and not (call.name and call.pieces):
            call.name += name
            self._weigh(-1 - call.number, name)
        if arguments.strip() and call.pieces == ["{}"]:  # that was a placeholder
            call.pieces.clear()
        if arguments:
            call.pieces.append(arguments)
            call.named_again = False
            self._weigh(call.number, arguments)
        if extra := piece.get("extra_content"):  # Gemini's signature, which it wants back
            call.native = {"extra_content": extra}
        return self.start(all_of_them=False)

    def start(self, *, all_of_them: bool) -> list[CallStart]:
        """The calls that can now be announced. A name may still be growing until arguments follow it."""
        starts = []
        for call in self._calls[self._started :]:
            if not (all_of_them or (call.id and call.name and (call.pieces or call is not self._calls[-1]))):
                break
            self._started += 1
            made_up = hashlib.sha256(f"{self.response_id} {self._started}".encode(errors="replace"))
            call.id = call.id or f"call_{made_up.hexdigest()[:24]}"
            starts.append(CallStart(call.id, call.name))
        return starts

    def end_whole(self) -> bool:
        return bool(self._calls) and self._calls[-1].is_whole()

    def parts(self) -> Iterator[CallPart]:
        for call in self._calls:
            yield CallPart(call_id=call.id, name=call.name, arguments=call.arguments, native=call.native)

    def _owner(self, index: int | None, id_: str, name: str) -> _Call:
        call = self._by_index.get(index) or (self._calls[-1] if self._calls and index is None else None)
        known = call if call and id_ and call.id == id_ else self._by_id.get(id_)
        if known and (index in {None, known.index} or not name):
            is_next = name and name != known.name and known.is_whole()
            return self._begin(index) if is_next else known
        if call is None or (name and call.name and _is_another(call, id_, name)):
            return self._begin(index)
        return call

    def _begin(self, index: int | None) -> _Call:
        self._calls.append(call := _Call(len(self._calls), index))
        self._by_index[index] = call
        return call


def _begins_anew(call: _Call, arguments: str) -> bool:
    """Whether these arguments are another call's, though they come under this call's id, index and name."""
    if not arguments.lstrip().startswith("{") or call.pieces == ["{}"]:
        return False
    return call.is_whole() and arguments != call.arguments  # some servers end by sending them all again


def _is_another(call: _Call, id_: str, name: str) -> bool:
    """Whether a piece that names a tool, in the place of this call, begins a new one."""
    if id_:
        return id_ != call.id
    return bool(call.pieces) and (name != call.name or call.is_whole())
