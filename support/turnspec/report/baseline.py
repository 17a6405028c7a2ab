"""Compares a run with an earlier one."""

from collections import Counter
from pathlib import Path

from turnspec.common.errors import UsageError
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


def read_baseline(path: Path) -> Results:
    baseline = read_results(path)
    if baseline.problem or baseline.dry_run:
        why = "was a dry run" if baseline.dry_run else f"had a problem. {baseline.problem}".partition("\n")[0]
        raise UsageError(f"{path} cannot be a baseline, because its run {why}")
    return baseline


def compare(results: Results, baseline: Results) -> Comparison:
    before = _by_identity(baseline)
    comparison = Comparison(started_at=baseline.started_at)
    for identity, now in _by_identity(results).items():
        then = before.get(identity)
        if then is None or then.status not in {"failed", "expected_failure"}:
            comparison.newly_broken += [now.id] if now.status == "failed" else []
        elif now.status == "failed":
            (comparison.newly_broken if _worse(now, then) else comparison.still_broken).append(now.id)
        elif now.status == "passed":
            comparison.mended.append(now.id)
    return comparison


def _worse(now: Scenario, then: Scenario) -> bool:
    """Whether a scenario that was already failing now fails for a new reason that must not be hidden."""
    causes = [each.failure and each.failure.cause for each in (now, then)]
    return causes[0] in {"crash", "stale expectation"} and causes[0] != causes[1]


def _by_identity(results: Results) -> dict[tuple[object, ...], Scenario]:
    """Names and cells identify a scenario. Lines and row numbers move whenever a file is edited."""
    repeats: Counter[tuple[object, ...]] = Counter()
    scenarios = {}
    for scenario in results.scenarios:
        identity = (scenario.feature, scenario.name.rsplit(" -- @", 1)[0], *sorted(scenario.row.items()))
        repeats[identity] += 1
        scenarios[*identity, repeats[identity]] = scenario
    return scenarios
