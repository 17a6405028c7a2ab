"""An agent that runs as the pipeline's subprocess, and what it will do in each turn."""

import json
import socket
import sys
import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import psutil

from turnspec._suite_files import SUITE
from turnspec.harness._acts.agent_puppet import Puppet
from turnspec.harness._errors import BrokenPromise
from turnspec.harness._stage import Stage
from turnspec.harness._waiting import until

Move = Callable[[Puppet], object]
# A shell would turn the last argument into something else.
COMMAND = [sys.executable, "-I", "-S", str(SUITE / "fixtures" / "scenario_agent.py"), "$HOME *"]
_AGENT = "agent"


class _Agent:
    def __init__(self, stage: Stage) -> None:
        self.puppets: list[Puppet] = []
        self._stage = stage
        self._scripts: dict[int, list[Move]] = defaultdict(list)  # by the number of turns before theirs
        self._listener: socket.socket | None = None

    def will(self, move: Move) -> None:
        self._scripts[len(self._stage.turns)].append(move)
        if self._listener is None:
            folder = self._stage.reference.cluster.folder
            self._listener = listener = socket.create_server(("127.0.0.1", 0))
            self._stage.cleanups.callback(self._close, listener)
            (folder / "agent-port").write_text(str(listener.getsockname()[1]))
            threading.Thread(target=self._accept, args=(listener,), daemon=True).start()

    def _accept(self, listener: socket.socket) -> None:
        with suppress(OSError):
            while True:
                puppet = Puppet(listener.accept()[0], partial(self._stage.timeline.note, "agent"))
                self.puppets.append(puppet)
                moves = self._scripts.pop(min(self._scripts, default=0), [])
                threading.Thread(target=puppet.play, args=(moves,), daemon=True).start()

    def _close(self, listener: socket.socket) -> None:
        with listener, suppress(OSError):
            listener.shutdown(socket.SHUT_RDWR)
        for process in (process for puppet in self.puppets for process in puppet.family):
            with suppress(psutil.NoSuchProcess):
                process.kill()


def install(stage: Stage, name: str) -> None:
    stage.reference.configure(TURNSPEC_AGENTS=json.dumps({name: COMMAND}), TURNSPEC_AGENT_GRACE_SECONDS="2")
    stage.keep(_AGENT, _Agent(stage))
    stage.chosen_model = name


def set_deadline(stage: Stage, seconds: float) -> None:
    """The grace shrinks with it, since an agent that hangs uses all of that too."""
    stage.reference.configure(TURNSPEC_AGENT_SECONDS=str(seconds), TURNSPEC_AGENT_GRACE_SECONDS="0.02")


def will(stage: Stage, move: Move) -> None:
    stage.kept(_AGENT).will(move)


def puppets(stage: Stage) -> list[Puppet]:
    agent: _Agent = stage.kept(_AGENT)
    return agent.puppets


def latest(stage: Stage) -> Puppet:
    if not until(lambda: puppets(stage) and puppets(stage)[-1].heard, stage.backend.patience):
        raise BrokenPromise("The agent was never started and sent its start message.")
    return puppets(stage)[-1]


def await_pause(stage: Stage) -> None:
    puppet = latest(stage)
    if not puppet.waiting.wait(stage.backend.patience):
        raise BrokenPromise("The agent never got as far as its wait.")
    stage.turn.reader.see(puppet.said)
