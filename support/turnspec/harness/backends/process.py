"""A process that the harness started, with everything that it starts in turn."""

import os
import signal
import subprocess
import tempfile
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol

import psutil

from turnspec.harness._waiting import until
from turnspec.harness.backends.logs import around_errors
from turnspec.harness.errors import CannotTell

_TAIL_LINES = 20
_PART_BYTES = 64 * 1024  # of each end of a scenario's part of the log
_IDLE = {psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE}


class Handle(Protocol):
    pid: int

    def poll(self) -> int | None: ...

    def wait(self) -> int: ...

    def send_signal(self, sig: int) -> None: ...


class Process:
    def __init__(
        self,
        name: str,
        command: Sequence[str],
        *,
        folder: Path | None,
        environment: Mapping[str, str],
        has_terminal: bool = False,
    ) -> None:
        self.name, self._folder, self._environment = name, folder, environment
        self._has_terminal = has_terminal
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as this object
        weakref.finalize(self, self._log.close)
        self._log_mark = 0
        self._popen = self._launch(command)
        self.pid = self._popen.pid

    def _launch(self, command: Sequence[str], *inherit: int) -> Handle:
        try:
            # A session of its own keeps Ctrl-C for the harness, and makes one signal reach its children.
            return subprocess.Popen(
                command,
                cwd=self._folder,
                env=self._environment,
                stdin=None if self._has_terminal else subprocess.DEVNULL,
                stdout=None if self._has_terminal else self._log,
                stderr=None if self._has_terminal else self._log,
                pass_fds=inherit,
                start_new_session=True,
            )
        except OSError as error:
            raise CannotTell(f"{self.name} would not start: {error.strerror}: {error.filename}") from error

    @property
    def exit_code(self) -> int | None:
        return self._popen.poll()

    @property
    def working(self) -> bool:
        with suppress(psutil.NoSuchProcess):
            return self.exit_code is None and psutil.Process(self.pid).status() not in _IDLE
        return False

    @property
    def memory_bytes(self) -> int:
        return psutil.Process(self.pid).memory_info().rss

    def log(self) -> str:
        log = self._log.fileno()
        return os.pread(log, os.fstat(log).st_size, 0).decode(errors="replace")

    def mark_log(self) -> None:
        self._log_mark = os.fstat(self._log.fileno()).st_size

    def recent_log(self) -> str:
        """What it has logged since the mark. Of a long stretch, only the two ends are read."""
        log = self._log.fileno()
        size = os.fstat(log).st_size - self._log_mark
        if size <= 2 * _PART_BYTES:
            return os.pread(log, size, self._log_mark).decode(errors="replace")
        # The lines at the cut go whole, since half of a key could not be recognised and hidden.
        head = os.pread(log, _PART_BYTES, self._log_mark).rpartition(b"\n")[0]
        end = os.pread(log, _PART_BYTES, self._log_mark + size - _PART_BYTES).partition(b"\n")[2]
        gap = f"\n[{size - len(head) - len(end):,} bytes left out]\n".encode()
        return (head + gap + end).decode(errors="replace")

    def tail(self) -> str:
        """The recent log around its errors, and its last lines if it shows none."""
        if self._has_terminal:
            return "Its output is on the terminal."
        log = self.recent_log()
        if (entries := around_errors(log)) and log.count("\n") > _TAIL_LINES:
            excerpt = ("…" if isinstance(entry, int) else entry[0] for entry in entries)
            return "\n".join([f"{self.name}'s log, where its errors begin:", *excerpt])
        lines = log.splitlines()[-_TAIL_LINES:]
        return "\n".join([f"{self.name}'s log ends:", *lines]) if lines else f"{self.name} logged nothing."

    def await_start(self, ready: Callable[[], object], seconds: float) -> None:
        if not until(lambda: self.exit_code is not None or ready(), seconds):
            raise CannotTell(f"{self.name} was not ready within {seconds:g} s. {self.tail()}")
        if self.exit_code is not None:
            hint = "" if self.exit_code else " It must stay in the foreground, and not detach itself."
            raise CannotTell(
                f"{self.name} would not start: it exited with {self.exit_code}.{hint} {self.tail()}"
            )

    def signal(self, number: signal.Signals) -> None:
        self._popen.send_signal(number)

    def freeze(self, seconds: float) -> None:
        self.signal(signal.SIGSTOP)
        until(lambda: not self.working, seconds)

    def thaw(self) -> None:
        self.signal(signal.SIGCONT)

    def kill(self, *, descendants: bool = False) -> None:
        """`descendants` also reaches those that have left the process group, as npm's scripts can."""
        others: list[psutil.Process] = []
        with suppress(psutil.Error):
            if descendants and self.exit_code is None:
                others = psutil.Process(self.pid).children(recursive=True)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        for other in others:
            with suppress(psutil.Error):
                other.kill()
        self._popen.wait()
