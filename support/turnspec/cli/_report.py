"""`turnspec report`: draws the pages again from a results file."""

from pathlib import Path
from typing import Annotated

import typer

from turnspec.common.errors import UsageError


def report(
    results: Annotated[Path, typer.Argument(help="A results.json, or its folder.")] = Path("reports"),
    *,
    folder: Annotated[
        Path | None,
        typer.Option("--report", metavar="DIR", help="Where to write. Default: beside the results."),
    ] = None,
    junit: Annotated[Path | None, typer.Option(metavar="DIR", help="Also write JUnit XML here.")] = None,
    baseline: Annotated[
        Path | None, typer.Option(metavar="RESULTS", help="Also say what has changed since this earlier run.")
    ] = None,
) -> None:
    """Draw the report again from its results. Nothing is run."""
    from turnspec.report.baseline import compare, read_baseline, read_results
    from turnspec.report.files import write_pages

    read = read_results(results)
    if baseline:
        read.baseline = compare(read, read_baseline(baseline))
    try:
        page = write_pages(read, folder or (results if results.is_dir() else results.parent), junit=junit)
    except OSError as error:
        raise UsageError(f"Cannot write to {error.filename}: {error.strerror}.") from error
    typer.echo(f"Report: {page}")
