"""The scenarios that turnspec.toml expects to fail."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any

from turnspec.gherkin.laws import law_of
from turnspec.harness.outcome import Failure, Outcome


def allow_for_expected(
    outcome: Outcome, case: Any, expected: Mapping[str, str], *, run_is_over: bool = False
) -> Outcome:
    """A law's scenario that passes is left alone until the run is over, since the law may yet be broken."""
    name = next((name for name in names_of(case) if name in expected), None)
    if name and outcome.status in {"failed", "suggestion"}:
        return outcome.model_copy(update={"status": "expected_failure", "reason": expected[name]})
    if name and outcome.status == "passed" and (run_is_over or not law_of(case)):
        message = f'This passes, so "{name}" no longer belongs in expected_failures.'
        stale = Failure(message=message, cause="stale expectation")
        return outcome.model_copy(update={"status": "failed", "failure": stale})
    return outcome


def unknown_expected(expected: Iterable[str], features: Iterable[Any]) -> str | None:
    known = {name for feature in features for one in feature.walk_scenarios() for name in names_of(one)}
    for name in expected:
        if name not in known:
            hint = "".join(f' The nearest is "{near}".' for near in get_close_matches(name, known, n=1))
            return f'expected_failures names "{name}", and there is no such scenario.{hint}'
    return None


def names_of(case: Any) -> list[str]:
    """A row of an outline goes by `Outline (cell, cell)`, and by the outline's name, as every row does."""
    if row := case._row:  # noqa: SLF001 - behave has no public name for it
        return [f"{case.parent.name} ({', '.join(row.cells)})", case.parent.name]
    return [case.name]
