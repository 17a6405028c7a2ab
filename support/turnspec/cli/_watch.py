"""`turnspec check --watch`. Each run is a process of its own, so it has the newest backend and steps."""

import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import typer
import watchfiles

from turnspec.common.errors import UsageError

_BUILT = {"node_modules", "__pycache__", "venv", "dist", "build", "target"}
_NEVER_SOURCE = (
    ".log",
    ".pid",
    ".db",
    ".sqlite",
    ".sqlite3",
    "-wal",
    "-shm",
    "-journal",
    "~",
    ".swp",
    ".tmp",
)
_CODE = ".feature .toml .py .js .jsx .mjs .cjs .ts .tsx .mts .go .rs .rb .java .kt .cs .php .ex .svelte .vue"
_QUIET_MS = 300


def watch(folders: Sequence[Path], outputs: Sequence[Path], *, only_failed: bool) -> None:
    """Until Ctrl-C. A run of what failed that passes is followed by a run of all that was asked for.

    The first of the `outputs` is the report's folder.
    """
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    arguments = [each for each in sys.argv[1:] if each not in {"--watch", "--failed"}]
    changes, digests = _changes(folders, outputs), dict[Path, bytes]()
    with suppress(KeyboardInterrupt):
        next(changes)  # which begins the watching
        while True:
            results = outputs[0] / "results.json"
            _differs(results, digests)
            code, meanwhile = _run([*arguments, *["--failed"] * only_failed], changes)
            if only_failed and (code == 0 or not _differs(results, digests)):  # or none could be played
                typer.echo("\nChecking the rest again.")
                only_failed = False
                continue
            typer.echo("\nWaiting for a file to be saved. Ctrl-C ends this.")
            # The backend writes files, as may our own output, and one that began a run would do so for ever.
            meanwhile |= next(changes)
            saved = {path for path in meanwhile if path.suffix in _CODE.split() and _differs(path, digests)}
            while not saved:
                saved = {path for path in next(changes) if _differs(path, digests) or path.is_file()}
            has_new_scenarios = any(path.suffix.lower() == ".feature" for path in saved)
            only_failed = (only_failed or code == 1) and not has_new_scenarios
            typer.echo(f"\nSaved: {', '.join(sorted(ascii(path.name)[1:-1] for path in saved)[:5])}\n")


def _run(arguments: list[str], changes: Iterator[set[Path]]) -> tuple[int, set[Path]]:
    """Its exit code, and the files that changed meanwhile."""
    meanwhile: set[Path] = set()
    # In a session of its own it gets one Ctrl-C, from here, and a second cannot cut its tidying short.
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "turnspec", *arguments], start_new_session=True
    ) as run:
        try:
            while run.poll() is None:
                meanwhile |= next(changes)
        finally:
            run.terminate()
            run.wait()
    return run.returncode, meanwhile | next(changes)


def _differs(path: Path, digests: dict[Path, bytes]) -> bool:
    """From when it was last looked at. A file that came and went does not."""
    before, digests[path] = digests.get(path, b""), b""
    with suppress(OSError):
        digests[path] = sha256(path.read_bytes()).digest() if path.is_file() else b""
    return digests[path] != before


def _changes(folders: Sequence[Path], outputs: Sequence[Path]) -> Iterator[set[Path]]:
    """The files that have changed, or none after a quiet moment."""

    def may_be_source(_: object, name: str) -> bool:
        path = Path(name)
        inside = (path.relative_to(folder).parts for folder in folders if path.is_relative_to(folder))
        parts = min(inside, key=len, default=())
        is_aside = any(part in _BUILT or (part[0] == "." and not part.startswith(".env")) for part in parts)
        is_output = any(path.is_relative_to(each) for each in outputs if each not in folders)
        return not (is_aside or is_output or name.endswith(_NEVER_SOURCE))

    try:
        for batch in watchfiles.watch(
            *folders,
            watch_filter=may_be_source,
            rust_timeout=_QUIET_MS,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        ):
            yield {Path(name) for _, name in batch}
    except OSError as error:
        raise UsageError(f"--watch: {error}. With WATCHFILES_FORCE_POLLING=1 it may work.") from error
