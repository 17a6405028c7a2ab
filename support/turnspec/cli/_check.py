"""`turnspec check`."""

import os
import shlex
import termios
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from turnspec.common.errors import UsageError
from turnspec.processes.forker_start import head_start, importing

if TYPE_CHECKING:
    from turnspec.harness import Target

# `explore` names its backend in the same way.
ConfigOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Your backend's description. Default: ./turnspec.toml, if it exists."),
]
ProviderPortOption = Annotated[
    int | None,
    typer.Option(metavar="N", min=1, max=65535, help="The loopback port where it calls the model."),
]
JobsOption = Annotated[
    int | None,
    typer.Option(
        metavar="N",
        min=1,
        max=64,
        help="Share the work among N backends. Default: 1 for yours, and several for ours.",
    ),
]
WorkspaceOption = Annotated[
    Path | None,
    typer.Option(metavar="DIR", exists=True, file_okay=False, help="The folder that its readFile reads."),
]


def check(
    context: typer.Context,
    features: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="FEATURE",
            help="A chapter such as happy_path, or a file, file:line or folder. Default: all.",
        ),
    ] = None,
    *,
    config: ConfigOption = None,
    target: Annotated[
        str | None, typer.Option(metavar="URL", help="Check the backend here, not the reference pipeline.")
    ] = None,
    provider_port: ProviderPortOption = None,
    workspace: WorkspaceOption = None,
    tags: Annotated[
        list[str] | None, typer.Option(metavar="TAGS", help="Such as TC-HP-09, or 'not @needs.browser'.")
    ] = None,
    name: Annotated[
        list[str] | None,
        typer.Option(
            "--name", metavar="TEXT", help="Only scenarios with this in their title or their Rule's."
        ),
    ] = None,
    failed: Annotated[bool, typer.Option("--failed", help="Only what failed in the last report.")] = False,
    watch: Annotated[
        bool, typer.Option("--watch", help="Run again on each save, beginning with what failed.")
    ] = False,
    debug: Annotated[
        bool, typer.Option("--debug", help="Give your backend the terminal, and wait as long as it takes.")
    ] = False,
    edition: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, help="Which promises apply to your backend, whatever its file says."
        ),
    ] = None,
    jobs: JobsOption = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only read the scenarios. Exits 0, or 2 if one has a mistake.")
    ] = False,
    report: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the report.")] = Path("reports"),
    junit: Annotated[Path | None, typer.Option(metavar="DIR", help="Also write JUnit XML here.")] = None,
    baseline: Annotated[
        Path | None,
        typer.Option(
            metavar="RESULTS", help="An earlier run's results. Exits 1 only for what is newly broken."
        ),
    ] = None,
    verbose: Annotated[
        bool, typer.Option("--verbose", help="List every scenario, and cut nothing short.")
    ] = False,
) -> None:
    """Check a backend's promises. Exits 0 if all are kept, 1 if one is broken, 2 if it could not tell."""
    context.with_resource(head_start(unless=config or target or dry_run or watch))
    with importing():
        from turnspec.cli._specification import configuration, run_specification
        from turnspec.harness.backends.target_schema import LATEST_EDITION
        from turnspec.report.baseline import read_baseline
        from turnspec.runner.failed import failed_in

    if edition and edition > LATEST_EDITION:
        raise UsageError(f"--edition: this turnspec knows editions up to {LATEST_EDITION}, not {edition}")
    backend, again = _backend(config, target, provider_port, workspace, jobs)
    if backend and edition:
        backend = replace(backend, edition=edition)
        again += ["--edition", str(edition)]
    if watch:
        from turnspec.cli import _watch

        named = (Path(each.rsplit(":", 1)[0]).resolve() for each in features or [])
        folders = {(backend and backend.folder) or Path.cwd()}
        folders |= {each if each.is_dir() else each.parent for each in named if each.exists()}
        _watch.watch([*folders], [each.resolve() for each in (report, junit) if each], only_failed=failed)
        return
    if (last := failed_in(report) if failed else None) == []:
        typer.echo("Nothing failed in the last run. Without --failed, the rest are checked too.")
        return
    run = configuration(tags or [], dry_run=dry_run)
    if debug:
        backend = _for_debugging(backend, jobs)
        if os.isatty(0):  # a backend that is killed at its debugger's prompt leaves the terminal raw
            context.call_on_close(partial(termios.tcsetattr, 0, termios.TCSANOW, termios.tcgetattr(0)))
        run.userdata.update(console="scenarios")
    if baseline and not baseline.exists():  # as in a first run in CI. Without it, no less is broken
        typer.echo(f"There is no baseline at {baseline} yet, so whatever is broken counts as new.", err=True)
        baseline = None
    run.turnspec_baseline = read_baseline(baseline, report=report) if baseline else None
    run.userdata.update(report_dir=str(report), junit_dir=str(junit or ""), rerun=shlex.join(again))
    run.userdata.update({"console": "verbose"} if verbose else {})
    raise typer.Exit(run_specification(run, features or [], backend, name or [], jobs, last))


def _for_debugging(backend: "Target | None", jobs: int | None) -> "Target":
    if backend is None:
        raise UsageError("--debug is for a backend of your own, named by turnspec.toml or --target")
    if (jobs or 1) > 1:
        raise UsageError("--debug gives one backend the terminal, so it cannot go with --jobs")
    typer.echo(
        "No wait has a deadline: Ctrl-C ends the run. Two questions about herons come first.", err=True
    )
    return replace(backend, debug=True)


def _backend(
    config: Path | None,
    target: str | None,
    provider_port: int | None,
    workspace: Path | None,
    jobs: int | None,
) -> tuple["Target | None", list[str]]:
    """The backend that the options name, if not the reference pipeline, and the command for it."""
    from turnspec.common.urls import is_web_address
    from turnspec.harness import Target, load_target
    from turnspec.harness.backends.target_file import FILE_NAME

    backend, again = None, ["turnspec", "check"]
    if target and config:
        raise UsageError("--target and --config each name a backend, so give only one")
    if target is not None:
        if not is_web_address(target):
            raise UsageError("--target is a URL, such as http://127.0.0.1:4010")
        if provider_port is None:
            raise UsageError("--target needs --provider-port, the port that the backend sends model calls to")
        backend = Target(url=target, provider_port=provider_port, workspace=workspace)
        again += ["--target", target, "--provider-port", str(provider_port)]
        again += ["--workspace", str(workspace.absolute())] if workspace else []
    elif provider_port or workspace:
        raise UsageError("--provider-port and --workspace describe another backend, so they need --target")
    elif config or Path(FILE_NAME).exists():
        place = config or Path()
        file = place / FILE_NAME if place.is_dir() else place
        backend = load_target(file)
        again += ["--config", str(file.absolute())]  # so that it checks the same backend from any folder
    if (
        backend
        and (jobs or 1) > 1
        and ("{port}" not in backend.url or backend.provider_port or backend.tools_port)
    ):
        raise UsageError(
            "--jobs starts a backend for each job, so it needs a command, {port} in the url, "
            "and no provider_port or tools_port"
        )
    return backend, again
