"""The scripted provider in a process of its own, so that it shares no interpreter with the readers."""

import gc
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from multiprocessing import get_context
from multiprocessing.managers import BaseManager
from typing import Any, cast

from turnspec.replay import Hold, ReceivedCall, Reply, Say, ScriptedProvider
from turnspec.replay._apis import Route
from turnspec.replay.server import Connection, Request

_DELTA = b"event: response.output_text.delta\n"
_WORDS = ("the", "stream", "carries", "every", "word", "once", "and", "in", "order")


def words(count: int, turn: int = 0) -> list[str]:
    """One for each delta. The numbers make a lost, repeated or stray delta show."""
    return [f" {_WORDS[at % len(_WORDS)]}" if at % 4 else f" {turn}.{at}" for at in range(count)]


class _Clocked:
    """A connection that notes when each delta of a paced answer is written."""

    def __init__(self, connection: Connection, times: Callable[[], list[float] | None]) -> None:
        self._connection, self._times = connection, times

    def write(self, data: bytes, *, last: bool = False) -> None:
        if (times := self._times()) is not None:
            times += [time.monotonic()] * data.count(_DELTA)
        self._connection.write(data, last=last)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._connection, name)


class Model(ScriptedProvider):
    def __init__(self) -> None:
        super().__init__()
        self._sent: dict[str | None, list[float]] = {}
        self._holds: list[Hold] = []
        self.start()
        gc.freeze()

    def address(self) -> str:
        return self.url

    def will_answer(self, answers: dict[str, str], per_second: float | None, pause_after: str | None) -> None:
        """Forgets what came before. Each prompt gets its answer, a word to a delta."""
        self.calls.clear()
        self._sent = {prompt: [] for prompt in answers if per_second}
        self._holds = [Hold(pause_after)] if pause_after else []
        self._dispatcher.scripts.queues.clear()
        for prompt, answer in answers.items():
            self.script(prompt, [Reply((Say(answer),), deltas_per_second=per_second)], self._holds)

    def carry_on(self) -> None:
        for hold in self._holds:
            self.release(hold)

    def sent_at(self, prompt: str) -> Sequence[float]:
        """When each delta of a paced answer was written, by the clock that all processes share."""
        return self._sent[prompt]

    async def _call_model(
        self, route: Route, call: ReceivedCall, request: Request, connection: Connection
    ) -> None:
        clocked = _Clocked(connection, lambda: self._sent.get(call.prompt))
        await super()._call_model(route, call, request, cast("Connection", clocked))


class _Manager(BaseManager):
    pass


_Manager.register("model", Model)


@contextmanager
def scripted_model() -> Iterator[Model]:
    with _Manager(ctx=get_context("spawn")) as manager:
        yield manager.model()  # type: ignore[attr-defined]
