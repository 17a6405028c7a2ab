"""The Outcome of one of behave's scenarios, even if the engine never saw it."""

from typing import Any

from behave.model_type import Status

from turnspec.gherkin.nearest_sentence import nearest_sentence
from turnspec.harness.outcome import Failure, Outcome

_UNDEFINED = {Status.undefined, Status.untested_undefined}


def outcome_of(case: Any) -> Outcome:
    """The engine's, unless behave knows of trouble that the engine could not have seen."""
    recorded: Outcome | None = getattr(case, "turnspec_outcome", None)
    outcome = recorded or Outcome(status="not_run", reason=case.skip_reason)
    if any(isinstance(step.exception, KeyboardInterrupt) for step in case.all_steps):
        stopped = {"status": "not_run", "reason": "The run was interrupted here.", "failure": None}
        return outcome.model_copy(update={**stopped, "interrupted": True})
    unexplained = outcome.status in {"not_run", "error"} and outcome.failure is None
    trouble = _undefined_step(case) if unexplained else None
    if not trouble and outcome.status in {"not_run", "passed"}:
        trouble = _hook_trouble(case)
    if trouble:
        return outcome.model_copy(update={"status": "error", "failure": Failure(message=trouble)})
    return outcome


def _undefined_step(case: Any) -> str | None:
    # behave also marks undefined steps that it never got to, after the one that stopped the scenario.
    step = next((step for step in case.all_steps if step.status.has_failed()), None)
    if step is None or step.status not in _UNDEFINED:
        return None
    nearest = nearest_sentence(step)
    hint = f"\nThe nearest known sentence is: {nearest}" if nearest else ""
    return f"No step is defined for: {step.keyword} {step.name}{hint}"


def _hook_trouble(case: Any) -> str | None:
    for part in (case, *case.all_steps):
        if part.hook_failed:
            return str(part.error_message or "A hook was interrupted.")
    return "Cleaning up after the scenario failed." if case.status == Status.cleanup_error else None
