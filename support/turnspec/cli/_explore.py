"""`turnspec explore`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from turnspec.cli._check import ConfigOption, JobsOption, ProviderPortOption, WorkspaceOption, _backend
from turnspec.common.errors import UsageError
from turnspec.processes.forker_start import head_start, importing

_MOST_SECONDS = 7 * 24 * 3600
_MOST_JOBS = 8


def explore(
    context: typer.Context,
    *,
    seconds: Annotated[
        int, typer.Option(metavar="N", min=1, max=_MOST_SECONDS, help="How long to search and shrink.")
    ] = 60,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="Gives the same stories again. Default: a new one.")
    ] = None,
    out: Annotated[
        Path, typer.Option(metavar="DIR", file_okay=False, help="Where to write a feature for each finding.")
    ] = Path("findings"),
    known: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", exists=True, help="A finding, or a folder of them, to search past."),
    ] = None,
    config: ConfigOption = None,
    target: Annotated[
        str | None, typer.Option(metavar="URL", help="Explore the backend here, not the reference pipeline.")
    ] = None,
    provider_port: ProviderPortOption = None,
    workspace: WorkspaceOption = None,
    jobs: JobsOption = None,
    report: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the report.")] = Path("reports"),
) -> None:
    """Search for faults that no scenario was written for. Exits 0, 1 or 2, as check does."""
    from secrets import randbelow

    context.with_resource(head_start(unless=config or target))
    with importing():
        from turnspec.explorer import command, counterexamples

    backend, again = _backend(config, target, provider_port, workspace, jobs)
    if blocker := next((each for each in out.parents if each.is_file()), None):
        raise UsageError(f"--out: {blocker} is a file, so it can hold no folder")
    code = command.explore(
        backend,
        seconds=seconds,
        seed=randbelow(100_000) if seed is None else seed,
        jobs=jobs or (1 if backend else min((os.cpu_count() or 1) + 1, _MOST_JOBS)),
        out=out,
        known=counterexamples.known_in(known or []),
        report_folder=report,
        again=again,
    )
    raise typer.Exit(code)
