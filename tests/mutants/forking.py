"""Runs behave on a defective copy, in a fork that has already imported the libraries.

Importing them is half of a one-scenario run. Every module of turnspec's own is still imported from the copy.
"""

import logging
import os
import runpy
import signal
import sys
import traceback
from importlib import import_module
from types import SimpleNamespace

LIBRARIES = (
    "aiohttp behave.__main__ fastapi httpcore httpx jinja2 psutil pydantic.v1 pydantic_settings "
    "redis.asyncio typer uvicorn uvloop"
)


def import_libraries():
    for name in LIBRARIES.split():
        import_module(name)


class Fork:
    """As much of a Popen for `python -m MODULE` as the harness uses."""

    def __init__(self, command, *, cwd, env, stdout, pass_fds=(), prepare=lambda: None, **_):
        sys.stdout.flush()
        self.pid = os.fork()
        if self.pid:
            return
        code = 1
        try:
            _become(cwd, env, stdout.fileno(), pass_fds)
            prepare()
            sys.argv = [*map(str, command[2:])]
            runpy.run_module(command[2], run_name="__main__", alter_sys=True)
        except SystemExit as ending:
            code = int(ending.code or 0)
        except BaseException:  # noqa: BLE001 - nothing may return into the parent's code
            traceback.print_exc()
        finally:
            sys.stdout.flush()
            os._exit(code)

    def kill(self):
        os.kill(self.pid, signal.SIGKILL)

    def wait(self):
        os.waitpid(self.pid, 0)


def _become(folder, environment, log, kept):
    os.setsid()
    os.chdir(folder)
    os.environ.update(environment)
    for descriptor in (1, 2):
        os.dup2(log, descriptor)
    highest = max(kept, default=2)
    os.closerange(3, highest)
    os.closerange(highest + 1, 1024)
    logging.root.handlers.clear()


def behave(arguments, copy, environment, log):
    def import_from_the_copy():
        for name in [name for name in sys.modules if name.partition(".")[0] == "turnspec"]:
            del sys.modules[name]
        del sys.modules["behave.__main__"]
        sys.path.insert(0, str(copy / "support"))
        import_module("turnspec.processes.forker_start").subprocess = SimpleNamespace(
            Popen=Fork, DEVNULL=None
        )

    command = [sys.executable, "-m", "behave", *arguments]
    Fork(command, cwd=copy, env=environment, stdout=log, prepare=import_from_the_copy).wait()
