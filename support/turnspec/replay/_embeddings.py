"""Vectors for texts, with no model: texts that share words lie near each other."""

import hashlib
import re
import struct
from collections import Counter
from collections.abc import Iterator, Sequence
from math import hypot, log
from unicodedata import normalize

from turnspec.replay._refusal import Refused

_MOST_TEXTS = 2048
_MOST_DIMENSIONS = 8192
# Scripts that put no space between words are read in overlapping pairs of characters.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"(?=([{_UNSPACED}]{{2}}))|([^\W_{_UNSPACED}]+)")
_ENDING = re.compile(r"(?<=\w{3})(?:ies|ied|ing|ed|es|e|y|(?<!s)s)$")
_COMMON = re.compile(
    "an?|the|and|or|but|if|of|to|in|on|at|by|for|from|with|about|as|is|are|was|were|be|do|does|did|has|have|"
    "can|will|i|me|my|we|our|you|your|it|its|they|this|that|there|what|when|where|which|who|why|how|s|t"
)
_SLIGHT = 0.1
_PLACES = struct.Struct("<16i")  # a word adds to 16 places, so that no one collision makes two words alike


def vectors_for(texts: Sequence[str], size: int) -> list[list[float]]:
    if len(texts) > _MOST_TEXTS or not 0 < size <= _MOST_DIMENSIONS:
        raise Refused(
            f"At most {_MOST_TEXTS} texts and {_MOST_DIMENSIONS} dimensions are served.", kind="suite"
        )
    return [_vector(text, size) for text in texts]


def _vector(text: str, size: int) -> list[float]:
    sums = [0.0] * size
    for feature, weight in _features(text):
        for number in _PLACES.unpack(hashlib.blake2b(feature.encode(errors="replace")).digest()):
            sums[number % size] += weight * number / 2**31
    length = hypot(*sums)
    return [value and round(value / length, 8) for value in sums]


def _features(text: str) -> Iterator[tuple[str, float]]:
    yield f" {text}", _SLIGHT  # so that no two texts are equal, and one with no words has a direction
    for word, count in Counter(map("".join, _WORD.findall(normalize("NFKC", text).casefold()))).items():
        yield _ENDING.sub("", word), _SLIGHT if _COMMON.fullmatch(word) else 1 + log(count)
