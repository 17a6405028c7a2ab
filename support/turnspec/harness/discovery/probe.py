"""A question that is no turn of a scenario. It has a Reader and a History of its own, and may fail."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Self

import httpx

from turnspec.client.http import error_of
from turnspec.harness._scenario.reader import Reader
from turnspec.harness._transports import BrokeOff
from turnspec.harness.backends.backend import Backend
from turnspec.harness.backends.session import Session, blaming_the_driver
from turnspec.harness.drivers.driver import RefusedRequest, Run, transport_of
from turnspec.harness.drivers.json_events import is_last
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.history import History
from turnspec.harness.history.facts import Asked
from turnspec.harness.history.parts import left_with
from turnspec.protocol import ProtocolError, Response, SSEFrame, SubmitRequest


class Refusal(NamedTuple):
    request: httpx.Request
    status: int
    summary: str  # the status and the body
    headers: httpx.Headers


class Probe:
    def __init__(self, backend: Backend, session: Session, run: Run, *, rejoining: bool = False) -> None:
        self.run, self._backend, self.session = run, backend, session
        self._error: Exception | None = None
        try:
            if not rejoining:
                session.submit(run)
        except Exception as error:  # noqa: BLE001 - whoever reads `problem` explains it
            self._error = error
        (history := History(())).add(Asked(turn=0, prompt=run.request.prompt, run_id=run.run_id))
        self.reader = Reader(backend, history, run, 0, 0, "asker", session.driver)
        try:
            if not self._error:
                self.reader.open(session.driver.resume(run, "") if rejoining else session.driver.stream(run))
        except Exception as error:  # noqa: BLE001 - as above
            self._error = error

    @classmethod
    def ask(
        cls, backend: Backend, session: Session, prompt: str, after: Sequence["Probe"] = (), **fields: Any
    ) -> Self:
        thread_id = after[-1].run.thread_id if after else None
        earlier = [response for probe in after if (response := probe.response)]
        run = Run(request=SubmitRequest(prompt=prompt, thread_id=thread_id, **fields), earlier=earlier)
        run.thread_id = thread_id or run.thread_id
        return cls(backend, session, run)

    def rejoin(self) -> "Probe":
        return Probe(self._backend, self.session, self.run, rejoining=True)

    @property
    def response(self) -> Response | None:
        return self.reader.view.so_far()

    @property
    def text(self) -> str:
        """The answer, or else all that an ended turn has besides text."""
        view, text = self.reader.view, response.text if (response := self.response) else ""
        return text or ("\n".join(part.text for part in left_with(view.parts)) if view.ended else "")

    @property
    def frames(self) -> list[SSEFrame]:
        return [fact.frame for fact in [*self.reader.view.frames] if not is_last(fact.frame)]

    @property
    def raw(self) -> str:
        """The reply much as it came, for a person to read."""
        between = "\n" if transport_of(self.session.driver).has_frames else ""
        return between.join(f"{each.event}: {each.data}" if each.event else each.data for each in self.frames)

    @property
    def refusal(self) -> Refusal | None:
        if isinstance(self._error, RefusedRequest):
            reply = self._error.reply
            return Refusal(reply.request, reply.status_code, error_of(reply)[1], reply.headers)
        if (stream := self.reader.stream) and stream.refusal and self.reader.request:
            return Refusal(self.reader.request, stream.status, stream.refusal.summary, stream.headers)
        return None

    @property
    def problem(self) -> Exception | None:
        """Whatever stopped the asking, the reading or the translating."""
        view = self.reader.view
        try:
            with blaming_the_driver(self.session.target):
                if error := self._error or self.reader.problem:
                    raise error  # noqa: TRY301 - so that it is blamed
                view.raise_frame_error("unreadable")
        except Exception as error:  # noqa: BLE001 - a user's driver may raise anything
            return error
        return BrokeOff(view.closed.detail) if view.closed and view.closed.how == "broken" else None

    @property
    def driver_failed(self) -> bool:
        """Whether the problem lies in the driver, since no backend could have caused it."""
        return not isinstance(self.problem, BrokenPromise | BrokeOff | ProtocolError | httpx.HTTPError | None)

    @property
    def over(self) -> bool:
        """Whether the turn or its stream has ended, other than by the reader leaving."""
        view = self.reader.view
        is_closed = view.closed is not None and view.closed.how != "left"
        return view.ended or is_closed or bool(self._error or self.reader.problem)

    def wait(self, condition: Callable[[], object], seconds: float) -> bool:
        """Waiting also ends when the turn or its stream does."""
        self.reader.wait(lambda: self.over or condition(), seconds)
        return bool(condition())

    def finish(self, seconds: float) -> Self:
        self.wait(lambda: False, seconds)
        self.reader.leave()
        return self

    def forget(self) -> None:
        self.reader.leave()
        with suppress(BrokenPromise, httpx.HTTPError), blaming_the_driver(self.session.target):
            self.session.driver.forget(self.run)
