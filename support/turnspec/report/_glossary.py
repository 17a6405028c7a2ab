"""The sentences that behave knows, from its step registry."""

import re
from collections import defaultdict
from difflib import get_close_matches
from typing import Any

from behave.step_registry import registry

from turnspec.report._results import Sentence, Step

_KEYWORDS = {"given": "Given", "when": "When", "then": "Then", "step": "Any"}


def _readable(pattern: str) -> str:
    """`{count:Number}` is `{count}` to someone writing a scenario, and `{:Number}` is `{number}`."""
    return re.sub(r"\{(\w*):([^{}]*)\}", lambda blank: f"{{{blank[1] or blank[2].lower()}}}", pattern)


def nearest_sentence(step: Any) -> str | None:
    known = {
        _readable(definition.pattern): keyword
        for kind, keyword in sorted(_KEYWORDS.items(), key=lambda entry: entry[0] == step.step_type)
        for definition in registry.steps[kind]
    }
    # What a writer puts between quotes says nothing about which sentence they meant.
    blanked = {re.sub(r'"[^"]*"', '""', pattern): pattern for pattern in known}
    for match in get_close_matches(re.sub(r'"[^"]*"', '""', step.name), blanked, n=1, cutoff=0.5):
        pattern = blanked[match]
        return pattern if known[pattern] == "Any" else f"{known[pattern]} {pattern}"
    return None


class Glossary:
    """Finds each step's definition, and keeps the first use of each as its example."""

    def __init__(self) -> None:
        self._matches: dict[tuple[str, str], tuple[Any, list[tuple[int, int]]]] = {}
        self._examples: dict[Any, dict[str, Any]] = {}
        self._keywords: dict[Any, dict[str, None]] = defaultdict(dict)  # in order of first use

    def values_in(self, step: Any) -> list[tuple[int, int]]:
        return self._match(step)[1]

    def note_use(self, step: Any, shown: Step, used_in: str, scenario_id: str | None = None) -> None:
        definition = self._match(step)[0]
        self._examples.setdefault(definition, {"example": shown, "used_in": used_in, "scenario": scenario_id})
        self._keywords[definition][_KEYWORDS[step.step_type]] = None

    def sentences(self) -> list[Sentence]:
        """A sentence that behave accepts after any keyword is filed under the one it is first used with."""
        sentences = []
        for kind, registered_as in _KEYWORDS.items():
            for definition in registry.steps[kind]:
                first_use = self._examples.get(definition, {})
                keyword, *also = self._keywords[definition] or [registered_as]
                pattern = _readable(definition.pattern)
                sentences.append(Sentence(keyword=keyword, also=also, pattern=pattern, **first_use))
        return sorted(sentences, key=lambda sentence: sentence.pattern.casefold())

    def _match(self, step: Any) -> tuple[Any, list[tuple[int, int]]]:
        key = (step.step_type, step.name)
        if key not in self._matches:
            definition = registry.find_step_definition(step)
            arguments = (definition.match(step.name).arguments or []) if definition else []
            spans = sorted((each.start, each.end) for each in arguments if each.start < each.end)
            self._matches[key] = (definition, spans)
        return self._matches[key]
