"""The scripted questions that `init` asks."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count
from secrets import token_hex
from typing import Any, Self, TypeVar

from turnspec.harness._waiting import until
from turnspec.harness.backends.external import External
from turnspec.harness.backends.session import Session
from turnspec.harness.discovery.probe import Probe
from turnspec.protocol import Response
from turnspec.replay import CallTool, Hold, ReceivedCall, Rejection, Reply, Say, ScriptedProvider, Think

_Found = TypeVar("_Found")
THOUGHT, BEGINNING, ANSWER = "Swifts never seem to land", "They sleep", "They sleep on the wing"
COUNTS = (4321, 765)
PLAIN = Reply((Say(ANSWER),))
RICH = Reply((Think(THOUGHT), Say(ANSWER)), usage=COUNTS)
STORE_SECONDS = 1
_numbers = count(101)


class Trials:
    """Scripted questions, each in a conversation of its own, so that they can be asked side by side."""

    def __init__(self, backend: External, session: Session, provider: ScriptedProvider) -> None:
        self.backend, self.session, self.provider = backend, session, provider
        self.driver, self.patience = session.driver, backend.patience
        self.seen: set[str] = set()
        self._asked: list[Probe] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.provider.reset()
        for probe in self._asked:
            probe.forget()

    def begin(self, *script: Reply | Rejection, holds: Sequence[Hold] = (), **fields: Any) -> Probe:
        self.provider.script(prompt := f"Where does swift number {next(_numbers)} sleep?", script, holds)
        self._asked.append(probe := Probe.ask(self.backend, self.session, prompt, **fields))
        return probe

    def ask(self, *script: Reply | Rejection, **fields: Any) -> Probe:
        return self.begin(*script, **fields).finish(self.patience)

    def halfway(self) -> tuple[Probe, Callable[[], None]]:
        """A question whose answer has begun, and the way to let the model finish it."""
        probe = self.begin(PLAIN, holds=[hold := Hold(BEGINNING)])
        until(lambda: hold.reached.is_set() or probe.over, self.patience)
        probe.wait(lambda: probe.text, STORE_SECONDS)
        return probe, partial(self.provider.release, hold)

    def calls_for(self, probe: Probe) -> list[ReceivedCall]:
        return [call for call in self.provider.calls if call.prompt == probe.run.request.prompt]

    def stored(self, probe: Probe) -> Response | None:
        return until(lambda: self.driver.stored(probe.run), STORE_SECONDS)

    def calling(self, *tools: str, dialect: str | None = None) -> Reply:
        """A reply that calls these tools at once. An empty name is the tool that was named as harmless."""
        backend = self.backend
        named = [(backend.offered_as(name), "{}") if name else backend.harmless_call(0)[:2] for name in tools]
        return Reply(tuple(CallTool(*each, f"call_{token_hex(12)}") for each in named), dialect=dialect)


def side_by_side(*jobs: Callable[[], _Found]) -> list[_Found]:
    with ThreadPoolExecutor(len(jobs) or 1) as pool:
        return [future.result() for future in [pool.submit(job) for job in jobs]]
