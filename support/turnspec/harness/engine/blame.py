"""Whether the backend, the scenario or the set-up is at fault, and what in the History explains it best."""

import json
import traceback
from typing import Any, get_args

import httpx

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness._transports import Refused
from turnspec.harness._transports.client import UnreadableReply
from turnspec.harness.backends.logs import around_errors, breakpoint_advice
from turnspec.harness.drivers.driver import RefusedRequest
from turnspec.harness.engine.unearned import over_quota
from turnspec.harness.engine.unplayed import taken_for_a_side_call
from turnspec.harness.errors import BrokenPromise, CannotTell, Unearned
from turnspec.harness.history import History
from turnspec.harness.history.facts import Crashed, ModelCalled, ModelEnded, StreamRefused, TimedOut
from turnspec.harness.outcome import Cause, Failure, RequestPart

_NEIGHBOURS = 2


def blame(scenario: Scenario, error: BrokenPromise | httpx.TransportError) -> Exception:
    """The error to raise in this one's place: a BrokenPromise only if the backend is at fault."""
    if advice := breakpoint_advice(scenario.backend.recent_log()):
        return CannotTell(advice)
    crash = scenario.look_for_crash()
    if isinstance(error, BrokenPromise):
        broken = error
    elif isinstance(error, UnreadableReply):
        broken = BrokenPromise(f"{error}.")
    else:
        request = f"{error.request.method} {error.request.url.path}"
        unreachable = f"The backend could not be reached for {request}: {error}"
        if isinstance(error, httpx.ReadTimeout):
            scenario.record(TimedOut(waited_for="a reply", seconds=scenario.backend.patience))
            broken = BrokenPromise(f"The backend did not answer {request} in time.", kind="timeout")
        elif crash and crash.exit_code is not None:
            broken = BrokenPromise(unreachable)
        else:
            return CannotTell(f"{unreachable}\n{crash.report}" if crash else unreachable)
    if crash:
        return _as_crash(crash, "" if broken.kind == "crash" else broken.message, scenario.history)
    if unplayed := taken_for_a_side_call(scenario, only_by_rule=True):
        return unplayed
    if quota := over_quota(scenario, broken):
        return quota
    return _refused_call(scenario, broken.message.partition("\n")[0]) or _with_its_cause(broken, scenario)


def raise_if_a_call_was_refused(scenario: Scenario) -> None:
    if error := _refused_call(scenario):
        raise error


def failure_of(error: BaseException, history: History) -> Failure:
    """A traceback is kept only where the fault may lie in code that the suite ran."""
    if not isinstance(error, BrokenPromise):
        is_explained = isinstance(error, CannotTell) and not error.__cause__
        trace = None if is_explained else "".join(traceback.format_exception(error))
        kind = "unearned" if isinstance(error, Unearned) else ""
        return Failure(message=str(error) or type(error).__name__, traceback=trace, kind=kind)
    failure = Failure(
        message=error.message, kind=error.kind, expected=error.expected, seen=error.seen, event=error.event
    )
    failure.cause = next((cause for cause in get_args(Cause) if cause == error.kind), None)
    if failure.cause == "refused call" and (call := _first_refused(history)):
        failure.request = _refused_part(call)
    return failure


def violation_of(broken: BrokenPromise, history: History) -> Failure:
    crashes = history.all(Crashed) if broken.kind == "crash" else []
    return failure_of(_as_crash(crashes[0], "", history) if crashes else broken, history)


def _first_refused(history: History) -> ModelCalled | None:
    return next((call for call in history.all(ModelCalled) if call.refusal), None)


def _refused_call(scenario: Scenario, symptom: str = "") -> Exception | None:
    """If the model refused a call, that is the cause, and the step's own complaint is only its symptom."""
    if (call := _first_refused(scenario.history)) is None:
        return None
    if not call.unscripted:
        why = "as the real one would" if call.refusal_kind == "provider" else "by a rule of the suite's own"
        message = f"The provider refused the backend's call, {why}: {call.refusal}"
        return BrokenPromise(f"{message}\n{symptom}".strip(), kind="refused call")
    if any(not turn.script.calls for turn in scenario.turns):
        return CannotTell(f"{call.refusal}. Say what the model will do before the reader asks.")
    message = f"The backend made a call that the scenario does not expect. {call.refusal}"
    return BrokenPromise(f"{message}\n{symptom}".strip(), kind="unexpected call")


def _with_its_cause(broken: BrokenPromise, scenario: Scenario) -> BrokenPromise:
    """A copy, which names the request if the turn was refused with no failure of the model's behind that."""
    message, kind, event = broken.message, broken.kind, broken.event
    turn = scenario.current
    refusals = [each for each in scenario.history.all(StreamRefused) if turn and each.turn == turn.number]
    calls = [*turn.record.calls, *turn.record.side_calls] if turn else []
    if isinstance(broken, RefusedRequest | Refused):
        kind, event = "refused request", None
    elif refusals and not any(call.ended and call.ended.failed for call in calls):
        message += f"\nThe backend answers {refusals[-1].request} with {refusals[-1].status}."
        kind, event = "refused request", None
    copy = BrokenPromise(message, kind=kind, expected=broken.expected, seen=broken.seen, event=event)
    copy.turn = broken.turn
    return copy


def _as_crash(crash: Crashed, symptom: str, history: History) -> BrokenPromise:
    """It tells of the crash alone, since all that the reader saw before it was right."""
    troubles = [each for each in history.all(ModelEnded) if each.failed]
    after = f", after the model {troubles[-1].outcome}" if troubles else ""
    # The evidence shows the log's errors. Where it has none, its end is all there is to go by.
    log = "" if around_errors(crash.log) else crash.log
    lines = [f"{crash.fate}{after}.", symptom, log]
    return BrokenPromise("\n".join(filter(None, lines)), kind="crash")


def _refused_part(call: ModelCalled) -> list[RequestPart]:
    """The entry of the request that holds the fault, among the entries next to it."""
    place = call.refused_at
    depth = next((depth for depth, key in enumerate(place) if isinstance(key, int)), None)
    found: Any = call.body
    try:
        for key in place[:depth]:
            found = found[key]
    except (LookupError, TypeError):  # the fault is that it is missing
        found = None
    name = ".".join(map(str, place[:depth]))
    if depth is None:
        return [RequestPart(path=name, text=_shown(found), at_fault=True)] if place else []
    index = int(place[depth])
    return [
        RequestPart(path=f"{name}[{near}]", text=_shown(entry), at_fault=near == index)
        for near, entry in enumerate(found or ())
        if abs(near - index) <= _NEIGHBOURS
    ]


def _shown(value: Any) -> str:
    return "(missing)" if value is None else json.dumps(value, ensure_ascii=False)
