"""The shape of a model call: what stays the same each time that a backend makes it for one purpose.

A shape has settings, which are compared whole, and the backend's own wording, which is kept as pairs of
neighbouring words. Two shapes are told apart only by the pairs that one has and the other lacks, and a call
is measured by how many of those it holds. So words that a call gains, such as a longer history or other
search results, count for nothing, and a date that changes costs a pair or two.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from turnspec.providers import PromptPart
from turnspec.replay._reply import ReceivedCall

_WORD = re.compile(r"[\w-]+")
_DIGIT = re.compile(r"\d")
# A shape with no wording of its own is matched this well by any call: less than a match, more than none.
_NO_WORDING = 0.35
_CLEAR_LEAD = 0.25
_PHRASES_IN_TWO_DATES = 10

Phrase = tuple[str, ...]


class _Settings(NamedTuple):
    path: str
    model: str
    streamed: bool
    tools: frozenset[str]
    structure: tuple[str, bool, frozenset[str]] | None


@dataclass(frozen=True, slots=True)
class Shape:
    settings: _Settings
    wording: frozenset[Phrase]

    def lead_over(self, rival: "Shape", call: "Shape") -> float:
        """Above 0 if the call is more like this shape than like the rival."""
        lead = _share(self.wording - rival.wording, call) - _share(rival.wording - self.wording, call)
        compared = zip(call.settings, self.settings, rival.settings, strict=True)
        votes = sum((seen == ours) - (seen == theirs) for seen, ours, theirs in compared)
        slight = len(self.wording ^ rival.wording) <= _PHRASES_IN_TWO_DATES
        clear = abs(lead) >= _CLEAR_LEAD
        # A reader may pick another model for the answer, so wording outweighs settings, unless it is slight.
        if slight:
            return votes or (lead if clear else 0)
        return lead if clear else votes or lead

    def is_matched_by(self, call: "Shape") -> bool:
        return call.settings == self.settings and len(self.wording - call.wording) <= len(self.wording) / 2

    def is_foreign(self, call: "Shape") -> bool:
        """Whether the call is made for another purpose, even though no such call has been seen before."""
        ours, theirs = self.settings, call.settings
        if theirs.structure not in {None, ours.structure}:
            return True
        # A backend may retry without streaming, or withhold its tools on the last step, in the same words.
        made_otherwise = ours.streamed != theirs.streamed or (bool(ours.tools) and not theirs.tools)
        return made_otherwise and _share(self.wording, call) < 0.5


def shape_of(call: ReceivedCall, without: Collection[str] = ()) -> Shape:
    """`without` is what the reader and the model said, which is no part of the backend's wording."""
    pieces = list(texts_in(call))
    for said in sorted(without, key=len, reverse=True):
        pieces = [piece for text in pieces for piece in text.split(said)]
    wording: set[Phrase] = set()
    for piece in pieces:
        words = ["#" if _DIGIT.search(word) else word for word in _WORD.findall(piece.casefold())]
        wording.update(pairwise(words))
        if len(words) == 1 or not without:  # a lone word, such as a label, is looked for anywhere
            wording.update((word,) for word in words)
    wanted = call.structure
    structure = wanted and (
        wanted.name,
        wanted.is_tool,
        frozenset((wanted.schema or {}).get("properties", ())),
    )
    streamed = bool(call.body.get("stream"))
    settings = _Settings(call.path, call.model, streamed, frozenset(call.tool_names), structure)
    return Shape(settings, frozenset(wording))


def texts_in(call: ReceivedCall) -> Iterator[str]:
    """What the model is told in the user's name, newest first, and then its instructions."""
    yield from (part.text for part in reversed(call.conversation) if isinstance(part, PromptPart))
    yield call.instructions or ""


def mentions(call: ReceivedCall, words: str) -> bool:
    """Whether the call's text, its model, or the name of the form that it demands holds these words."""
    wanted, sought = call.structure, plain(words)
    return any(sought in plain(text) for text in (call.model, wanted.name if wanted else "", *texts_in(call)))


def _share(wording: frozenset[Phrase], call: Shape) -> float:
    return len(wording & call.wording) / len(wording) if wording else _NO_WORDING


def plain(text: str) -> str:
    return " ".join(text.casefold().split())
