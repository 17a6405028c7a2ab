"""What the scripted model has said, so that it can tell a true history from an altered one."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from turnspec.providers import CallPart, OpaquePart, TextPart
from turnspec.replay._wire import Json, Wire

Place = tuple[str | int, ...]  # the keys and indexes that lead into a request's body


class Refused(Exception):
    """The real API would refuse this request, for what it holds `at` that place."""

    def __init__(
        self,
        message: str,
        *,
        status: int = 400,
        param: str | None = None,
        code: str | None = None,
        at: Place = (),
    ) -> None:
        super().__init__(message)
        self.status = status
        self.param = param
        self.code = code
        self.at = at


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


def keys_in(headers: Mapping[str, str]) -> list[str]:
    """The keys that a request carries, in any provider's header."""
    scheme, _, bearer = headers.get("authorization", "").partition(" ")
    given = (bearer if scheme.lower() == "bearer" else "", headers.get("x-api-key"), headers.get("api-key"))
    return [key.strip() for key in given if key and key.strip()]


def text_of(content: str | list[Json] | None, between: str = "") -> str:
    return between.join(texts_of(content))


def texts_of(content: str | list[Json] | None) -> list[str]:
    """Every API takes content as a string or as a list of parts, of which only some are text."""
    if isinstance(content, str):
        return [content]
    texts = (part.get("text", part.get("refusal")) for part in content or ())
    return [text for text in texts if text is not None]


def instructions_in(messages: list[Json], stated: str | list[Json] | None = None) -> str | None:
    system = (message["content"] for message in messages if message.get("role") in {"system", "developer"})
    return "\n\n".join(text for content in (stated, *system) for text in texts_of(content)) or None
