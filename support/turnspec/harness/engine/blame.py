"""Decides, as a step fails, whether the backend, the scenario or the set-up is at fault."""

import httpx

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness._transports.client import UnreadableReply
from turnspec.harness.errors import BrokenPromise, CannotTell
from turnspec.harness.history.facts import ModelCalled


def raise_if_a_call_was_refused(scenario: Scenario, symptom: str = "") -> None:
    """If the model refused a call, that is the cause, and the step's own complaint is only its symptom."""
    if refused := next((call for call in scenario.history.all(ModelCalled) if call.refusal), None):
        if refused.unscripted and any(not turn.script.calls for turn in scenario.turns):
            raise CannotTell(f"{refused.refusal}. Say what the model will do before the reader asks.")
        raise BrokenPromise(f"{complaint_about(refused)}\n{symptom}".strip())


def complaint_about(refused: ModelCalled) -> str:
    if refused.unscripted:
        return f"The backend made a call that the scenario does not expect. {refused.refusal}"
    return f"The provider refused the backend's call, as the real one would: {refused.refusal}"


def explained(scenario: Scenario, error: BrokenPromise | httpx.TransportError) -> Exception:
    """The error to report in this one's place. It tells of the backend's crash, if there was one."""
    crash = scenario.look_for_crash()
    if isinstance(error, BrokenPromise):
        message = f"{error.message}\n{crash}".strip()
        return BrokenPromise(message, expected=error.expected, seen=error.seen, event=error.event)
    request = f"{error.request.method} {error.request.url.path}"
    if isinstance(error, UnreadableReply):
        return BrokenPromise(f"{error}.")
    if isinstance(error, httpx.ReadTimeout):
        return BrokenPromise(f"The backend did not answer {request} in time.")
    unreachable = f"The backend could not be reached for {request}: {error}\n{crash}".strip()
    return BrokenPromise(unreachable) if " exited with " in crash else CannotTell(unreachable)
