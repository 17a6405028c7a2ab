"""What a request from a tab that is out of date must leave as it was."""

from turnspec.harness.checks.approvals import decisions_are_followed
from turnspec.harness.errors import BrokenPromise, NotChecked
from turnspec.harness.history import History
from turnspec.harness.history.facts import Reopened
from turnspec.protocol import FunctionCallOutput


def later_call_has_not_run(history: History) -> None:
    """The two calls have one id at the provider, so they are told apart by counting runs."""
    calls = [call for turn in history.turns for call in turn.calls_to_hold]
    if len(calls) <= 1:
        raise NotChecked("The model was not called again after the decision, so no later call was held.")
    starts = sum(fact.name == calls[0].name for fact in history.tool_runs())
    items = (item for turn in history.turns if (shown := turn.view.so_far()) for item in shown.output_items)
    outputs = [item.output for item in items if isinstance(item, FunctionCallOutput) and item.success]
    if starts > 1:
        raise BrokenPromise(f'A decision on one call to "{calls[0].name}" also ran the next.')
    decisions_are_followed(history)
    if not starts and len(outputs) > len({*outputs}):
        raise NotChecked("The tool gave the same result twice, so a second run cannot be told from a replay.")


def reopened_has_question(history: History, question: str) -> None:
    asked = [exchange.question for exchange in history.latest(Reopened, "reopened conversation").exchanges]
    if not any(question in each for each in asked):
        message = "A question that the backend accepted is gone from the reopened conversation."
        raise BrokenPromise(message, expected=question, seen="\n".join(asked))
