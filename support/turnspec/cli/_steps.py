"""`turnspec steps`."""

from pathlib import Path
from typing import Annotated

import typer


def steps(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="WORDS", help="Only the sentences that hold all of these.")
    ] = None,
) -> None:
    """List the sentences that a scenario can use, the most useful first, each with an example."""
    from turnspec.runner.catalogue import catalogue
    from turnspec.runner.project import load_steps

    load_steps(Path.cwd())
    typer.echo(catalogue(Path.cwd(), words or ()), nl=False)
