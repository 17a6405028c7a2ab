"""Listens for each run of the scenario's agent, and plays it the moves that the steps have given."""

import socket
import sys
import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import psutil

from turnspec.common.suite_files import SUITE
from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness._waiting import until
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.reference._pipeline import pipeline_of
from turnspec.harness.reference._puppet import Puppet

Move = Callable[[Puppet], object]
# A shell would turn the last argument into something else.
COMMAND = [sys.executable, "-I", "-S", str(SUITE / "fixtures" / "scenario_agent.py"), "$HOME *"]


class Agent:
    def __init__(self, scenario: Scenario) -> None:
        self.puppets: list[Puppet] = []
        self._scenario = scenario
        self._scripts: dict[int, list[Move]] = defaultdict(list)  # by the number of turns before theirs
        self._listener: socket.socket | None = None

    def will(self, *moves: Move) -> None:
        self._scripts[len(self._scenario.turns)].extend(moves)
        if self._listener is None:
            folder = pipeline_of(self._scenario).cluster.folder
            self._listener = listener = socket.create_server(("127.0.0.1", 0))
            self._scenario.cleanups.callback(self._close, listener)
            (folder / "agent-port").write_text(str(listener.getsockname()[1]))
            threading.Thread(target=self._accept, args=(listener,), daemon=True).start()

    def _accept(self, listener: socket.socket) -> None:
        with suppress(OSError):
            while True:
                puppet = Puppet(listener.accept()[0], partial(self._scenario.note, "agent"))
                self.puppets.append(puppet)
                moves = self._scripts.pop(min(self._scripts, default=0), [])
                threading.Thread(target=puppet.play, args=(moves,), daemon=True).start()

    def _close(self, listener: socket.socket) -> None:
        with listener, suppress(OSError):
            listener.shutdown(socket.SHUT_RDWR)
        for process in (process for puppet in self.puppets for process in puppet.family):
            with suppress(psutil.NoSuchProcess):
                process.kill()


def latest(scenario: Scenario) -> Puppet:
    puppets = scenario.kept(Agent, "agent").puppets
    if not until(lambda: puppets and puppets[-1].heard, scenario.backend.patience):
        raise BrokenPromise("The agent was never started and sent its start message.")
    return puppets[-1]
