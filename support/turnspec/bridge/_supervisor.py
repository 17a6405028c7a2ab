"""A script that stands between a worker and its agent, and sees that nothing of the agent outlives the turn.

    python _supervisor.py LIFELINE REPORT GRACE_SECONDS COMMAND...

The worker holds the other end of the pipe LIFELINE, which closes when the turn is over and also when the
worker is killed. The agent then has half of the grace to exit, and the other half after SIGTERM. If it
exited by itself, or never started, a line on the pipe REPORT says so.

The suite runs a backend's command under it too, with `stay` in the place of the grace. What the command
leaves behind then runs on until the lifeline closes, and REPORT tells of its start and its exit at once.

It starts once a turn, so it imports little, and nothing of turnspec.
"""

import os
import select
import signal
import sys
import time

_PR_SET_CHILD_SUBREAPER = 36


class _Supervisor:
    def __init__(self, command: list[str]) -> None:
        self._signals, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        # A service manager signals every process at once. The worker decides when the turn is over.
        signal.signal(signal.SIGTERM, lambda *_: None)
        if sys.platform == "linux":
            import ctypes  # noqa: PLC0415 - needed on Linux alone

            # Orphans come here and not to init, even those that have left the agent's process group.
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        ignored_by_python = (signal.SIGPIPE, signal.SIGXFSZ)
        self._agent = os.posix_spawnp(
            command[0], command, os.environ, setpgroup=0, setsigdef=ignored_by_python
        )
        self.status: int | None = None
        # Only the agent may hold its pipes, or the worker would not see it close them.
        for descriptor in (0, 1):
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)

    def wait(self, *, seconds: float | None = None, lifeline: int | None = None) -> None:
        """Until the agent has exited, the time is up, or the lifeline has closed."""
        deadline = time.monotonic() + (seconds or 0)
        watched = [self._signals] if lifeline is None else [self._signals, lifeline]
        while self._reap() and self.status is None:
            left = None if seconds is None else max(0, deadline - time.monotonic())
            if left == 0 or select.select(watched, [], [], left)[0] != [self._signals]:
                return
            os.read(self._signals, 4096)

    @property
    def group(self) -> int:
        return self._agent

    def signal_group(self, number: int) -> None:
        _send(-self._agent, number)

    def kill_all(self) -> None:
        self.signal_group(signal.SIGKILL)
        while self._reap():
            # Each death hands that process's children to this one, for the next round.
            for child in _children():
                _send(child, signal.SIGKILL)
            if select.select([self._signals], [], [], 0.1)[0]:
                os.read(self._signals, 4096)

    def _reap(self) -> bool:
        """Whether any child is left."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._agent:
                    self.status = os.waitstatus_to_exitcode(ended[1])
        except ChildProcessError:
            return False
        return True


def _send(target: int, number: int) -> None:
    try:
        os.kill(target, number)
    except (ProcessLookupError, PermissionError):
        return


def _children() -> list[int]:
    found = []
    for name in filter(str.isdecimal, os.listdir("/proc") if sys.platform == "linux" else []):  # noqa: PTH208
        try:
            with open(f"/proc/{name}/stat", "rb") as stat:  # noqa: PTH123 - pathlib is slow to import
                if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                    found.append(int(name))
        except (OSError, IndexError):
            continue
    return found


def _stay(supervisor: _Supervisor, lifeline: int, report: int) -> None:
    try:
        os.write(report, f"started {supervisor.group}\n".encode())
        supervisor.wait(lifeline=lifeline)
        if supervisor.status is not None:
            os.write(report, f"exited {supervisor.status}".encode())
            os.read(lifeline, 1)
    except BrokenPipeError:  # the suite has gone
        return
    finally:
        supervisor.kill_all()


def _main(lifeline: int, report: int, grace: float | None, command: list[str]) -> None:
    # Moved low for select(), and the copies are not inherited by the agent.
    given = lifeline, report
    lifeline, report = map(os.dup, given)
    for descriptor in given:
        os.close(descriptor)
    try:
        supervisor = _Supervisor(command)
    except OSError as error:
        os.write(report, f"unstarted {error.strerror}".encode())
        return
    if grace is None:
        _stay(supervisor, lifeline, report)
        return
    try:
        supervisor.wait(lifeline=lifeline)
        supervisor.wait(seconds=grace / 2)
        if (status := supervisor.status) is None:
            supervisor.signal_group(signal.SIGTERM)
            supervisor.wait(seconds=grace / 2)
    finally:
        supervisor.kill_all()
    if status is not None:
        os.write(report, f"exited {status}".encode())


if __name__ == "__main__":
    _main(
        int(sys.argv[1]),
        int(sys.argv[2]),
        None if sys.argv[3] == "stay" else float(sys.argv[3]),
        sys.argv[4:],
    )
