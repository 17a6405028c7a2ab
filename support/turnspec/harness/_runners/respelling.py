"""Steps typed in a hurry: another letter case, stray spaces, curly quotes or a full stop."""

import re
from collections.abc import Iterable
from copy import copy
from typing import Any

from behave.step_registry import registry

from turnspec.harness.sentences import VALUE_WORDS

_PART = re.compile(r'(?P<value>"(?:[^"\\]|\\.)*"|\{.*)|“(?P<curly>[^”"]*)”|(?P<word>\w+)|\s+')


class Respeller:
    """Changes a step only if it matches no sentence as it stands and one afterwards. Values stay as typed."""

    def __init__(self) -> None:
        sentences = (each.pattern for steps in registry.steps.values() for each in steps)
        parts = (part for sentence in sentences for part in _PART.finditer(re.sub(r"\{.*?\}", "", sentence)))
        words = sorted({*(part["word"] for part in parts if part["word"]), *VALUE_WORDS})
        self._spellings = {word.lower(): word for word in words}  # lower case sorts last, and so wins

    def respell(self, steps: Iterable[Any]) -> None:
        for step in steps:
            tidy = copy(step)
            tidy.name = _PART.sub(self._tidied, step.name.removesuffix(".")).strip()
            if tidy.name != step.name and not _is_defined(step) and _is_defined(tidy):
                step.name = tidy.name

    def _tidied(self, part: re.Match[str]) -> str:
        if word := part["word"]:
            return self._spellings.get(word.lower(), word)
        return part["value"] or (" " if part["curly"] is None else f'"{part["curly"]}"')


def _is_defined(step: Any) -> bool:
    return registry.find_step_definition(step) is not None
