"""The sentence that a writer meant, when what they wrote is nearly one.

A wrong suggestion is worse than none, so sentences are compared by the words that carry their meaning.
A word may be misspelt, added or left out, but a short sentence with another verb is another sentence.
"""

import re
from difflib import SequenceMatcher
from functools import cache
from typing import Any

from turnspec.gherkin.known_steps import KEYWORDS, definitions, readable

_FILLERS = {"the", "a", "an", "is", "are", "was", "be", "has", "have", "will", "should", "does", "to", "s"}
_SYNONYMS = {
    "reader": ("user", "customer", "visitor", "i"),
    "model": ("assistant", "bot", "llm", "ai"),
    "answer": ("reply", "replies", "response", "respond", "responds"),
    "ask": ("types", "sends"),
    "contain": ("include", "includes"),
    "press": ("click", "clicks", "taps", "hits"),
    "never": ("not", "no"),
}
_OUR_WORDS = {theirs: ours for ours, words in _SYNONYMS.items() for theirs in words}
_VALUE = re.compile(r'"[^"]*"|“[^”]*”|\{.*?\}|\b\d[\d,.]*')
_ENOUGH, _ENOUGH_DESPITE_ANOTHER_WORD = 0.75, 0.8


def nearest_sentence(step: Any) -> str | None:
    written = _words(step.name)
    quoted = bool(re.search('["“]', step.name))
    scores = {}
    for definition in definitions():
        sentence = readable(definition.pattern)
        words, wants_text = _words(sentence), '"' in sentence
        score = _likeness(written, words)
        if sentence.endswith('"') and not quoted and len(words) > 1 and written[: len(words)] == words:
            lacks_only_quotes = step.name.lower().startswith(sentence.partition('"')[0].lower())
            score = max(score, _ENOUGH * lacks_only_quotes)
        if score:
            keyword = "" if definition.step_type == "step" else f"{KEYWORDS[definition.step_type]} "
            fits = definition.step_type in {"step", step.step_type}
            as_typed = len({*sentence.split()} & {*step.name.lower().split()})  # and not as a synonym
            scores[keyword + sentence] = (score, wants_text == quoted, fits, as_typed)
    return max(scores, key=scores.__getitem__, default=None)


def _words(sentence: str) -> list[str]:
    words = re.findall(r"[^\W_]+", re.sub(r"n['\u2019]t\b", " not", _VALUE.sub(" ", sentence).lower()))
    return [_OUR_WORDS.get(word, word) for word in words if word not in _FILLERS]


def _likeness(written: list[str], known: list[str]) -> float:
    """The share of both sentences' words that they have in common, or 0 if that is too little."""
    if ("never" in written) != ("never" in known) or len(written) > 2 * len(known):
        return 0
    missing = list(known)
    for word in written:
        if same := next((each for each in missing if _alike(word, each)), None):
            missing.remove(same)
    shared = len(known) - len(missing)
    score = 2 * shared / (len(written) + len(known) or 1)
    replaced = missing and shared < len(written)
    return score if score >= (_ENOUGH_DESPITE_ANOTHER_WORD if replaced else _ENOUGH) else 0


@cache
def _alike(one: str, other: str) -> bool:
    stems = {re.sub(r"(ed|ing|es|s|e)$", "", word) for word in (one, other)}
    if len(stems) == 1 or sorted(one) == sorted(other):
        return True
    return one[0] == other[0] and SequenceMatcher(None, one, other).ratio() >= 0.8
