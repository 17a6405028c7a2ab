"""An author's mistakes that show without running anything. A scenario with one is not run."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

from behave import model
from behave.matchers import MatchWithError

from turnspec.gherkin.files import located
from turnspec.gherkin.nearest_sentence import nearest_sentence
from turnspec.gherkin.respelling import Respeller
from turnspec.harness.checks.answers import kinds_in
from turnspec.harness.errors import CannotTell


class Proofreader:
    """Respells the steps that it reads. `unknown` gathers those that no sentence matches."""

    def __init__(self) -> None:
        self.unknown: list[Any] = []
        self._respeller = Respeller()

    def mistakes_in(self, scenario: Any) -> list[str]:
        found = {id(step): self._respeller.definition_of(step) for step in scenario.all_steps}
        mistakes = [
            located(scenario.filename, step.line, cause, f"{step.keyword} {step.name}")
            for step in scenario.all_steps
            if (cause := self._fault(step, found[id(step)]))
        ]
        if not any(_is_check(step, found[id(step)]) for step in scenario.steps):
            written = scenario.parent if isinstance(scenario.parent, model.ScenarioOutline) else scenario
            mistakes.append(located(scenario.filename, written.line, _why_nothing_is_checked(scenario)))
        return mistakes

    def mistake_in_step(self, step: Any) -> str | None:
        return self._fault(step, self._respeller.definition_of(step))

    def _fault(self, step: Any, definition: Any) -> str | None:
        if definition is None:
            self.unknown.append(step)
            if nearest := nearest_sentence(step):
                return f"there is no such sentence. The nearest is: {nearest}"
            return "there is no such sentence, and none like it. `turnspec steps WORD` looks for one."
        match = definition.match(step.name)
        if isinstance(match, MatchWithError) and isinstance(match.stored_error, CannotTell):
            return str(match.stored_error)
        if not hasattr(definition.func, "usual_keyword"):  # a project's own
            return None
        try:
            for argument in (each for each in match.arguments or () if each.name == "kinds"):
                kinds_in(argument.value)
        except CannotTell as error:
            return str(error)
        return _fault_below(step, definition.func)


def _fault_below(step: Any, function: Any) -> str | None:
    if function.takes_text_below and step.text is None:
        return 'its text is missing. Put it in quotes on this line, or below between two lines of """'
    if step.text is not None and not function.takes_text_below:
        return 'the """ below would be ignored. It can stand only in place of a sentence\'s last quoted text'
    if bool(step.table) != function.takes_table:
        return "this sentence takes no table" if step.table else "this sentence needs a table under it"
    return None


def mistakes_in_outlines(feature: Any) -> Iterator[str]:
    """Mistakes in outlines as they are written. These are found apart, since one may have no rows to run."""
    for outline in feature.walk_scenarios(with_outlines=True):
        if not isinstance(outline, model.ScenarioOutline):
            continue
        tables = [examples.table for examples in outline.examples if examples.table]
        if len(tables) < len(outline.examples) or not any(table.rows for table in tables):
            cause = "this Scenario Outline would never run. Under Examples: it needs headings and a row"
            yield located(feature.filename, outline.line, cause)
        for step in outline.steps:
            for table in tables:
                for blank, heading in _misnamed_blanks(step, outline, table.headings):
                    cause = f"the Examples have no column {blank}. Did you mean <{heading}>?"
                    yield located(feature.filename, step.line, cause)


def _misnamed_blanks(step: Any, outline: Any, headings: list[str]) -> Iterator[tuple[str, str]]:
    """Text may hold `<b>` for its own sake, so a blank is wrong only if it is nearly a heading."""
    used = " ".join(each.name for each in outline.steps)
    for blank in re.findall(r"<([^<>/]+)>", step.name):
        alike = {heading.lower(): heading for heading in headings}
        near = get_close_matches(blank.lower().strip(), alike, n=1, cutoff=0.75)
        unused = [heading for heading in headings if f"<{heading}>" not in used]
        if blank not in headings and near and (len(blank) > 2 or alike[near[0]] in unused):
            yield blank, alike[near[0]]


def _is_check(step: Any, definition: Any) -> bool:
    """Whether the step checks something. Ours say so themselves, and a user's own goes by its keyword."""
    usual = getattr(definition and definition.func, "usual_keyword", None)
    return bool(usual == "then" if usual else step.step_type == "then" or step.keyword == "*")


def _why_nothing_is_checked(scenario: Any) -> str:
    if not scenario.steps:
        return "this scenario has no steps, so it checks nothing"
    if any(step.step_type == "then" for step in scenario.steps):
        return (
            "this scenario checks nothing: its Then does something, and does not say what should come of it"
        )
    return "this scenario checks nothing. Add a Then that says what should come of it"
