"""What the scripted model has said, so that it can tell a true history from an altered one."""

from collections import Counter
from typing import Any, NamedTuple

from turnspec.providers import CallPart, OpaquePart, TextPart
from turnspec.replay._wire import Json, Wire


class Conversation(NamedTuple):
    head: Json
    items: list[Json]


class Prefix(NamedTuple):
    """What came before an answer of Claude's: a digest of all but the thinking, and the last of that."""

    digest: str
    last_seal: str | None


class Issued(NamedTuple):
    """One part of one answer."""

    answer: list[TextPart | CallPart | OpaquePart]
    place: int
    model: str
    prefix: Prefix | None  # for a model that binds its thinking to it

    @property
    def part(self) -> TextPart | CallPart | OpaquePart:
        return self.answer[self.place]


class Ledger:
    def __init__(self) -> None:
        self.issued: dict[str, Issued] = {}
        self.repeats: Counter[str] = Counter()  # a fixture that is played again uses its ids again
        self.seals: set[str] = set()
        self.stored_responses: dict[str, list[Json]] = {}
        self.conversations: dict[str, Conversation] = {}
        self.wanted_back: dict[str, tuple[str, Any]] = {}

    def note(self, wire: Wire, model: str, prefix: Prefix | None = None) -> None:
        self.wanted_back |= wire.wanted_back
        self.seals.update(wire.seals)
        for place, part in enumerate(wire.parts):
            if name := name_of(part):
                self.repeats[name] += name in self.issued
                self.issued[name] = Issued(wire.parts, place, model, prefix)


def name_of(part: TextPart | CallPart | OpaquePart) -> str | None:
    """What a part is known by when it comes back: its item id, its seal, or its call id."""
    native = part.native or {}
    name: str | None = native.get("id") or native.get("signature") or native.get("data")
    return name or (part.call_id if isinstance(part, CallPart) else None)
