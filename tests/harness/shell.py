"""A user's shell, with a folder and a temporary folder of its own, so that whatever is left there shows."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from turnspec.harness._waiting import until

PATIENCE = 60


def _heed_the_keyboard():
    """A shell that starts the tests in the background has them ignore these."""
    for number in (signal.SIGINT, signal.SIGQUIT):
        signal.signal(number, signal.SIG_DFL)


class Shell:
    def __init__(self, folder, temporary, cleanups):
        self.folder, self.temporary, self._cleanups = folder, temporary, cleanups
        self.environment = os.environ | {"TMPDIR": str(temporary), "TURNSPEC_DATA_DIR": str(folder / "data")}

    def start(self, program, *arguments, **variables):
        process = subprocess.Popen(
            [Path(sys.executable).parent / program, *map(str, arguments)],
            cwd=self.folder,
            env=self.environment | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=_heed_the_keyboard,  # noqa: PLW1509 - it takes no lock
        )
        self._cleanups.enter_context(process)
        self._cleanups.callback(process.kill)
        return process

    def run(self, *command, **variables):
        return finish(self.start(*command, **variables))

    def processes(self):
        """What this shell started, however far down. Redis overwrites its environment, but works here."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.name() == "redis-server":
                    ours = process.cwd().startswith((str(self.temporary), str(self.folder)))
                else:
                    ours = process.environ().get("TMPDIR") == str(self.temporary)
                found += [process] * ours
        return found

    def leftovers(self):
        """A killed process takes a moment to go."""
        until(lambda: not (self.processes() or any(self.temporary.iterdir())), 10)
        return [*self.processes(), *self.temporary.iterdir()]


@contextmanager
def shell_in(folder):
    with tempfile.TemporaryDirectory() as temporary, ExitStack() as cleanups:
        shell = Shell(folder, Path(temporary).resolve(), cleanups)
        try:
            yield shell
        finally:
            for process in shell.processes():
                with suppress(psutil.Error):
                    process.kill()


def finish(process):
    out, err = process.communicate(timeout=PATIENCE)
    assert "Traceback" not in out + err, out + err
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)
