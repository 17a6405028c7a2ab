"""The parts of an answer that are not text: citations, cards, files and state."""

import json
from collections.abc import Iterable
from contextlib import suppress
from copy import deepcopy
from typing import Any, Literal, NamedTuple

from pydantic import Field

from turnspec.protocol import Response

PartKind = Literal["citation", "card", "file", "state"]

# The event of a frame that a page's script was sent. Nothing in it is shown for being there.
RECEIVED = ":received"


class Part(NamedTuple):
    kind: PartKind
    name: str  # its type in the protocol, or its name under [frames.shows]
    value: Any
    key: str = ""  # a later part with this name and key takes its place
    transient: bool = False  # no client keeps it, so no resumed stream and no store need have it
    is_patch: bool = False  # its value is a JSON Patch to the part whose place it takes
    described: bool = False  # by [frames.shows], which says nothing of the store
    at: float = 0

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else json.dumps(self.value, ensure_ascii=False)

    def is_called(self, name: str) -> bool:
        own = self.name.casefold()
        return name.casefold() in {own, own.removeprefix("data-"), *[self.kind] * (not self.described)}


class StoredResponse(Response):
    """From a store whose `parts` can be read."""

    parts: list[Any] = Field(default=[], exclude=True)
    unread: set[str] = Field(default=set(), exclude=True)  # types of item that the suite cannot find in it


def left_with(parts: Iterable[Part]) -> list[Part]:
    """What a client holds after all of these. An update keeps the place and the time of its first version."""
    held: dict[object, Part] = {}
    for place, part in enumerate(part for part in parts if not part.transient):
        slot = (part.name, part.key) if part.key else place
        first = held.get(slot)
        value = _patched(first.value if first else {}, part.value) if part.is_patch else deepcopy(part.value)
        held[slot] = (first or part)._replace(value=value, is_patch=False)
    return [*held.values()]


def _patched(value: Any, patch: Any) -> Any:
    import jsonpatch  # noqa: PLC0415 - few backends send a patch

    with suppress(Exception):  # clients skip a patch that fails, in whatever way
        return jsonpatch.JsonPatch(deepcopy(patch)).apply(value, in_place=True)
    return value
