"""`turnspec init`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from turnspec._errors import UsageError

_USUAL_URLS = {
    "turnspec": "http://127.0.0.1:4010",
    "ai-sdk": "http://127.0.0.1:3000",
    "ag-ui": "http://127.0.0.1:8000",
}


def init(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Your backend's folder.")] = Path(),
    *,
    protocol: Annotated[
        str, typer.Option(metavar="NAME", help=f"What your backend speaks: {', '.join(_USUAL_URLS)}.")
    ] = "turnspec",
    url: Annotated[str | None, typer.Option("--url", metavar="URL", help="Where it listens.")] = None,
) -> None:
    """Write a turnspec.toml and a first feature for your backend."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    from turnspec._urls import is_web_address
    from turnspec.harness._backends.target_file import FILE_NAME, PROVIDER_PORT
    from turnspec.harness._capabilities import CLAIMABLE
    from turnspec.harness._drivers.protocols import PROTOCOLS

    if (protocol := protocol.lower()) not in PROTOCOLS:
        raise UsageError(f"--protocol is one of {', '.join(PROTOCOLS)}, not {protocol}")
    if not is_web_address(url := url or _USUAL_URLS[protocol]):
        raise UsageError(f"--url should look like {_USUAL_URLS[protocol]}")
    if (folder / FILE_NAME).exists():
        raise UsageError(f"{folder / FILE_NAME} already exists, and was left as it is")
    templates = Environment(  # noqa: S701 - the output is TOML and Gherkin
        loader=PackageLoader("turnspec.cli", "starter"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    values = {
        "protocol": protocol,
        "url": json.dumps(url, ensure_ascii=False),
        "driver": PROTOCOLS[protocol],
        "claimable": {
            name: meaning for name, meaning in CLAIMABLE.items() if PROTOCOLS[protocol].can_check(name)
        },
        "provider_port": PROVIDER_PORT,
    }
    for path in (folder / "features" / "first.feature", folder / FILE_NAME):
        if not path.exists():
            _write(path, templates.get_template(f"{path.name}.jinja").render(values))
    typer.echo(
        f"Start your backend with these variables, or give {FILE_NAME} a command that starts it:\n"
        f"  OPENAI_BASE_URL=http://127.0.0.1:{PROVIDER_PORT}/v1\n"
        f"  ANTHROPIC_BASE_URL=http://127.0.0.1:{PROVIDER_PORT}\n"
        f"Then run `turnspec check` in {'this folder' if folder == Path() else folder}."
    )


def _write(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise UsageError(f"{error.filename}: {error.strerror}") from error
    typer.echo(f"Wrote {path}")
