"""Arranges behave's features as the chapters of a manual."""

import re
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path
from typing import Any

from behave import model

from turnspec.gherkin.outcomes import outcome_of
from turnspec.harness.outcome import Outcome, RunFacts
from turnspec.report._excerpt import excerpts_of, thin_out_screenshots
from turnspec.report.advice import split_advice
from turnspec.report.glossary import Glossary
from turnspec.report.results import Example, Feature, Rule, Scenario, Step
from turnspec.report.scenario import scenario_result, step_as_written
from turnspec.report.text import Censor

_PAGE_IDS = {"verdict", "findings", "contents", "words", "glossary", "manual", "search", "not-checked"}
_DEFINITION = re.compile(r"^[-*] +\*\*([^*]+)\*\*: *(.+(?:\n +\S.*)*)", re.MULTILINE)


def _readme_in(folder: Path) -> str:
    readme = folder / "README.md"
    return readme.read_text(encoding="utf-8-sig", errors="replace") if readme.is_file() else ""


def preface_to(features: list[Any]) -> list[str]:
    """The paragraphs that open the README beside the features, up to its first list or second heading."""
    text = _readme_in(Path(features[0].filename).parent) if features else ""
    paragraphs = re.split(r"\n\s*\n", re.sub(r"\A\s*# .*", "", text).strip())
    return list(takewhile(re.compile(r"(?!\d+\. )(\*\*)?\w").match, paragraphs))


def words_defined_in(folders: Iterable[Path]) -> dict[str, str]:
    """The entries shaped `- **word**: meaning` in the folders' READMEs. A later folder has the last word."""
    entries = (entry for folder in folders for entry in _DEFINITION.findall(_readme_in(folder)))
    return {word.strip(): " ".join(meaning.split()) for word, meaning in entries}


def in_reading_order(features: Iterable[Any]) -> list[Any]:
    """The happy path, then the files in the order that a README beside them names them, then the rest."""

    def place(feature: Any) -> tuple[bool, float, str]:
        path = Path(feature.filename)
        mention = re.search(rf"(?<![\w-]){re.escape(path.name)}", _readme_in(path.parent))
        return path.stem != "happy_path", mention.start() if mention else float("inf"), path.name

    return sorted(features, key=place)


def _paragraphs(statement: Any, source: list[str]) -> list[str]:
    """A parsed description has lost its blank lines, so they are looked up in the file."""
    lines, at = [], statement.line
    for line in statement.description:
        passed = list(takewhile(lambda text: not text or text.startswith("#"), source[at:]))
        at += len(passed) + 1
        lines += ["", line] if "" in passed else [line]
    return [paragraph.strip() for paragraph in "\n".join(lines).split("\n\n") if paragraph.strip()]


class Chapters:
    def __init__(self, features: list[Any], facts: RunFacts) -> None:
        self.scenarios: list[Scenario] = []
        self.glossary = Glossary()
        self._facts = facts
        self._censor = Censor()
        self._ids = set(_PAGE_IDS)
        self._source: list[str] = []
        self._outcomes: list[Outcome] = []
        self.features = [self._feature(feature) for feature in in_reading_order(features)]
        for scenario, excerpt in zip(self.scenarios, excerpts_of(self._outcomes, self._censor), strict=True):
            scenario.evidence = excerpt
        thin_out_screenshots(self.scenarios)

    def _id(self, name: str) -> str:
        """Made from the words, so that a link outlives edits elsewhere in the file."""
        slug = "-".join(re.findall(r"[^\W_]+", self._censor.hide(name).lower()))[:80].strip("-") or "untitled"
        unique, repeats = slug, 1
        while unique in self._ids:
            repeats += 1
            unique = f"{slug}-{repeats}"
        self._ids.add(unique)
        return unique

    def _section(self, statement: Any) -> dict[str, Any]:
        tags = [tag for tag in map(str, statement.tags) if "<" not in tag]
        description, advice = split_advice(map(self._censor.hide, _paragraphs(statement, self._source)), tags)
        return {
            "id": self._id(statement.name),
            "name": self._censor.hide(statement.name),
            "description": description,
            "tags": tags,
            "advice": advice,
        }

    def _step(self, step: Any, shown: Step | None = None) -> Step:
        shown = shown or step_as_written(step, self._censor)
        if shown.text == step.name:
            shown.values = self.glossary.values_in(step)
        return shown

    def _background(self, container: Any) -> list[Step]:
        steps = container.background.steps if container.background else []
        return [*map(self._step, steps)]

    def _feature(self, feature: Any) -> Feature:
        path = Path(feature.filename)
        # The file may have been moved or edited while the scenarios ran.
        text = path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
        self._source = [line.strip() for line in text.splitlines()]
        section = self._section(feature)
        loose = self._examples(feature)
        rules = [Rule(id=self._id(feature.name), name=section["name"], examples=loose)] if loose else []
        rules += [
            Rule(**self._section(rule), background=self._background(rule), examples=self._examples(rule))
            for rule in feature.rules
        ]
        return Feature(**section, file=feature.filename, background=self._background(feature), rules=rules)

    def _examples(self, container: Any) -> list[Example]:
        examples = []
        for written in container.run_items:
            if isinstance(written, model.ScenarioOutline):
                if written.scenarios:
                    examples.append(self._outline(written))
            elif isinstance(written, model.Scenario):
                example = Example(**self._section(written))
                self._add(written, example, example.id)
                examples.append(example)
        return examples

    def _outline(self, outline: Any) -> Example:
        steps = [step_as_written(step, self._censor) for step in outline.steps]
        for step in steps:
            step.values = [match.span() for match in re.finditer(r'<[^<>"]+>', step.text)]
        example = Example(**self._section(outline), outline=steps)
        groups = {row.line: table.name for table in outline.examples for row in table.table or []}
        for number, scenario in enumerate(outline.scenarios, 1):
            result = self._add(scenario, example, self._id(f"{example.id[:70]} row {number}"))
            result.row_group = groups[scenario.line]
        return example

    def _add(self, scenario: Any, example: Example, scenario_id: str) -> Scenario:
        result = scenario_result(scenario, self._facts, self._censor)
        result.id, result.example = scenario_id, example.id
        self._outcomes.append(outcome_of(scenario))
        for step, shown in zip(scenario.all_steps, result.steps, strict=True):
            self._step(step, shown)
            self.glossary.note_use(step, scenario.effective_tags, shown, example.name, scenario_id)
        self.scenarios.append(result)
        return result
