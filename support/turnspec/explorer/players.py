"""Stories are played side by side, by jobs that each have a backend. Their outcomes come back in order."""

from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from queue import SimpleQueue
from typing import Any, NamedTuple

from turnspec.common.errors import UsageError
from turnspec.explorer.judging import Played, StoryHarness
from turnspec.explorer.telling import Playable
from turnspec.harness import CannotTell, Target
from turnspec.runner._job_process import FORKS, follow_parent


class Started(NamedTuple):
    """What a job knows of its backend."""

    description: str
    store: str | None
    secrets: list[str]
    claims: frozenset[str]
    streams: bool
    setup_fault: str | None


class Players:
    def __init__(self, target: Target | None, count: int) -> None:
        self.count = count
        self.keys: set[str] = set()  # that the backends have sent to the model
        self.turns = 0
        self.wants_evidence = True  # of stories in which nothing is seen
        self._target = target
        self._jobs: dict[Connection, BaseProcess] = {}
        self._idle: SimpleQueue[Connection] = SimpleQueue()
        self._threads = ThreadPoolExecutor(count)
        self._their_lifeline, self._lifeline = FORKS.Pipe(duplex=False)

    def start(self) -> Started:
        """The first backend starts alone, since its command may have something to build."""
        started: Started = _reply(self._fork())
        for pipe in [] if started.setup_fault else [self._fork() for _ in range(self.count - 1)]:
            started.secrets.extend(_reply(pipe).secrets)
        for pipe in self._jobs:
            self._idle.put(pipe)
        return started

    def play(self, playables: Iterable[Playable], ahead: int) -> Generator[tuple[Playable, Played]]:
        """Up to `ahead` more are played while the caller waits for one."""
        begun: deque[tuple[Playable, Future[Played]]] = deque()
        try:
            for playable in playables:
                begun.append((playable, self._threads.submit(self._play, playable)))
                if len(begun) > ahead:
                    yield begun[0][0], begun.popleft()[1].result()
            while begun:
                yield begun[0][0], begun.popleft()[1].result()
        finally:
            for _, future in begun:
                future.cancel()

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._lifeline.close()
        for job in self._jobs.values():
            job.join()
        self._threads.shutdown()

    def _fork(self) -> Connection:
        ours, theirs = FORKS.Pipe()
        job = FORKS.Process(target=self._work, args=(theirs,))
        job.start()
        self._jobs[ours] = job
        theirs.close()
        return ours

    def _play(self, playable: Playable) -> Played:
        pipe = self._idle.get()
        try:
            with suppress(OSError):  # the reply will say that the job has died
                pipe.send((playable.actions, self.wants_evidence))
            reply: tuple[Played, set[str]] = _reply(pipe)
        finally:
            self._idle.put(pipe)
        played, keys = reply
        self.keys.update(keys)
        self.turns += played.turns
        return played

    def _work(self, pipe: Connection) -> None:
        self._lifeline.close()
        with suppress(OSError, EOFError, KeyboardInterrupt):
            follow_parent(self._their_lifeline)
            try:
                with StoryHarness(self._target, fixtures=()) as harness:
                    pipe.send(_describe(harness))
                    while True:
                        actions, with_evidence = pipe.recv()
                        pipe.send(
                            (harness.play(actions, with_evidence=with_evidence), {*harness.provider.keys})
                        )
            except (CannotTell, UsageError) as error:
                pipe.send(CannotTell(str(error)))


def _describe(harness: StoryHarness) -> Started:
    backend = harness.scenario.backend
    streams = backend.driver().transport != "json"
    return Started(
        backend.description,
        backend.store,
        backend.secrets,
        frozenset(backend.claims),
        streams,
        harness.setup_fault,
    )


def _reply(pipe: Connection) -> Any:
    try:
        reply = pipe.recv()
    except (EOFError, OSError):
        raise CannotTell("A job that was playing the stories died.") from None
    if isinstance(reply, CannotTell):
        raise reply
    return reply
