"""The results file. Every page, summary and JUnit file is drawn from it alone."""

import json
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from turnspec.harness._record import (
    Failure,
    Measure,
    ModelCall,
    Moment,
    ScenarioStatus,
    SeenFrame,
    SeenText,
)

StepStatus = Literal["passed", "failed", "expected_failure", "error", "not_checked", "not_run"]


class _Part(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Gap(_Part):
    """Stands in a list for the entries that were cut from it."""

    cut: int


class Item(_Part):
    """One output item, reduced to what a conversation shows."""

    type: str
    name: str | None = None
    text: str = ""
    success: bool | None = None


class Turn(_Part):
    prompt: str | None
    status: str | None  # None when the reader saw no Response
    model: str | None = None
    finish_reason: str | None = None
    error: str | None = None
    usage: dict[str, int] = {}
    items: list[Item | Gap] = []
    text: list[SeenText] = []
    frames: list[SeenFrame | Gap] = []


class Excerpt(_Part):
    """A scenario's evidence, cut to size and with secrets hidden."""

    turns: list[Turn | Gap] = []
    timeline: list[Moment | Gap] = []
    model_calls: list[ModelCall | Gap] = []
    measures: list[Measure] = []


class Step(_Part):
    keyword: str
    text: str
    values: list[tuple[int, int]] = []  # where in `text` the sentence's blanks were filled in
    doc_string: str | None = None
    table: list[list[str]] = []  # headings first
    background: bool = False
    status: StepStatus = "not_run"
    note: str | None = None


class Scenario(_Part):
    id: str
    feature: str
    rule: str | None
    example: str  # the id of the Example that it plays, which an outline's rows share
    name: str
    tags: list[str]
    status: ScenarioStatus
    location: str
    rerun: str
    seconds: float = 0
    row: dict[str, str] = {}  # its cells, if it is a row of an outline
    row_group: str = ""  # the name of that row's Examples table
    reason: str | None = None
    failure: Failure | None = None
    steps: list[Step] = []
    evidence: Excerpt = Excerpt()

    @property
    def title(self) -> str:
        """The name, with an outline's row told by its cells where behave gives its number."""
        if not self.row:
            return self.name
        name = self.name.rsplit(" -- @", 1)[0]
        cells = ", ".join(cell for cell in self.row.values() if cell not in name)
        return f"{name} ({cells if len(cells) <= 60 else cells[:59] + '…'})" if cells else name

    @property
    def unchecked_steps(self) -> list[Step]:
        return [step for step in self.steps if step.status == "not_checked"]


class Section(_Part):
    id: str
    name: str
    description: list[str] = []  # paragraphs
    tags: list[str] = []


class Example(Section):
    outline: list[Step] = []  # the steps with their <placeholders>; empty for a plain scenario


class Rule(Section):
    """A promise. Scenarios outside any rule make one promise, named after their feature."""

    background: list[Step] = []
    examples: list[Example]


class Feature(Section):
    file: str
    background: list[Step] = []
    rules: list[Rule]


class Sentence(_Part):
    keyword: str
    also: list[str] = []  # other keywords that the features use it with
    pattern: str
    example: Step | None = None
    used_in: str | None = None  # the name of the example's scenario
    scenario: str | None = None  # its id, if it is in this report
    section: str = ""  # such as Core
    subject: str = ""
    meaning: str | None = None


class Results(_Part):
    format: Literal[1] = 1
    started_at: datetime
    seconds: float
    backend: str | None = None
    store: str | None = None
    problem: str | None = None
    dry_run: bool = False
    interrupted: bool = False
    files_left_out: list[str] = []
    preface: list[str] = []  # paragraphs
    features: list[Feature]
    scenarios: list[Scenario]
    glossary: list[Sentence] = []

    @model_validator(mode="after")
    def _every_scenario_has_a_place(self) -> Self:
        rules = [rule for feature in self.features for rule in feature.rules]
        places = {example.id for rule in rules for example in rule.examples}
        if strays := places ^ {scenario.example for scenario in self.scenarios}:
            raise ValueError(f"features and scenarios disagree about the example {min(strays)!r}")
        return self

    @property
    def counts(self) -> Counter[ScenarioStatus]:
        return Counter(scenario.status for scenario in self.scenarios)

    @property
    def exit_code(self) -> int:
        """0 if no promise was broken, 1 if one was, 2 if the run could not tell."""
        counts = self.counts
        if counts["failed"] and not self.problem:  # a problem with the run puts its failures in doubt
            return 1
        nothing_ran = counts["not_run"] == len(self.scenarios)
        return 2 if counts["error"] or self.problem or self.interrupted or nothing_ran else 0

    @classmethod
    def read(cls, path: Path) -> Self:
        """Raises OSError, or a ValueError that says in one line what is wrong with the file."""
        try:
            data = json.loads(path.read_bytes())
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{path} is not JSON: {error}") from error
        found = data.get("format") if isinstance(data, dict) else None
        if found is None:
            raise ValueError(f'{path} is not a turnspec results file: it has no "format"')
        if found != 1:
            raise ValueError(f"{path} is in format {found!r}, and this release reads format 1")
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"])) or "the top"
            raise ValueError(f"{path} is damaged at {where}: {first['msg']}") from error
