"""The sentences that behave knows: the core first, then by subject, with the pipeline's own apart."""

import inspect
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from turnspec.gherkin.known_steps import KEYWORDS, definition_of, definitions, readable, step_from
from turnspec.harness.capabilities import TAG_PREFIX
from turnspec.report._core_sentences import CORE, OTHER_EXAMPLES
from turnspec.report.results import Sentence, Step
from turnspec.report.scenario import step_as_written
from turnspec.report.text import Censor

_SECTIONS = _CORE, _OWN, _MORE, _PIPELINE = ("Core", "Your own", "More", "The reference pipeline's own")
_NOT_PORTABLE = {"needs.reference", "needs.contract"}


class Use(BaseModel):
    """A sentence, as some scenario has it."""

    pattern: str
    keyword: str
    is_portable: bool
    needs: set[str]  # by its scenario's tags
    example: Step
    used_in: str


class Glossary:
    """Finds each step's definition, and keeps the first use of each as its example."""

    def __init__(self) -> None:
        self._matches: dict[tuple[str, str], tuple[Any, list[tuple[int, int]]]] = {}
        self._examples: dict[Any, dict[str, Any]] = {}
        self._keywords: dict[Any, dict[str, None]] = defaultdict(dict)  # in order of first use
        self._portable: set[Any] = set()

    def values_in(self, step: Any) -> list[tuple[int, int]]:
        return self._match(step)[1]

    def note_use(self, step: Any, tags: Collection[str], shown: Step, used_in: str, scenario: str) -> None:
        """For a scenario that is in the report, by its id."""
        definition = self._match(step)[0]
        self._keywords[definition][KEYWORDS[step.step_type]] = None
        if _NOT_PORTABLE.isdisjoint(tags):
            self._portable.add(definition)
        self._examples.setdefault(definition, {"example": shown, "used_in": used_in, "scenario": scenario})

    def use_of(self, step: Any, scenario: Any, censor: Censor) -> Use | None:
        (definition, values), example = self._match(step), step_as_written(step, censor)
        example.values = values if example.text == step.name else []
        return definition and Use(
            pattern=definition.pattern,
            keyword=KEYWORDS[step.step_type],
            needs={tag.removeprefix(TAG_PREFIX) for tag in scenario.effective_tags if TAG_PREFIX in tag},
            is_portable=_NOT_PORTABLE.isdisjoint(scenario.effective_tags),
            example=example,
            used_in=censor.hide(scenario.name).split(" -- @")[0],
        )

    def borrow(self, uses: Iterable[Use]) -> None:
        known = {each.pattern: each for each in reversed(definitions())}
        for use in (use for use in uses if use.pattern in known):
            definition = known[use.pattern]
            self._keywords[definition][use.keyword] = None
            self._portable |= {definition} if use.is_portable else set()
            self._examples.setdefault(definition, {"example": use.example, "used_in": use.used_in})

    def sentences(self) -> list[Sentence]:
        core = self._core()
        for definition, example in map(self._example, OTHER_EXAMPLES):
            if definition not in self._examples:
                self._examples[definition] = {"example": example}
                self._portable.add(definition)
        listed = (each for each in definitions() if getattr(each.func, "subject", None) != "")
        rest = [self._sentence(definition) for definition in listed if definition not in core]
        rest.sort(key=lambda each: (_SECTIONS.index(each.section), each.subject))
        return [*core.values(), *rest]

    def _core(self) -> dict[Any, Sentence]:
        core = {}
        for subject, meanings in CORE.items():
            for example, meaning in meanings.items():
                definition, step = self._example(example)
                if definition and _is_ours(definition):
                    core[definition] = sentence = self._sentence(definition)
                    sentence.section, sentence.subject, sentence.meaning = _CORE, subject, meaning
                    sentence.keyword, sentence.also = step.keyword, []
                    if step.values:
                        sentence.example, sentence.scenario = step, None
        return core

    def _example(self, line: str) -> tuple[Any, Step]:
        keyword, _, text = line.partition(" ")
        definition, values = self._match(step_from(text))
        return definition, Step(keyword=keyword, text=text, values=values)

    def _sentence(self, definition: Any) -> Sentence:
        """A sentence that behave accepts after any keyword is filed under the one it is first used with."""
        usual = getattr(definition.func, "usual_keyword", definition.step_type)
        keyword, *also = self._keywords[definition] or [KEYWORDS[usual]]
        if not _is_ours(definition):
            section = _OWN
        else:
            section = _PIPELINE if definition in self._examples.keys() - self._portable else _MORE
        return Sentence(
            keyword=keyword,
            also=also,
            pattern=readable(definition.pattern),
            section=section,
            subject=_subject(definition),
            **self._examples.get(definition, {}),
        )

    def _match(self, step: Any) -> tuple[Any, list[tuple[int, int]]]:
        key = (step.step_type, step.name)
        if key not in self._matches:
            definition = definition_of(step)
            arguments = (definition.match(step.name).arguments or []) if definition else []
            spans = sorted((each.start, each.end) for each in arguments if each.start < each.end)
            self._matches[key] = (definition, spans)
        return self._matches[key]


def _is_ours(definition: Any) -> bool:
    return hasattr(definition.func, "subject")


def _subject(definition: Any) -> str:
    """Ours have one. For a project's own it is the first line of its file's docstring, or the file's name."""
    if _is_ours(definition):
        return str(definition.func.subject)
    module = getattr(inspect.unwrap(definition.func), "__globals__", {})
    described: str = module.get("__doc__") or Path(module.get("__file__", "steps")).name
    return described.strip().partition("\n")[0].removesuffix(".")
