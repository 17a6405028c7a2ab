"""Runs `turnspec` commands as forks of one process that has already imported them.

A fork is a process like any other, and is ready far sooner. Each request is a byte with descriptors:
a connection, the log, and any socket to serve on. The connection brings a line of JSON, and takes back the
process id and, in the end, the exit code.

If the harness is killed, its connections close. The forks are then killed, and its folder is removed, with
each private Redis that is linked from there.
"""

import gc
import json
import os
import signal
import socket
import sys
import threading
from contextlib import suppress
from importlib import import_module
from itertools import count
from pathlib import Path

from turnspec.processes.forker_start import importing, remove_run_folder

_MOST_DESCRIPTORS = 3
_FORKS_IN_A_SHORT_RUN = 2  # a server and a worker


def _build_models() -> None:
    """Pydantic builds each model at its first use, and every fork would do that for itself."""
    pydantic = import_module("pydantic")
    for module in [module for name, module in sys.modules.items() if name.startswith("turnspec.")]:
        for value in vars(module).values():
            if isinstance(value, pydantic.TypeAdapter):
                value.rebuild()
            elif isinstance(value, type) and pydantic.BaseModel in value.__mro__[1:]:
                value.model_rebuild()  # type: ignore[attr-defined]
    gc.freeze()


def _await_requests(requests: socket.socket, folder: Path) -> list[int]:
    """Returns only in a fork."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    forks = count()
    while descriptors := socket.recv_fds(requests, 1, _MOST_DESCRIPTORS)[1]:
        if next(forks) == _FORKS_IN_A_SHORT_RUN:
            _build_models()
        if os.fork() == 0:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            return descriptors
        for descriptor in descriptors:
            os.close(descriptor)
    with suppress(ChildProcessError):
        os.wait()  # with SIGCHLD ignored, for all of them
    remove_run_folder(folder)
    sys.exit()


def _kill_once_abandoned(caller: socket.socket, child: int) -> None:
    with suppress(OSError):
        caller.recv(1)
    for kill in (os.kill, os.killpg):
        with suppress(OSError):
            kill(child, signal.SIGKILL)


def _become(connection: int, log: int, *inherited: int) -> None:
    """Forks once more, since only a parent can learn an exit code. Returns only in the child."""
    with socket.socket(fileno=connection) as caller, caller.makefile() as lines:
        request = json.loads(lines.readline())
        if child := os.fork():
            for descriptor in inherited:
                os.close(descriptor)
            threading.Thread(target=_kill_once_abandoned, args=(caller, child), daemon=True).start()
            with suppress(OSError):
                caller.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
            os._exit(0)
        os.setsid()
        caller.sendall(b"%d\n" % os.getpid())
    os.dup2(log, sys.stdout.fileno())
    os.dup2(log, sys.stderr.fileno())
    os.chdir(request["folder"])
    os.environ.clear()
    os.environ.update(request["environment"])
    sys.path[1:1] = os.environ["PYTHONPATH"].split(os.pathsep)
    sys.argv[1:] = [*request["arguments"], *(f"--fd={descriptor}" for descriptor in inherited)]


if __name__ == "__main__":
    with importing():
        for name in sys.argv[3:]:
            import_module(name)
    with socket.socket(fileno=int(sys.argv[1])) as harness:
        given = _await_requests(harness, Path(sys.argv[2]))
    _become(*given)
    import_module("turnspec.cli").main()
