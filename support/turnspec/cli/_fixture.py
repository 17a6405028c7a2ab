"""`turnspec fixture`: check fixtures, and make them from real traffic."""

from pathlib import Path
from typing import Annotated

import typer

from turnspec.cli._provider import DEFAULT_PORT, Port, directions, listening_on, say, wait_until
from turnspec.common.errors import UsageError

app = typer.Typer(help="Check fixtures, or make them from real traffic.", no_args_is_help=True)

Force = Annotated[bool, typer.Option("--force", help="Replace the fixture if it exists.")]
Description = Annotated[str, typer.Option(help="What the fixture shows.")]


@app.command()
def check(files: Annotated[list[Path], typer.Argument(help="Fixtures, or folders of them.")]) -> None:
    """Compare each fixture with its expected_response. Exits 1 on a difference, 2 if one cannot be read."""
    from turnspec.replay.fixture import fixture_paths

    paths = [path for file in files for path in (fixture_paths(file) if file.is_dir() else [file])]
    raise typer.Exit(max(_check(path) for path in paths))


@app.command("import")
def import_(
    streams: Annotated[
        list[Path],
        typer.Argument(metavar="FILE.sse", help="The captured model calls of one turn, in order."),
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The fixture to write; FILE.json here by default.")
    ] = None,
    prompt: Annotated[str | None, typer.Option(help="The prompt that the fixture answers.")] = None,
    model: Annotated[
        str | None, typer.Option(help="The model, if not the one that the stream names.")
    ] = None,
    description: Description = "",
    force: Force = False,
) -> None:
    """Make a fixture from a captured stream."""
    from turnspec.replay.capture import chunks_of, fixture_text

    output = output or Path(f"{streams[0].stem}.json")
    _refuse_to_replace(output, force=force)
    description = description or f"Imported from {streams[0].name}."
    try:
        chunks = [chunk for stream in streams for chunk in chunks_of(stream.read_bytes())]
        text = fixture_text(chunks, prompt=prompt, model=model, description=description)
    except OSError as error:
        raise UsageError(f"{error.filename}: {error.strerror}") from error
    except ValueError as error:
        raise UsageError(f"{', '.join(map(str, streams))}: {error}") from error
    _save(output, text, force=force)
    if '"code": "provider_cut"' in text:
        say("The stream has no terminal event, so the fixture expects the turn to end in an error.")
    if not prompt:
        say("It has no --prompt, so `turnspec provider` cannot play it.")


@app.command()
def record(
    output: Annotated[Path, typer.Argument(metavar="FILE.json", help="The fixture to write.")],
    port: Port = DEFAULT_PORT,
    upstream: Annotated[
        str | None, typer.Option(metavar="URL", help="Where calls go, if not to OpenAI or Anthropic.")
    ] = None,
    description: Description = "Recorded from a provider.",
    force: Force = False,
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar="WORDS", help="Leave out calls that hold these words, as for a title."),
    ] = None,
) -> None:
    """Pass your backend's calls to the real provider, and save one turn. No key is saved."""
    from turnspec.common.urls import is_web_address
    from turnspec.providers.catalogue import PROVIDERS
    from turnspec.replay.capture import fixture_text
    from turnspec.replay.recorder import Recorder

    _refuse_to_replace(output, force=force)
    if upstream is not None and not is_web_address(upstream):
        raise UsageError("--upstream must be a URL that begins with http:// or https://")
    upstreams = {
        name: (upstream or provider.base_url).rstrip("/").removesuffix("/v1")
        for name, provider in PROVIDERS.items()
    }
    with listening_on(port):
        recorder = Recorder(port, upstreams, say, ignore or ())
    advice = "Then send it one prompt. If the turn ends in a tool call, press Ctrl-C to save."
    wait_until(recorder.finished, f"{directions(recorder.server.url, upstreams)}\n{advice}")
    recorder.server.stop()
    if not recorder.chunks:
        raise UsageError("No model call was recorded, so nothing was saved")
    try:
        text = fixture_text(
            recorder.chunks,
            prompt=recorder.prompt,
            model=recorder.model,
            description=description,
            keys=recorder.keys,
        )
    except ValueError as error:
        raise UsageError(f"{output}: {error}") from error
    _save(output, text, force=force)


def _check(path: Path) -> int:
    from turnspec.replay import FixtureError, load_fixture
    from turnspec.replay.hydration import check_fixture

    try:
        difference = check_fixture(load_fixture(path))
    except FixtureError as error:
        say(f"broken   {error}")
        return 2
    say(f"differs  {path}: {difference}" if difference else f"ok       {path}")
    return 1 if difference else 0


def _save(output: Path, text: str, *, force: bool) -> None:
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        with output.open("w" if force else "x", encoding="utf-8", errors="backslashreplace") as file:
            file.write(text)
    except OSError as error:
        raise UsageError(f"{output}: {error.strerror}") from error
    say(f"Wrote {output}")


def _refuse_to_replace(output: Path, *, force: bool) -> None:
    if output.is_dir():
        raise UsageError(f"{output} is a folder; name the file to write")
    if output.exists() and not force:
        raise UsageError(f"{output} exists already; give --force to replace it")
