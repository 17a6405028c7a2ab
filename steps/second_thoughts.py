"""Regenerating an answer, editing a question, and opening the conversation again."""

from turnspec.harness import Scenario, actions, checks
from turnspec.harness.sentences import columns, then, when


@when("the reader regenerates the answer")
@when('the reader regenerates the answer and sees as far as "{words:Text}"')
def regenerates(scenario: Scenario, words: str | None = None) -> None:
    scenario.do(actions.Regenerate(words))


@when('the reader changes the question "{old:Text}" to "{new:Text}"')
def edits(scenario: Scenario, old: str, new: str) -> None:
    scenario.do(actions.Edit(old, new))


@when("the old answer comes to its end")
def old_answer_ends(scenario: Scenario) -> None:
    scenario.do(actions.OldAnswerEnds())


@when("the reader reopens the conversation")
def reopens(scenario: Scenario) -> None:
    scenario.do(actions.Reopen())


@then("the reopened conversation reads:")
def reopened_reads(scenario: Scenario, rows: list[dict[str, str]] | None = None) -> None:
    checks.reopened_reads(scenario.history, columns(rows, "who", "said"))
