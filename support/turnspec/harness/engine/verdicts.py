"""From what became of a scenario's steps to its status."""

import traceback
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any

from turnspec.harness.errors import BrokenPromise, CannotTell
from turnspec.harness.outcome import Failure, Outcome


def outcome_of(scenario: Any, not_checked: Mapping[int, str]) -> Outcome:
    steps = list(scenario.all_steps)
    if stopped := next((step for step in steps if step.status.has_failed()), None):
        error = stopped.exception
        status = "failed" if isinstance(error, AssertionError) else "error"
        return Outcome(status=status, failure=error and failure_of(error), not_checked=dict(not_checked))
    checks = {index for index, step in enumerate(steps) if step.step_type == "then"}
    # A scenario that could not be set up, or in which nothing was checked, has shown nothing.
    if not_checked and (not_checked.keys() - checks or not_checked.keys() == checks):
        return Outcome(status="unsupported", reason=not_checked[max(not_checked)])
    if not all(step.status.is_passed() for step in steps):
        return Outcome(status="not_run", reason=scenario.skip_reason)
    return Outcome(status="passed", not_checked=dict(not_checked))


def allow_for_expected(outcome: Outcome, scenario: Any, expected: Mapping[str, str]) -> Outcome:
    name = next((name for name in names_of(scenario) if name in expected), None)
    if name is None:
        return outcome
    if outcome.status == "failed":
        return outcome.model_copy(update={"status": "expected_failure", "reason": expected[name]})
    if outcome.status == "passed":
        stale = Failure(
            message=f'This passes, so "{name}" no longer belongs in expected_failures.',
            cause="stale expectation",
        )
        return outcome.model_copy(update={"status": "failed", "failure": stale})
    return outcome


def unknown_expected(expected: Iterable[str], features: Iterable[Any]) -> str | None:
    known = {name for feature in features for one in feature.walk_scenarios() for name in names_of(one)}
    for name in expected:
        if name not in known:
            hint = "".join(f' The nearest is "{near}".' for near in get_close_matches(name, known, n=1))
            return f'expected_failures names "{name}", and there is no such scenario.{hint}'
    return None


def names_of(scenario: Any) -> list[str]:
    """A row of an outline goes by `Outline (cell, cell)`, and by the outline's name, as every row does."""
    if row := scenario._row:  # noqa: SLF001 - behave has no public name for it
        return [f"{scenario.parent.name} ({', '.join(row.cells)})", scenario.parent.name]
    return [scenario.name]


def failure_of(error: BaseException) -> Failure:
    """A traceback is kept only where the fault may lie in code that the suite ran."""
    if isinstance(error, BrokenPromise):
        message, expected, seen, event = error.message, error.expected, error.seen, error.event
        return Failure(message=message, expected=expected, seen=seen, event=event)
    trace = (
        None
        if isinstance(error, CannotTell) and not error.__cause__
        else "".join(traceback.format_exception(error))
    )
    return Failure(message=str(error) or type(error).__name__, traceback=trace)
