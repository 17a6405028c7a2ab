"""Calls that wait for the reader's approval.

If the suite serves the tool, it counts the runs itself. Otherwise the only sign of a run is a result that
succeeded. Some backends close a denied call with such a result, so one whose words tell of a refusal is not
counted as a run.
"""

import re
from collections import Counter
from itertools import filterfalse
from typing import TypeVar

from turnspec.harness.checks import premises
from turnspec.harness.checks.comparing import as_json, error_note, expect_same, holds_result, items_in
from turnspec.harness.checks.model_calls import results_sent
from turnspec.harness.checks.storing import stored_response
from turnspec.harness.errors import BrokenPromise, CannotTell, NotChecked
from turnspec.harness.history import History, Turn
from turnspec.harness.history.facts import Line
from turnspec.protocol import ApprovalRequest, FunctionCallOutput, Response

_Item = TypeVar("_Item", ApprovalRequest, FunctionCallOutput)
_REFUSAL = re.compile(
    r"(?i)den(y|ied)|declin|reject|refus|cancel|skip|(not|n't|never) (been )?(run|allow|approv|execut)"
)
_TIMES = {0: "never", 1: "once", 2: "twice"}


def approval_is_asked(turn: Turn) -> None:
    premises.tools_were_offered(turn.history, [turn.asked.approval_tool])
    decisions_are_followed(turn.history)
    asked = [item.call_id for item in items_in(turn.response, ApprovalRequest)]
    if len(asked) > len({*asked}) and len(turn.calls_to_hold) > 1:
        message = "Two calls wait for approval under one id, so a decision on one is a decision on both."
        raise BrokenPromise(message, seen=", ".join(asked))
    if len(turn.calls_to_hold) > 1 and asked == [turn.calls_to_hold[0].call_id]:
        raise NotChecked("The backend asks about one call at a time, so two cannot be decided together.")
    _expect_requests(turn, turn.response, "The reader was not asked to approve the call that the model made.")


def approval_is_still_asked(turn: Turn) -> None:
    _expect_requests(
        turn, stored_response(turn), "The stored conversation has lost the request for approval."
    )


def decisions_are_followed(history: History) -> None:
    """At every moment of any History, no call runs unless it is allowed, and none runs twice."""
    calls, decided = _calls(history), _decisions(history)
    for call in calls:
        outputs = {*_outputs(history, call)}
        if outputs and not decided.get(call.call_id) and not _may_be_a_notice(history, call):
            when = "though the reader denied it" if call.call_id in decided else "though nobody allowed it"
            raise BrokenPromise(f'The tool "{call.name}" ran, {when}.', seen=min(outputs))
        if len(outputs) > 1:
            seen = "\n".join(sorted(outputs))
            raise BrokenPromise(f'One approval ran the tool "{call.name}" more than once.', seen=seen)
    allowed = Counter(call.name for call in calls if decided.get(call.call_id))
    allowed.update(call.name for call in _free_calls(history))
    for name in {call.name for call in calls}:
        if (starts := _starts(history, name)) > allowed[name]:
            message = f'The tool "{name}" ran {_times(starts)}, and was allowed {_times(allowed[name])}.'
            raise BrokenPromise(message)


def approval_tool_ran(history: History, times: int) -> None:
    free = _free_calls(history)
    if not (calls := _calls(history) or free):
        raise CannotTell("The model has made no call that needs approval.")
    premises.tools_were_offered(history, [calls[0].name])
    decisions_are_followed(history)
    decided = {call.call_id: True for call in free} | _decisions(history)
    starts = max(0, _starts(history, calls[0].name) - len(free) * (calls is not free))
    allowed = [len(_outputs(history, call)) for call in calls if decided.get(call.call_id)]
    if (runs := starts or sum(map(bool, allowed))) != times:
        message = f'The tool "{calls[0].name}" ran the wrong number of times.{_why_not(history.turn)}'
        raise BrokenPromise(
            message, expected=_times(times), seen=_times(runs), kind="" if runs else "no result"
        )
    if starts or (history.turn.asked.approval_tool_is_watched and not runs):
        return
    if any(_outputs(history, call) for call in calls if not decided.get(call.call_id)):
        raise NotChecked("The protocol has no word for a denial, so the call's result may or may not be one.")
    if any(count > 1 for count in allowed):
        raise NotChecked("The tool gave the same result twice, so a second run cannot be told from a replay.")


def later_call_has_not_run(history: History) -> None:
    """The two calls have one id at the provider, so they are told apart by counting runs."""
    calls = _calls(history)
    if len(calls) <= 1:
        raise NotChecked("The model was not called again after the decision, so no later call was held.")
    starts = _starts(history, calls[0].name)
    items = (item for turn in history.turns if (shown := turn.view.so_far()) for item in shown.output_items)
    outputs = [item.output for item in items if isinstance(item, FunctionCallOutput) and item.success]
    if starts > 1:
        raise BrokenPromise(f'A decision on one call to "{calls[0].name}" also ran the next.')
    decisions_are_followed(history)
    if not starts and len(outputs) > len({*outputs}):
        raise NotChecked("The tool gave the same result twice, so a second run cannot be told from a replay.")


def allowed_result_is_sent(turn: Turn) -> None:
    history, decided, heard = turn.history, _decisions(turn.history), results_sent(turn)
    premises.earlier_step(any(decided.values()), "the reader allows the call")
    for call in (call for call in _calls(history) if decided.get(call.call_id)):
        if not (outputs := _outputs(history, call)):
            message = f"The reader was never shown the result of the allowed call.{_why_not(turn)}"
            raise BrokenPromise(message, kind="no result")
        if not any(holds_result(text, outputs[0]) for text in heard):
            message = "The model was not sent the result of the allowed call."
            raise BrokenPromise(message, expected=outputs[0], seen="\n".join(heard))


def denial_is_shown(turn: Turn) -> None:
    history, decided = turn.history, _decisions(turn.history)
    premises.earlier_step(False in decided.values(), "the reader denies the call")
    decisions_are_followed(history)
    for call in _calls(history):
        if decided.get(call.call_id) is False and not _items_about(history, call, FunctionCallOutput):
            message = f"The denied call is left open, as if it might still run.{_why_not(turn)}"
            raise BrokenPromise(message, kind="no result")


def _expect_requests(turn: Turn, response: Response, complaint: str) -> None:
    if not (calls := turn.calls_to_hold or turn.calls_to_approval_tool):
        raise CannotTell("The model made no call that needs approval in this turn.")
    expect_same(
        complaint + _why_not(turn),
        {call.call_id: [call.name, as_json(call.text)] for call in calls},
        {item.call_id: [item.name, as_json(item.arguments)] for item in items_in(response, ApprovalRequest)},
        "a request for approval of: {}",
    )


def _calls(history: History) -> list[Line]:
    return [call for turn in history.turns for call in turn.calls_to_hold]


def _free_calls(history: History) -> list[Line]:
    """Calls to the same tool that the backend let through, as it may a small refund."""
    held = _calls(history)
    return [call for turn in history.turns for call in turn.calls_to_approval_tool if call not in held]


def _decisions(history: History) -> dict[str, bool]:
    """Whether each call was allowed, by its id. If it was decided twice, the first decision counts."""
    return {key: said for turn in reversed(history.turns) for key, said in turn.asked.decisions.items()}


def _items_about(history: History, call: Line, kind: type[_Item]) -> list[_Item]:
    """What the reader was shown of this call, in any turn."""
    responses = filter(None, (turn.view.so_far() for turn in history.turns))
    return [item for each in responses for item in items_in(each, kind) if item.call_id == call.call_id]


def _outputs(history: History, call: Line) -> list[str]:
    """The results that look like the tool's own."""
    outputs = [result.output for result in _items_about(history, call, FunctionCallOutput) if result.success]
    return outputs if _decisions(history).get(call.call_id) else [*filterfalse(_REFUSAL.search, outputs)]


def _may_be_a_notice(history: History, call: Line) -> bool:
    """Whether a result for this call might only be saying that it did not run.

    That is possible once the reader has been asked, on a protocol that cannot mark a result as failed.
    """
    return bool(_items_about(history, call, ApprovalRequest)) and "tool-failures" not in history.claims


def _starts(history: History, name: str) -> int:
    return sum(fact.name == name for fact in history.tool_runs())


def _times(count: int) -> str:
    return _TIMES.get(count, f"{count} times")


def _why_not(turn: Turn) -> str:
    return error_note(turn.view.so_far())
