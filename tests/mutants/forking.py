"""Forks of a process that has already imported turnspec, with a defect made in each.

Importing is most of a one-scenario run. So a defect in a module is made in the fork's memory, by giving its
functions new code. Only a file that is read or run as a file needs a copy of the source, and a fresh import.
"""

import logging
import os
import runpy
import shutil
import signal
import sys
import traceback
from functools import partial
from importlib import import_module
from inspect import unwrap
from types import CodeType, FunctionType, SimpleNamespace

from tests.mutants.changes import PRELUDE, SOURCE
from turnspec.processes import forker_start

_LATE_IMPORTS = "httpcore psutil pydantic.v1 turnspec.pipeline._stores.convex"


def import_everything():
    for name in [*_LATE_IMPORTS.split(), *forker_start._PRELOADED]:
        import_module(name)
    import_module("turnspec.processes.forker")._build_models()
    del sys.modules["turnspec.processes.forker"]  # it is run as a program


def make_defect(sources, folder):
    """In this process, and in the pipeline that it starts. `sources` is the new text of each changed file."""
    modules = {getattr(module, "__file__", None): module for module in sys.modules.values()}
    prepare = partial(_import_from_a_copy, sources, folder / "support")
    if all(str(file) in modules for file in sources):
        for file, source in sources.items():
            exec(PRELUDE, vars(modules[str(file)]))
            _give_new_code(modules[str(file)], compile(source, file, "exec"))
        prepare = None
    forker_start.subprocess = SimpleNamespace(Popen=partial(_Fork, prepare), DEVNULL=None)


def _give_new_code(owner, body):
    """To each function of a module or a class, so that whoever has imported or registered one runs it too."""
    for code in (each for each in body.co_consts if isinstance(each, CodeType)):
        found = vars(owner).get(code.co_name)
        if isinstance(found, type):
            _give_new_code(found, code)
        elif isinstance(function := unwrap(getattr(found, "fget", found)), FunctionType):
            function.__code__ = code


def _import_from_a_copy(sources, folder):
    shutil.copytree(SOURCE, folder / "turnspec")
    for file, source in sources.items():
        (folder / "turnspec" / file.relative_to(SOURCE)).write_text(source)
    for name in [name for name in sys.modules if name.partition(".")[0] == "turnspec"]:
        del sys.modules[name]
    sys.path.insert(0, str(folder))


class _Fork:
    """As much of a Popen for `python -m MODULE` as the harness uses."""

    def __init__(self, prepare, command, *, cwd, env, stdout, pass_fds, **_):
        sys.stdout.flush()
        self.pid = os.fork()
        if self.pid:
            return
        code = 1
        try:
            _become(cwd, env, stdout.fileno(), pass_fds)
            if prepare:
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
