"""`turnspec convex`: the functions that a Convex deployment needs."""

import json
import shlex
from pathlib import Path
from typing import Annotated

import typer

from turnspec.common.errors import UsageError
from turnspec.common.suite_files import SUITE

app = typer.Typer(help="Set up a Convex deployment as the store.", no_args_is_help=True)

_MANIFEST = {"private": True, "dependencies": {"convex": "^1.48.0"}}


@app.command()
def export(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="The Convex project to make or update.")],
    force: Annotated[
        bool, typer.Option("--force", help="Replace files that differ, as after an upgrade.")
    ] = False,
) -> None:
    """Write the schema and functions to DIR/convex, ready for `npx convex dev`."""
    functions, manifest = directory / "convex", directory / "package.json"
    files = {functions / it.name: it.read_bytes() for it in sorted((SUITE / "support" / "convex").iterdir())}
    try:
        changed = [path.name for path, data in files.items() if path.exists() and path.read_bytes() != data]
        if changed and not force:
            advice = "choose another folder, or pass --force to overwrite"
            raise UsageError(f"{functions} has its own {', '.join(changed)}: {advice}")
        functions.mkdir(parents=True, exist_ok=True)
        for path, data in files.items():
            path.write_bytes(data)
        if not manifest.exists():
            manifest.write_text(json.dumps(_MANIFEST, indent=2) + "\n")
    except OSError as error:
        raise UsageError(f"Cannot write to {functions}: {error.strerror}") from error
    typer.echo(f"Wrote {len(files)} files to {functions}. To push them:")
    typer.echo(f"  cd {shlex.quote(str(directory))} && npm install && npx convex dev")
