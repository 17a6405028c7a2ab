"""Compares a run with an earlier one."""

from collections import Counter
from operator import eq
from pathlib import Path

from turnspec.common.errors import UsageError
from turnspec.harness.outcome import Failure
from turnspec.report.files import is_replaced
from turnspec.report.results import Comparison, Results, Scenario


def read_results(path: Path) -> Results:
    """A results file, or the one in a folder. Any trouble is a UsageError."""
    file = path / "results.json" if path.is_dir() else path
    try:
        return Results.read(file)
    except OSError as error:
        raise UsageError(f"Cannot read {file}: {error.strerror}.") from error
    except ValueError as error:
        raise UsageError(str(error)) from error


def read_baseline(path: Path, *, report: Path | None = None) -> Results:
    """`report` is the folder whose results the run will replace."""
    baseline = read_results(path)
    if report and is_replaced(path / "results.json" if path.is_dir() else path, report):
        raise UsageError(
            f"This run would replace its own baseline, {path}, so what it finds would pass the next time. "
            "Copy the baseline to another folder, or name another with --report."
        )
    if baseline.problem or baseline.dry_run:
        why = "was a dry run" if baseline.dry_run else f"had a problem. {baseline.problem}".partition("\n")[0]
        raise UsageError(f"{path} cannot be a baseline, because its run {why}")
    return baseline


def compare(results: Results, baseline: Results) -> Comparison:
    before = _by_identity(baseline)
    comparison = Comparison(started_at=baseline.started_at)
    for identity, now in _by_identity(results).items():
        then = before.get(identity)
        if then is None or then.status not in {"failed", "expected_failure", "suggestion"}:
            comparison.newly_broken += [now.id] if now.status == "failed" else []
        elif now.status == "failed":
            is_new = _is_another_kind(now, then)
            (comparison.newly_broken if is_new else comparison.still_broken).append(now.id)
        elif now.status == "passed":
            comparison.mended.append(now.id)
    return comparison


def _is_another_kind(now: Scenario, then: Scenario) -> bool:
    """Whether a scenario that was already failing now fails in a way that it did not."""
    new, old = (each.failure or Failure(message="") for each in (now, then))
    if {new.cause, old.cause} & {"crash", "stale expectation"}:  # whichever step met it
        return new.cause != old.cause
    recorded = old.model_fields_set  # earlier releases wrote no kinds, and the first no causes
    if "kind" in recorded and new.kinds - old.kinds:
        return True
    if new.seen_in or old.seen_in:  # the rest describes only where a law happened to be broken first
        return False
    if "cause" in recorded and new.cause != old.cause:
        return True
    # A step is the same one if it has only been moved, or only reworded.
    same_step = any(map(eq, _failed_step(now), _failed_step(then)))
    return not same_step or ("kind" in recorded and now.compares_texts != then.compares_texts)


def _failed_step(scenario: Scenario) -> tuple[int, str]:
    step = scenario.stopped_at
    return (scenario.steps.index(step), step.text) if step else (-1, "")


def _by_identity(results: Results) -> dict[tuple[object, ...], Scenario]:
    """Names and cells identify a scenario. Lines and row numbers move whenever a file is edited."""
    repeats: Counter[tuple[object, ...]] = Counter()
    scenarios = {}
    for scenario in results.scenarios:
        identity = (scenario.feature, scenario.name.rsplit(" -- @", 1)[0], *sorted(scenario.row.items()))
        repeats[identity] += 1
        scenarios[*identity, repeats[identity]] = scenario
    return scenarios
