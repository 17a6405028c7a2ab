"""An agent's process, from its start until nothing of it is left."""

import asyncio
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from turnspec.bridge.pipes import Inflow, Outflow
from turnspec.bridge.states import MAX_IN_FLIGHT

_SUPERVISOR = str(Path(__file__).with_name("_supervisor.py"))
_TAIL_BYTES = 8 * 1024
_KILLING_SECONDS = 5


class AgentProcess:
    """Runs `command`, with no shell and with only `environment`. Always follow with `stop`."""

    def __init__(
        self, command: Sequence[str], environment: Mapping[str, str], *, max_line_bytes: int, grace: float
    ) -> None:
        self._grace = grace
        with ExitStack() as given_away, ExitStack() as kept:

            def pipe(*, inward: bool) -> tuple[int, int]:
                ours, theirs = os.pipe()[:: 1 if inward else -1]
                kept.callback(os.close, ours)
                given_away.callback(os.close, theirs)
                return ours, theirs

            (stdin, its_stdin), (self._lifeline, its_lifeline) = (pipe(inward=False) for _ in range(2))
            (stdout, its_stdout), (stderr, its_stderr), (report, its_report) = (
                pipe(inward=True) for _ in range(3)
            )
            self._supervisor = subprocess.Popen(
                [
                    sys.executable,
                    "-I",
                    "-S",
                    _SUPERVISOR,
                    str(its_lifeline),
                    str(its_report),
                    str(grace),
                    *command,
                ],
                stdin=its_stdin,
                stdout=its_stdout,
                stderr=its_stderr,
                pass_fds=(its_lifeline, its_report),
                env=environment,
                start_new_session=True,  # Ctrl-C is for the worker, which lets its turns finish
            )
            kept.pop_all()
        self._tail, self._report = b"", bytearray()
        self.reader = asyncio.StreamReader(limit=max_line_bytes)
        self.writer = Outflow(stdin, MAX_IN_FLIGHT * (max_line_bytes + 1))
        self._stdout = Inflow(stdout, self._feed, paced=True)
        self._stderr = Inflow(stderr, self._keep_tail)
        self._reporting = Inflow(report, self._report.extend)

    @property
    def stderr_tail(self) -> str:
        whole_lines = self._tail.partition(b"\n")[2] if len(self._tail) == _TAIL_BYTES else b""
        return (whole_lines or self._tail).decode(errors="replace")

    @property
    def start_failure(self) -> str | None:
        """After `stop`: why the command could not be run."""
        return self._reported("unstarted")

    @property
    def exit_status(self) -> int | None:
        """After `stop`: the agent's status, or minus its signal. None if it had to be killed."""
        return None if (status := self._reported("exited")) is None else int(status)

    async def stop(self) -> None:
        """Returns once the agent and its children are gone. They go even if this is cancelled."""
        self._stdout.on_chunk = lambda _: None  # an agent that is blocked on a write cannot exit
        self.writer.end()
        os.close(self._lifeline)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(self._grace + _KILLING_SECONDS):
                    await self._reporting.ended.wait()
                    self._supervisor.wait()  # that pipe closes as the supervisor exits
                    await self._stderr.ended.wait()
        finally:
            for pipe in (self.writer, self._stdout, self._stderr, self._reporting):
                pipe.close()

    def _reported(self, word: str) -> str | None:
        first, _, rest = self._report.decode().partition(" ")
        return rest if first == word else None

    def _feed(self, chunk: bytes) -> None:
        if chunk:
            self.reader.feed_data(chunk)
        else:
            self.reader.feed_eof()

    def _keep_tail(self, chunk: bytes) -> None:
        self._tail = (self._tail + chunk)[-_TAIL_BYTES:]
