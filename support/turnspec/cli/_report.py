"""`turnspec report`: draws the pages again from a results file."""

from pathlib import Path
from typing import Annotated

import typer

from turnspec._errors import UsageError


def report(
    results: Annotated[Path, typer.Argument(help="A results.json, or its folder.")] = Path("reports"),
    *,
    folder: Annotated[
        Path | None,
        typer.Option("--report", metavar="DIR", help="Where to write. Default: beside the results."),
    ] = None,
    junit: Annotated[Path | None, typer.Option(metavar="DIR", help="Also write JUnit XML here.")] = None,
) -> None:
    """Draw the report again from its results. Nothing is run."""
    from turnspec.report import Results
    from turnspec.report._files import write_pages

    path = results / "results.json" if results.is_dir() else results
    try:
        read = Results.read(path)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise UsageError(str(error)) from error
    try:
        page = write_pages(read, folder or path.parent, junit=junit)
    except OSError as error:
        raise UsageError(f"Cannot write to {error.filename}: {error.strerror}.") from error
    typer.echo(f"Report: {page}")
