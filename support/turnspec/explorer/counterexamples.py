"""A fault as a feature file in the ordinary sentences, and such a file as a fault that is known."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from textwrap import fill
from typing import Literal, NamedTuple

from pydantic import BaseModel, ValidationError

from turnspec.common.errors import UsageError
from turnspec.explorer.judging import (
    APPROVED,
    FAILED_STEP,
    PRIVATE,
    REFUSAL,
    STORED,
    STUCK,
    Fault,
    Occurrence,
)
from turnspec.explorer.variations import CARRY_ON, VARIATIONS, Story, variations_in
from turnspec.gherkin.files import features_under
from turnspec.harness.actions import Action
from turnspec.report.advice import FOR_CAUSE, Advice
from turnspec.report.plain_findings import Promise, written_laws

CARRIES_ON = "every turn ends, and is completed unless it was stopped or met a failure"
_NOTE = "# For `turnspec explore --known`:"
_WIDTH = 116


class Known(NamedTuple):
    fault: Fault
    story: Story


class _Note(BaseModel):
    format: Literal[1] = 1
    oracle: str
    complaint: str
    story: Story


@dataclass
class Counterexample:
    occurrence: Occurrence
    story: Story
    seed: int
    is_shrunk: bool = False

    @property
    def fault(self) -> Fault:
        return self.occurrence.fault

    @property
    def steps(self) -> int:
        return len(self.occurrence.actions) + 1

    @property
    def title(self) -> str:
        return str(_promises()[self.fault.oracle].advice.finding)

    @property
    def file_name(self) -> str:
        """The same for the same fault, so that a later run replaces its file and adds no second."""
        return f"{self.fault.oracle}-{hashlib.sha256(self.fault.complaint.encode()).hexdigest()[:6]}.feature"

    def as_feature(self) -> str:
        promise, variations = _promises()[self.fault.oracle], variations_in(self.story)
        advice = {"Finding": self.title, "Harm": promise.advice.harm, "Mend": promise.advice.mend}
        tags = sorted({f"@needs.{need}" for name in variations for need in VARIATIONS[name].needs})
        note = _Note(oracle=self.fault.oracle, complaint=self.fault.complaint, story=self.story)
        unshrunk = (
            "" if self.is_shrunk else " The run ended before it was shrunk, so some steps may not matter."
        )
        lines = [
            f"Feature: {self.title}",
            f"  Found by `turnspec explore --seed {self.seed}`.{unshrunk}",
            "",
            f"  {' '.join([*tags, f'@severity.{promise.advice.severity}'])}",
            f"  Rule: {promise.rule}",
            "",
            *(_wrapped(f"{label}: {text}") for label, text in advice.items()),
            "",
            *scenario_lines(self.story, self.occurrence.actions, promise.sentence),
            "",
            f"{_NOTE} {note.model_dump_json()}",
        ]
        return "\n".join(lines) + "\n"


def scenario_lines(story: Story, actions: Sequence[Action], check: str) -> Iterator[str]:
    turns = [" and ".join(plan) for plan in story if variations_in((plan,))]
    name = ", then ".join(turns) if 0 < len(turns) <= 4 else "a long story" if turns else "ordinary turns"
    yield f"    Scenario: {name[0].upper()}{name[1:]}"
    for place, action in enumerate(actions):
        keyword = "When" if place == len(actions) - 1 else "And" if place else "Given"
        yield f"      {keyword} {action}"
    yield f"      Then {check}"


def known_in(places: Iterable[Path]) -> list[Known]:
    """Each place is a finding's file, or a folder in which some features may be."""
    known = []
    for place in places:
        files = features_under(place) if place.is_dir() else [place]
        found = [each for file in files if (each := _known_in(Path(file)))]
        if not (found or place.is_dir()):
            raise UsageError(f"--known: {place} is not a finding. One ends with a line: {_NOTE} ...")
        known += found
    return known


def _known_in(file: Path) -> Known | None:
    try:
        text = file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise UsageError(f"--known: {file} cannot be read: {error.strerror}") from error
    if not (found := re.search(rf"{re.escape(_NOTE)}(.*)", text, re.IGNORECASE)):
        return None
    try:
        note = _Note.model_validate_json(found[1].strip())
    except ValidationError as error:
        raise UsageError(f"--known: the last line of {file} is damaged, or from a later release") from error
    if strange := {name for plan in note.story for name in plan} - {*VARIATIONS, CARRY_ON}:
        raise UsageError(
            f'--known: {file} names a variation that this release does not have: "{min(strange)}"'
        )
    return Known(Fault(note.oracle, note.complaint), note.story)


def _wrapped(text: str) -> str:
    """A line that began with a keyword or a sign would not be read as part of the description."""
    unbroken = re.sub(r" (?=Given|When|Then|And|But|[-*@#|])", "\0", text)
    lines = fill(unbroken, _WIDTH, initial_indent=" " * 4, subsequent_indent=" " * 6, break_on_hyphens=False)
    return lines.replace("\0", " ")


@cache
def _promises() -> dict[str, Promise]:
    promises = written_laws()
    stuck = Advice(
        finding="A turn fails or hangs because of what came before it",
        harm="The reader asks an ordinary question, and gets an error or no answer.",
        mend="The scenario has only the steps that matter. Look for what they leave behind, such as a flag, "
        "a lock, an abort handle or a half-stored turn, and clear it however a turn ends.",
        severity="critical",
    )
    private = Advice(
        finding="Another user can reach the conversation",
        harm="Someone who has a conversation's id can read it or change it.",
        mend="Check the owner on every route, and keep it whenever a conversation is rewritten or loaded.",
        severity="critical",
    )
    approved = Advice(
        finding="A tool runs without the reader's approval, or twice on one",
        harm="Money is spent, or something is done for good, that the reader did not allow.",
        mend="Keep each decision with its call's id in the store, and mark it as used before the tool runs.",
        severity="critical",
    )
    failed_step = Advice(
        finding="The backend does not do what the reader's last step asks of it",
        harm="An ordinary action gives the reader the wrong result, because of what came before it.",
        mend="Compare what was expected with what was seen. The scenario has only the steps that matter.",
        severity="major",
    )
    return promises | {
        FAILED_STEP: Promise("Each of a reader's actions has its effect", CARRIES_ON, failed_step),
        APPROVED: Promise(
            "A held call does only what was allowed", "only the calls that were allowed have run", approved
        ),
        REFUSAL: Promise("The provider accepts every request", CARRIES_ON, FOR_CAUSE["refused call"]),
        STUCK: Promise("A conversation can carry on, whatever came before", CARRIES_ON, stuck),
        STORED: promises["agreed"]._replace(sentence="what is stored is what the reader saw"),
        PRIVATE: Promise(
            "A conversation is its reader's", "nothing of the conversation is given away", private
        ),
    }
