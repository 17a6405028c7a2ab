"""Tool calls that came in pieces."""

from turnspec.harness.checks import premises
from turnspec.harness.checks.answers import status_is
from turnspec.harness.checks.comparing import as_json
from turnspec.harness.checks.model_calls import last_call
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.history import Turn
from turnspec.harness.history.facts import Line
from turnspec.protocol import FunctionCallOutput


def calls_are_run_as_made(turn: Turn) -> None:
    """Judges by the calls that the model is sent back, since not every protocol shows them to readers."""
    premises.tool_is_called(turn.history)
    status_is(turn, "completed")
    made, sent = [line for line in turn.asked.script if line.kind == "call"], last_call(turn).sent
    results = {line.call_id: line.text for line in sent if line.kind == "result"}
    answered = [line for line in sent if line.kind == "call" and line.call_id in results][-len(made) :]
    left = list(answered)
    for call in made:
        if (same := next((each for each in left if _is_same(call, each)), None)) is None:
            raise BrokenPromise(
                "The calls that were run are not those that the model made.",
                expected=_listed(made),
                seen=_listed(answered),
            )
        left.remove(same)
    for item in turn.response.output_items:
        if isinstance(item, FunctionCallOutput) and not item.success:
            raise BrokenPromise("A call that should have succeeded failed.", seen=item.output)


def _is_same(made: Line, run: Line) -> bool:
    """The call that was run may have more arguments, since a backend may fill in a tool's defaults."""
    given, used = as_json(made.text), as_json(run.text)
    if isinstance(given, dict) and isinstance(used, dict):
        return made.name == run.name and given.items() <= used.items()
    return (made.name, given) == (run.name, used)


def _listed(calls: list[Line]) -> str:
    return "\n".join(f"{call.name} {call.text}" for call in calls) or "none"
