"""`turnspec serve`."""

from contextlib import suppress
from typing import Annotated, Literal

from typer import Option


def serve(
    host: Annotated[str, Option(help="Any but loopback needs TURNSPEC_API_KEY.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")] = 4010,
    role: Annotated[Literal["all", "api", "worker"], Option(help="The api, a worker, or all.")] = "all",
    demo: Annotated[bool, Option("--demo", help="Answer from the packaged fixtures. Needs no key.")] = False,
    fd: Annotated[int | None, Option(help="Serve on an inherited socket, as under systemd.")] = None,
) -> None:
    """Run the reference pipeline. Settings come from the environment, .env and .env.local."""
    from turnspec.common.suite_files import SUITE
    from turnspec.pipeline.serve import serve as run
    from turnspec.pipeline.settings import load_settings

    settings = load_settings()
    if demo:
        with suppress(OSError):  # made here to be private; the pipeline reports a folder that it cannot use
            settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        # With a real server's log or store, it would answer that server's turns and show its threads.
        apart = {"data_dir": settings.data_dir / "demo", "redis_url": None, "convex_url": None}
        workspace = settings.workspace or SUITE / "fixtures" / "workspace"
        factory = "turnspec.replay._demo:factory"
        settings = settings.model_copy(update={"model_factory": factory, "workspace": workspace, **apart})
    run(settings, role, host=host, port=port, fd=fd)
