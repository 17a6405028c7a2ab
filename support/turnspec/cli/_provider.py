"""`turnspec provider`: the scripted provider by itself."""

import os
import signal
import threading
from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

import typer

from turnspec.common.errors import UsageError

Port = Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on; 0 takes a free one.")]
DEFAULT_PORT = 4020


def provider(
    port: Port = DEFAULT_PORT,
    fixtures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A folder of fixtures, in place of the packaged ones.")
    ] = None,
    lenient: Annotated[
        bool, typer.Option("--lenient", help="Give unknown prompts a neutral answer, not an error.")
    ] = False,
) -> None:
    """Play the model from fixtures. It speaks every API that the scripted model does."""
    from turnspec.common.suite_files import SUITE
    from turnspec.replay import ScriptedProvider
    from turnspec.replay.fixture import load_fixtures

    folder = fixtures or SUITE / "fixtures"
    playable = [fixture for fixture in load_fixtures(folder) if fixture.prompt and fixture.calls]
    if not playable:
        raise UsageError(f"{folder}: no fixture there has both a prompt and a provider's frames")

    def report(kind: str, label: str) -> None:
        scripted.calls.clear()  # nobody reads the record here, and it would grow without end
        scripted.embeddings.clear()
        say(label if kind == "note" else f"  {label}")

    scripted = ScriptedProvider(port, on_moment=report, lenient=lenient, fixtures=playable)
    with listening_on(port):
        scripted.start()
    prompts = "".join(f"\n  {prompt}" for prompt in sorted({str(fixture.prompt) for fixture in playable}))
    wait_until(threading.Event(), f"{directions(scripted.url)}\nIt answers these prompts:{prompts}")
    scripted.stop()


def say(text: str) -> None:
    from turnspec.report.text import printable

    typer.echo(printable(text))


def directions(url: str, providers: Container[str] | None = None) -> str:
    from turnspec.replay import usual_addresses

    variables = "".join(f"\n  {each}" for each in usual_addresses(url, providers))
    return f"Listening on {url}. Start your backend with:{variables}"


@contextmanager
def listening_on(port: int) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise UsageError(f"Cannot listen on port {port}: {reason}. Choose another with --port.") from error


def wait_until(finished: threading.Event, greeting: str) -> None:
    """Or until Ctrl-C or SIGTERM, either of which may follow the greeting at once."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        say(greeting)
        finished.wait()
