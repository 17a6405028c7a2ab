"""Work that is shared among jobs. Each is a fork with an engine, and so a backend, of its own.

A job says that it is ready, and then gives a result for each task that it takes. It stops, as at Ctrl-C, when
its parent closes the lifeline or dies.
"""

import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from itertools import count
from multiprocessing import get_context
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

from turnspec.harness.engine.compacting import evidence_file
from turnspec.harness.outcome import RunFacts
from turnspec.harness.secrets import SECRETS

_Task = TypeVar("_Task")
_FORKS = get_context("fork")
_READY = -1  # the ticket of a job's first word


class Link:
    """A job's end of the line. What it knows of the run goes with each result."""

    def __init__(self, pipe: Connection, facts: RunFacts) -> None:
        self._pipe, self._facts = pipe, facts

    def give(self, result: object) -> None:
        self._pipe.send((self._facts, SECRETS.known(), result))

    def take(self) -> Any:
        """The next task, or None if there are no more."""
        return self._pipe.recv()


class Jobs:
    """`facts` gains what each job learns. A task whose job has died has the result None."""

    def __init__(self, work: Callable[[Link], None], facts: RunFacts) -> None:
        self._work, self._facts = work, facts
        self._jobs: dict[Connection, BaseProcess] = {}
        self._busy: dict[Connection, int] = {}
        self._waiting: dict[int, object] = {}  # tasks that no job has taken, by ticket
        self._results: dict[int, Any] = {}
        self._tickets = count()
        self._their_lifeline, self._lifeline = _FORKS.Pipe(duplex=False)

    def start(self, number: int, *, one_by_one: bool) -> Any:
        """Gives what a job said when it was ready. `one_by_one` is for a command that may build something."""
        evidence_file()
        for _ in range(number):
            ours, theirs = _FORKS.Pipe()
            job = _FORKS.Process(target=self._serve, args=(theirs, ours))
            job.start()
            self._jobs[ours], self._busy[ours] = job, _READY
            theirs.close()
            while one_by_one and self._busy:
                self._listen()
            if self._facts.problem:
                break
        return self._result(_READY)

    def results(self, tasks: Iterable[_Task], ahead: int) -> Generator[tuple[_Task, Any]]:
        """Each task with its result, in order. Up to `ahead` more are begun while one is waited for."""
        begun: deque[tuple[_Task, int]] = deque()
        try:
            for task in tasks:
                begun.append((task, next(self._tickets)))
                self._waiting[begun[-1][1]] = task
                self._listen(0)
                if len(begun) > ahead:
                    yield begun[0][0], self._result(begun.popleft()[1])
            while begun:
                yield begun[0][0], self._result(begun.popleft()[1])
        finally:
            for _, ticket in begun:
                self._waiting.pop(ticket, None)

    def close(self, *, interrupt: bool) -> None:
        self._waiting.clear()
        if interrupt:
            self._lifeline.close()
        for pipe in () if interrupt else self._jobs:
            with suppress(OSError):
                pipe.send(None)
        while self._jobs:
            self._listen()
        self._lifeline.close()
        self._their_lifeline.close()

    def _result(self, ticket: int) -> Any:
        while ticket not in self._results and self._jobs:
            self._listen()
        return self._results.pop(ticket, None)

    def _listen(self, seconds: float | None = None) -> None:
        self._hand_out()
        ready = wait(self._jobs, seconds)
        for pipe in [pipe for pipe in self._jobs if pipe in ready]:
            try:
                facts, secrets, result = pipe.recv()
                SECRETS.add(*secrets)
                self._facts.merge(facts)
            except (EOFError, OSError):
                self._jobs.pop(pipe).join()
                pipe.close()
                result = None
            if pipe in self._busy:
                self._results.setdefault(self._busy.pop(pipe), result)
        self._hand_out()

    def _hand_out(self) -> None:
        idle = [pipe for pipe in self._jobs if pipe not in self._busy]
        for pipe, ticket in zip(idle, [*self._waiting], strict=False):
            self._busy[pipe] = ticket
            with suppress(OSError):  # listening will show that the job has died
                pipe.send(self._waiting.pop(ticket))

    def _serve(self, pipe: Connection, parents_end: Connection) -> None:
        def interrupt_when_told() -> None:
            self._their_lifeline.poll(None)
            os.kill(os.getpid(), signal.SIGTERM)  # which is handled as Ctrl-C is, and is never ignored

        for inherited in (self._lifeline, parents_end, *self._jobs):
            inherited.close()
        os.setsid()  # so that Ctrl-C reaches it once, by way of the parent
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        with suppress(OSError, EOFError, KeyboardInterrupt):
            threading.Thread(target=interrupt_when_told, daemon=True).start()
            self._work(Link(pipe, self._facts))
