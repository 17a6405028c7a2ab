"""The `turnspec` command. Each subcommand imports what it needs only when it runs."""

import re
import sys
from typing import Annotated

import typer

from turnspec.cli import _convex, _fixture
from turnspec.cli._ask import ask
from turnspec.cli._check import check
from turnspec.cli._explore import explore
from turnspec.cli._import import import_
from turnspec.cli._init import init
from turnspec.cli._provider import provider
from turnspec.cli._report import report
from turnspec.cli._serve import serve
from turnspec.cli._steps import steps
from turnspec.common.errors import UsageError

_app = typer.Typer(
    help="An executable specification for streaming agent backends, and a pipeline that keeps it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in (check, explore, steps, init, import_, report, serve, ask, provider):
    _app.command(_command.__name__.rstrip("_"))(_command)
_app.add_typer(_fixture.app, name="fixture")
_app.add_typer(_convex.app, name="convex")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"turnspec {version('turnspec')}")
        raise typer.Exit


@_app.callback()
def _options(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    try:
        _app(prog_name="turnspec")
    except UsageError as error:
        typer.echo("turnspec: " + re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", str(error)), err=True)
        sys.exit(2)
