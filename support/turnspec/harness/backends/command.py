"""A backend's own command. A supervisor stops all that it started, even if the suite is killed first."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

import turnspec
from turnspec.harness.backends.process import Handle, Process
from turnspec.harness.errors import CannotTell

_SUPERVISOR = str(Path(turnspec.__file__).with_name("bridge") / "_supervisor.py")
_KILLING_SECONDS = 10


class Command(Process):
    """Its `pid` is the supervisor's, and its `exit_code` the command's."""

    def _launch(self, command: Sequence[str], *inherit: int) -> Handle:
        (its_lifeline, lifeline), (report, its_report) = os.pipe(), os.pipe()
        self._lifeline, self._report = os.fdopen(lifeline, "wb", 0), os.fdopen(report, "rb", 0)
        self._exit_code: int | None = None
        ends = (its_lifeline, its_report)
        try:
            line = [sys.executable, "-I", "-S", _SUPERVISOR, *map(str, ends), "stay", *command]
            supervisor = super()._launch(line, *ends, *inherit)
        finally:
            for end in ends:
                os.close(end)
        word, _, detail = self._report.readline().decode().strip().partition(" ")
        os.set_blocking(report, False)
        if word == "unstarted":
            supervisor.wait()
            raise CannotTell(f"{self.name} would not start: {detail}: {command[0]}")
        self._group = int(detail) if word == "started" else None
        return supervisor

    @property
    def exit_code(self) -> int | None:
        if self._exit_code is None and not self._report.closed and (line := self._report.read(64)):
            self._exit_code = int(line.split()[1])
        return self._popen.poll() if self._exit_code is None else self._exit_code

    def kill(self, *, descendants: bool = True) -> None:
        if self._report.closed:
            return
        if self._group and self.exit_code is None:  # a save could finish while its processes are looked for
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._group, signal.SIGSTOP)
        # Only on Linux does the supervisor inherit those that have left the command's process group.
        with suppress(psutil.Error):
            for other in psutil.Process(self.pid).children(recursive=descendants):
                with suppress(psutil.Error):
                    other.kill()
        self._lifeline.close()  # so that the supervisor kills all that is left of the command
        self._report.close()
        if isinstance(supervisor := self._popen, subprocess.Popen):
            with suppress(subprocess.TimeoutExpired):
                supervisor.wait(_KILLING_SECONDS)
            supervisor.kill()
        supervisor.wait()
