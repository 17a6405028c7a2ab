"""What the scripted model has said, so that it can tell a true history from an altered one."""

from collections import Counter
from typing import Any, NamedTuple, TypeVar

from turnspec.providers import CallPart, OpaquePart, TextPart
from turnspec.replay._wire import Wire

_State = TypeVar("_State")


class Issued(NamedTuple):
    """One part of one answer."""

    wire: Wire
    place: int
    model: str

    @property
    def part(self) -> TextPart | CallPart | OpaquePart:
        return self.wire.parts[self.place]


class Ledger:
    def __init__(self) -> None:
        self.issued: dict[str, Issued] = {}
        self.repeats: Counter[str] = Counter()  # a fixture that is played again uses its ids again
        self.seals: set[str] = set()
        self.wanted_back: dict[str, tuple[str, Any]] = {}
        self.undelivered: set[str] = set()  # responses that broke off, or are still going out
        self._states: dict[type, Any] = {}

    def note(self, wire: Wire, model: str) -> None:
        self.undelivered.add(wire.response_id)
        self.wanted_back |= wire.wanted_back
        self.seals.update(wire.seals)
        for place, part in enumerate(wire.parts):
            if name := name_of(part):
                self.repeats[name] += name in self.issued
                self.issued[name] = Issued(wire, place, model)

    def state(self, kind: type[_State]) -> _State:
        """What one provider keeps on its side, such as stored responses. It is made on first use."""
        state: _State = self._states.setdefault(kind, kind())
        return state


def name_of(part: TextPart | CallPart | OpaquePart) -> str | None:
    """What a part is known by when it comes back: its item id, its seal, or its call id."""
    native = part.native or {}
    name: str | None = native.get("id") or native.get("signature") or native.get("data")
    return name or (part.call_id if isinstance(part, CallPart) else None)
