"""Starting the process that the pipeline's processes are forked from.

Its imports take longer than the happy path's scenarios. So this module imports little, and a run can give it
a head start while the run makes its own imports on another core.
"""

import gc
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PRELOADED = (
    "turnspec.cli",
    "turnspec.pipeline.serve",
    "turnspec.pipeline._api.server",
    "turnspec.providers._http",
)


class Forker:
    """Its `folder` is for all that the run stores, and goes with it. The jobs of a run share one."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.gettempdir(), f"turnspec-{os.urandom(4).hex()}")
        self._owner = os.getpid()
        self.requests, theirs = socket.socketpair()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - it is closed with this object
        paths = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
        with theirs:
            self._process = subprocess.Popen(
                [
                    sys.executable,
                    "-m",
                    "turnspec.processes.forker",
                    str(theirs.fileno()),
                    self.folder,
                    *_PRELOADED,
                ],
                cwd="/",  # so that it imports nothing of the user's by accident
                env=os.environ
                | {"PYTHONPATH": os.pathsep.join(str(Path(path).absolute()) for path in paths)},
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self.folder.mkdir(mode=0o700)  # only now that there is a process to remove it, if this one is killed

    def own_folder(self) -> Path:
        return self.folder if os.getpid() == self._owner else Path(tempfile.mkdtemp(dir=self.folder))

    def complaint(self) -> str:
        """The end of its log, which is empty unless it could not start."""
        self._log.seek(0)
        return self._log.read()[-2000:].decode(errors="replace")

    def close(self) -> None:
        """Also kills forks that an interrupted run never learnt of, though each has a session of its own."""
        import psutil  # noqa: PLC0415 - not while the forker is waiting to be started

        with self.requests, self._log:
            if os.getpid() != self._owner:
                return
            with suppress(ProcessLookupError, PermissionError, psutil.Error):
                os.killpg(self._process.pid, signal.SIGSTOP)  # so that it forks no more
                for fork in psutil.Process(self._process.pid).children(recursive=True):
                    with suppress(psutil.Error):
                        fork.kill()
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.kill()
            self._process.wait()
        remove_run_folder(self.folder)


def remove_run_folder(folder: Path) -> None:
    """Each private Redis is linked from it, in case the process that started that one is killed."""
    from turnspec.processes.redis_server import shut_down  # noqa: PLC0415 - as above

    for link in folder.glob("turnspec-redis-*"):
        shut_down(link.readlink())
    shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def importing() -> Iterator[None]:
    """What imports make is never garbage, and looking for some in it takes a fifth of their time.

    Ctrl-C waits until they are done, since one that lands inside an import can end in a traceback.
    """
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


_started_early: list[Forker] = []


@contextmanager
def head_start(*, unless: object) -> Iterator[None]:
    """For a run of the reference pipeline, which a turnspec.toml would take the place of."""
    if not (unless or Path("turnspec.toml").exists()):
        _started_early.append(Forker())
    try:
        yield
    finally:
        if _started_early:  # it was not taken, or only by jobs
            _started_early.pop().close()


def take_forker() -> Forker:
    return _started_early.pop() if _started_early else Forker()
