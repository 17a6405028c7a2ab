"""One run, shared among jobs that each have a backend of their own.

Each job is a fork that goes through the scenarios in order, and plays those that no other job has taken. The
parent plays none: it is told what became of each, and passes that to its formatters in the usual order.
"""

import signal
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple

from behave import runner

from turnspec.harness.engine.compacting import evidence_file
from turnspec.harness.outcome import Failure, Outcome, RunFacts
from turnspec.runner._job_process import FORKS, follow_parent

_OF_A_CASE = ("turnspec_outcome", "turnspec_violations", "hook_failed", "error_message", "skip_reason")
_OF_A_STEP = ("name", "status", "duration", "hook_failed", "error_message")
_LOST = Outcome(status="error", failure=Failure(message="The job that was playing this scenario died."))


class _Played(NamedTuple):
    number: int
    failed: bool
    status: Any
    case: dict[str, Any]
    steps: list[dict[str, Any]]


class Jobs:
    """With `one_by_one`, a job starts its backend only once the one before has, as a build step needs."""

    def __init__(self, run: Any, cases: Sequence[Any], count: int, *, one_by_one: bool) -> None:
        self._run, self._cases, self._count, self._one_by_one = run, cases, count, one_by_one
        self._next = FORKS.Value("i", 0)
        self._pipes: dict[Connection, Any] = {}
        self._played: dict[int, _Played] = {}
        self._heard_from: set[Connection] = set()

    def take_over(self) -> None:
        """Makes the run's own hooks and scenarios stand for those of the jobs."""
        self._run.hooks = {"before_all": partial(self._start, hooks=self._run.hooks), "before_scenario": None}
        for number, case in enumerate(self._cases):
            case.run = partial(self._retell, number, case)

    def _start(self, context: Any, hooks: dict[str, Any]) -> None:
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.default_int_handler)
        context.add_cleanup(self._stop)
        evidence_file()
        for _ in range(self._count):
            ours, theirs = FORKS.Pipe()
            self._pipes[ours] = job = FORKS.Process(target=self._work, args=(theirs, hooks))
            job.start()
            theirs.close()
            while self._one_by_one and ours in self._pipes and ours not in self._heard_from:
                self._listen()

    def _stop(self) -> None:
        for pipe in self._pipes if self._run.aborted else ():
            with suppress(OSError):
                pipe.send(None)
        while self._pipes:
            self._listen()

    def _listen(self) -> None:
        ready = wait(self._pipes)
        for pipe in [pipe for pipe in self._pipes if pipe in ready]:
            try:
                news = pipe.recv()
            except (EOFError, OSError):
                self._pipes.pop(pipe).join()
                continue
            if isinstance(news, _Played):
                self._played[news.number] = news
            else:
                self._heard_from.add(pipe)
                self._take_facts(news)

    def _take_facts(self, facts: RunFacts) -> None:
        config = self._run.config
        known: RunFacts = getattr(config, "turnspec_run", facts)
        latest = facts if facts.backend and not known.backend else known
        secrets = [*dict.fromkeys(known.secrets + facts.secrets)]
        unserved = [*dict.fromkeys(known.unserved + facts.unserved)]
        config.turnspec_run = latest.model_copy(
            update={"secrets": secrets, "unserved": unserved, "problem": known.problem or facts.problem}
        )

    def _retell(self, number: int, case: Any, _run: Any) -> bool:
        if self._run.aborted:
            return True
        while number not in self._played and self._pipes:
            self._listen()
        played = self._played.pop(number, None)
        if played is None:
            case.turnspec_outcome = _LOST
        else:
            for part, fields in zip((case, *case.all_steps), (played.case, *played.steps), strict=True):
                vars(part).update(fields)
            case.set_status(played.status)
        for formatter in self._run.formatters:
            formatter.scenario(case)
        return played is None or played.failed

    def _work(self, pipe: Connection, hooks: dict[str, Any]) -> None:
        for inherited in self._pipes:
            inherited.close()
        follow_parent(pipe)
        run = self._run
        run.hooks, run.formatters, run.config.reporters = hooks, [], []
        run.context = type(run.context)(run)
        for number, case in enumerate(self._cases):
            case.run = partial(self._play, pipe, number, case)
        with suppress(OSError, KeyboardInterrupt):
            runner.Runner.run_model(run)

    def _play(self, pipe: Connection, number: int, case: Any, run: Any) -> bool:
        with self._next.get_lock():
            is_free, self._next.value = self._next.value <= number, max(self._next.value, number + 1)
        if not is_free:
            return False
        failed = bool(type(case).run(case, run))
        if run.aborted:
            return failed
        steps = [_fields(step, _OF_A_STEP) for step in case.all_steps]
        pipe.send(run.config.turnspec_run)
        pipe.send(_Played(number, failed, case.status, _fields(case, _OF_A_CASE), steps))
        return failed


def _fields(part: Any, names: Sequence[str]) -> dict[str, Any]:
    return {name: value for name, value in vars(part).items() if name in names}
