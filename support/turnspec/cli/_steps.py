"""`turnspec steps`."""

from pathlib import Path
from typing import Annotated

import typer

from turnspec.cli._check import ConfigOption, _backend
from turnspec.common.errors import UsageError


def steps(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="WORDS", help="Only the sentences that hold all of these.")
    ] = None,
    *,
    config: ConfigOption = None,
    every: Annotated[
        bool, typer.Option("--all", help="Also those that do not work on your backend.")
    ] = False,
) -> None:
    """List the sentences that work on your backend, the most useful first, each with an example."""
    from turnspec.runner.catalogue import catalogue
    from turnspec.runner.project import load_steps

    try:
        backend, _ = _backend(config, None, None, None, None)
    except UsageError as error:
        if config:
            raise
        backend = None  # a reviewer may lack the secrets that the file names
        typer.echo(f"turnspec: Every sentence is listed, for want of {error}", err=True)
    load_steps(folder := (backend and backend.folder) or Path.cwd())
    typer.echo(catalogue(folder, words or (), backend.offers() if backend and not every else None), nl=False)
