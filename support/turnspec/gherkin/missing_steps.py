"""An author's mistakes that show only as a scenario runs, and would otherwise be charged to the backend."""

from turnspec.harness import Scenario
from turnspec.harness.history.facts import ModelCalled
from turnspec.replay import CallTool


def missing_step_behind(sentence: str, scenario: Scenario) -> str | None:
    """A call to the model that any sound backend would make, and that the scenario has no answer for."""
    if sentence.startswith("the model is never"):  # a call that must not be made needs no script
        return None
    calls = (call for call in scenario.history.all(ModelCalled) if not call.is_helper)
    unanswered = [call for call in calls if call.turn is None or call.unscripted]
    for turn in scenario.turns:
        script, record = turn.script, turn.record
        sent = [line for call in unanswered if call.at >= record.asked.at for line in call.sent]
        if not (script.calls or record.calls) and any(script.prompt in line.text for line in sent):
            return (
                f'Nothing says what the model will do when it is asked "{script.prompt[:200]}". Say that '
                "before the reader asks, and again before each new question."
            )
        last = script.parts[-1] if script.parts else None
        if not isinstance(last, CallTool) or last.name in record.asked.caller_tools or record.stopped:
            continue
        if any(line.kind == "result" and line.call_id == last.call_id for line in sent):
            return "The script ends with a tool call. Say what the model will answer once it has the result."
    return None
