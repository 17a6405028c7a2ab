"""What `check --failed` takes from the last report."""

from pathlib import Path
from typing import Any

from turnspec.common.errors import UsageError
from turnspec.report.baseline import read_results
from turnspec.report.results import Scenario

# The reason of one that was left out: nothing to show, and yet not the None of one that was never reached.
_LEFT_OUT = ""


def failed_in(report: Path) -> list[Scenario]:
    """With those in which a law was broken and, if the run ended early, those that it never came to."""
    # A run that was killed has left the results before it under the first name.
    files = [report / name for name in ("previous-results.json", "results.json") if (report / name).exists()]
    if not files:
        raise UsageError(
            f"--failed reads the last report, and there is none in {report}. Run without it first."
        )
    results = read_results(files[0])
    failed = [each for each in results.scenarios if each.status in {"failed", "error"}]
    places = "\n".join(place for each in failed if each.failure for place in each.failure.seen_in)
    ended_early = results.problem or results.interrupted or results.dry_run
    failed = [
        each
        for each in results.scenarios
        if each.status in {"failed", "error"}
        or f" ({Path(each.location).name})" in places
        or (ended_early and each.status == "not_run" and each.reason != _LEFT_OUT)
    ]
    if not failed and (files[1:] or ended_early):
        raise UsageError("The last run did not finish, so it is not known what fails. Run without --failed.")
    return failed


def keep_failed(cases: list[Any], failed: list[Scenario]) -> None:
    """Names and cells identify a scenario, since mending a feature moves its lines."""
    wanted = {_identity(each.feature, each.name, each.row) for each in failed}
    for case in cases:
        row = case._row.as_dict() if case._row else {}  # noqa: SLF001 - behave has no public name for it
        if _identity(case.feature.name, case.name, row) not in wanted:
            case.mark_skipped()
            case.skip_reason = _LEFT_OUT


def _identity(feature: str, name: str, row: dict[str, str]) -> tuple[str, ...]:
    """A report keeps only the ends of a long cell."""
    return feature, name.rsplit(" -- @", 1)[0].strip(), *(cell[:100] for cell in row.values())
