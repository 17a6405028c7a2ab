"""The results file. Every page, summary and JUnit file is drawn from it alone."""

import json
import re
from collections import Counter
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from turnspec.common.validation import first_problem
from turnspec.harness.capabilities import TAG_PREFIX
from turnspec.harness.outcome import (
    PARTICULARS,
    Failure,
    Measure,
    ModelCall,
    Moment,
    ScenarioStatus,
    SeenFrame,
    SeenText,
    SentRequest,
    Unclaimed,
)
from turnspec.harness.outcome import Gap as Gap  # noqa: PLC0414 - part of the results file
from turnspec.report._findings import Finding, findings_of, suggestions_of
from turnspec.report.advice import Advice

StepStatus = Literal["passed", "failed", "expected_failure", "suggestion", "error", "not_checked", "not_run"]
_KINDS_IN_EARLIER_FILES = {
    "The reader was sent the backend's key": "key",
    "The reader was sent a stack trace": "stack trace",
}


def is_reference(backend: str | None) -> bool:
    """A run that started no backend names none, and its report leaves nothing out."""
    return backend in {None, "", "the reference pipeline"}


class _Part(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Item(_Part):
    """One output item, reduced to what a conversation shows."""

    type: str
    name: str | None = None
    text: str = ""
    success: bool | None = None
    at_ms: float | None = None  # when it reached the reader


class TurnExcerpt(_Part):
    prompt: str | None
    status: str | None  # None when the reader saw no Response
    number: int | None = None  # by which a moment names its turn
    deeds: list[str] = []  # what else the reader did to begin it
    conversation: int = 0
    asked_at_ms: float | None = None
    ended_at_ms: float | None = None
    model: str | None = None
    finish_reason: str | None = None
    error: str | None = None
    usage: dict[str, int] = {}
    items: list[Item | Gap] = []
    text: list[SeenText] = []
    frames: list[SeenFrame | Gap] = []


class LogLine(_Part):
    text: str
    error: bool = False  # whether an error begins here


class Excerpt(_Part):
    """A scenario's evidence, cut to size and with secrets hidden."""

    turns: list[TurnExcerpt | Gap] = []
    timeline: list[Moment | Gap] = []
    model_calls: list[ModelCall | Gap] = []
    requests: list[SentRequest | Gap] = []
    measures: list[Measure] = []
    log: str = ""  # what the backend logged during the scenario
    log_errors: list[LogLine | Gap] = []  # the lines of it around each error
    screenshots: list[str] = []  # WebP, in base64
    screenshots_withheld: int = 0  # since a secret was on the page
    in_full: dict[str, str] = {}  # by its label, each text that the failure has only a part of

    @property
    def logged_errors(self) -> list[str]:
        lines = (line.text.strip() for line in self.log_errors if isinstance(line, LogLine) and line.error)
        return list({PARTICULARS.sub("", line): line for line in lines}.values())  # once, whatever its ids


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

    @property
    def stopped_at(self) -> Step | None:
        return next(
            (step for step in self.steps if step.status not in {"passed", "not_checked", "not_run"}), None
        )

    @property
    def stopped_in_the_setting(self) -> bool:
        """Whether the step that failed only sets the scene."""
        if (stopped := self.stopped_at) is None:
            return False
        keywords = [step.keyword for step in self.steps[: self.steps.index(stopped) + 1]]
        return [each for each in keywords if each not in {"And", "But", "*"}][-1:] == ["Given"]

    @property
    def compares_texts(self) -> bool:
        """Whether its failure is that one text is not another."""
        failure = self.failure
        return (
            failure is not None
            and None not in (failure.expected, failure.seen)
            and failure.expected != failure.seen
        )

    @property
    def expected_and_seen(self) -> tuple[str, str]:
        """They always differ. Where no two texts do, they are the step and the message."""
        failure = self.failure or Failure(message="")
        if self.compares_texts:
            return failure.expected or "", failure.seen or ""
        wanted = self.stopped_at.text if self.stopped_at else self.rule or self.feature
        if failure.seen_in:  # a law's own steps were not what failed
            wanted = self.rule or wanted
        if failure.cause == "crash":
            return "the backend keeps running", failure.message
        seen = failure.message + (f"\nWhat there was: “{failure.seen}”" if failure.seen else "")
        expected = wanted if failure.expected in {failure.seen, seen} else failure.expected or wanted
        return expected, seen if seen and seen != expected else "It did not hold."

    @property
    def places(self) -> list[str]:
        """The scenarios in which its failure was seen. For a law, those are others."""
        seen_in = self.failure.seen_in if self.failure else []
        return [place.rpartition(" (")[0] or place for place in seen_in] or [self.title]

    @property
    def needs(self) -> list[str]:
        tags = map(str.lower, self.tags)
        return [tag.removeprefix(TAG_PREFIX) for tag in tags if tag.startswith(TAG_PREFIX)]

    def goes_without(self, capability: str) -> bool:
        """Whether it, or a step of it, was not checked for want of this, given that the backend lacks it."""
        reasons = [self.reason or "", *(step.note or "" for step in self.unchecked_steps)]
        by_tag = self.status == "unsupported" and capability in self.needs
        return by_tag or any(f"({capability})" in reason for reason in reasons)

    @property
    def is_only_ours(self) -> bool:
        """Whether it went unplayed and is about turnspec's own pipeline: no part of a stranger's report."""
        return "reference" in self.needs and self.status in {"unsupported", "not_run"}


class Section(_Part):
    id: str
    name: str
    description: list[str] = []  # paragraphs
    tags: list[str] = []
    advice: Advice = Advice()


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


class Comparison(_Part):
    """What changed since the baseline. The lists hold the ids of scenarios."""

    started_at: datetime  # of the baseline's run
    newly_broken: list[str] = []
    still_broken: list[str] = []
    mended: list[str] = []


class Results(_Part):
    format: Literal[1] = 1
    started_at: datetime
    seconds: float
    backend: str | None = None
    store: str | None = None
    problem: str | None = None
    notice: str | None = None  # what a later edition would add
    dry_run: bool = False
    interrupted: bool = False
    files_left_out: list[str] = []
    preface: list[str] = []  # paragraphs
    features: list[Feature]
    scenarios: list[Scenario]
    glossary: list[Sentence] = []
    findings: list[Finding] = []  # always worked out from the scenarios
    suggestions: list[Finding] = []  # as are these
    baseline: Comparison | None = None
    claims: list[str] = []
    unclaimed: list[Unclaimed] = []
    unserved: list[str] = []  # requests that the scripted provider could not serve
    is_guarded: bool = False  # whether the suite started the backend behind its proxy
    refused_hosts: list[str] = []
    reached_hosts: list[str] = []
    sends_no_history: bool = False
    cold_routes: list[str] = []
    words: dict[str, str] = {}  # each with its meaning

    @model_validator(mode="after")
    def _every_scenario_has_a_place(self) -> Self:
        rules = [rule for feature in self.features for rule in feature.rules]
        places = {example.id for rule in rules for example in rule.examples}
        if strays := places ^ {scenario.example for scenario in self.scenarios}:
            raise ValueError(f"features and scenarios disagree about the example {min(strays)!r}")
        listed = [*self.baseline.newly_broken, *self.baseline.mended] if self.baseline else []
        if strays := set(listed) - {scenario.id for scenario in self.scenarios}:
            raise ValueError(f"the baseline names a scenario that is not there: {min(strays)!r}")
        self.findings, self.suggestions = findings_of(self), suggestions_of(self)
        return self

    @property
    def counts(self) -> Counter[ScenarioStatus]:
        return Counter(scenario.status for scenario in self.scenarios)

    @property
    def exit_code(self) -> int:
        """0 if no promise was broken, 1 if one was, 2 if the run could not tell.

        With a baseline, only what is newly broken counts as broken.
        """
        counts = self.counts
        broken = self.baseline.newly_broken if self.baseline else counts["failed"]
        if broken and not self.problem:  # a problem with the run puts its failures in doubt
            return 1
        return 2 if counts["error"] or self.dry_run or self.why_inconclusive else 0

    @property
    def why_inconclusive(self) -> str | None:
        """What keeps the run as a whole from passing, whatever became of each scenario."""
        if self.problem or self.interrupted:
            return self.problem or "The run was interrupted."
        checked_nothing = self.counts.keys() <= {"unsupported", "not_run"}
        return "Nothing was checked." if checked_nothing and not self.dry_run else None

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
            return cls.model_validate(_with_kinds_named(data))
        except ValidationError as error:
            where, why = first_problem(error)
            raise ValueError(f"{path} is damaged at {where or 'the top'}: {why}") from error


def _with_kinds_named(data: dict[str, Any]) -> dict[str, Any]:
    """A file from an earlier release tells of a crash, or of a kind of leak, only in a failure's message."""
    with suppress(AttributeError, KeyError, TypeError):  # validation says what is wrong with a damaged file
        for failure in filter(None, (scenario.get("failure") for scenario in data["scenarios"])):
            message = failure["message"]
            if "findings" not in data and re.search(
                r"(?m)^The backend (exited with|no longer answers)", message
            ):
                failure["cause"] = "crash"
            for words, kind in _KINDS_IN_EARLIER_FILES.items():
                if message.startswith(words):
                    failure.setdefault("kind", kind)
    return data
