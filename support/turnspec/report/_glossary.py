"""The sentences that behave knows, from its step registry."""

import re
from difflib import get_close_matches
from typing import Any

from behave.step_registry import registry

from turnspec.report._results import Sentence, Step

_KEYWORDS = {"given": "Given", "when": "When", "then": "Then", "step": "Any"}


def _readable(pattern: str) -> str:
    """`{count:d}` is `{count}` to someone writing a scenario."""
    return re.sub(r"\{(\w*):[^{}]*\}", r"{\1}", pattern)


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
        self._examples: dict[Any, tuple[Step, str | None]] = {}

    def values_in(self, step: Any) -> list[tuple[int, int]]:
        return self._match(step)[1]

    def lacks_example_of(self, step: Any) -> bool:
        return self._match(step)[0] not in self._examples

    def note_use(self, step: Any, shown: Step, scenario_id: str | None = None) -> None:
        self._examples.setdefault(self._match(step)[0], (shown, scenario_id))

    def sentences(self) -> list[Sentence]:
        sentences = []
        for kind, keyword in _KEYWORDS.items():
            for definition in sorted(registry.steps[kind], key=lambda each: each.pattern.casefold()):
                example, scenario = self._examples.get(definition, (None, None))
                pattern = _readable(definition.pattern)
                sentences.append(
                    Sentence(keyword=keyword, pattern=pattern, example=example, scenario=scenario)
                )
        return sentences

    def _match(self, step: Any) -> tuple[Any, list[tuple[int, int]]]:
        key = (step.step_type, step.name)
        if key not in self._matches:
            definition = registry.find_step_definition(step)
            arguments = (definition.match(step.name).arguments or []) if definition else []
            spans = sorted((each.start, each.end) for each in arguments if each.start < each.end)
            self._matches[key] = (definition, spans)
        return self._matches[key]
