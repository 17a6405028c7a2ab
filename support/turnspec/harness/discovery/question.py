"""One question, and everything that came back, whether or not the driver could make sense of it."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple, Self

import httpx

from turnspec.client.http import error_of
from turnspec.harness._transports import BrokeOff, Stream, open_stream
from turnspec.harness.backends.session import Session, blaming_the_driver
from turnspec.harness.drivers.driver import RefusedRequest, Run, Translator
from turnspec.harness.drivers.json_events import EVERY_LAST_FRAME
from turnspec.harness.drivers.narrator import event_of
from turnspec.harness.errors import BrokenPromise
from turnspec.protocol import ProtocolError, Reducer, Response, SSEFrame, SubmitRequest

_MOST_FRAMES, _MOST_CHARACTERS = 5_000, 8 * 1024 * 1024  # the model says a dozen words


class Refusal(NamedTuple):
    request: httpx.Request
    status: int
    summary: str  # the status and the body
    location: str


class Question:
    """It is read on a thread of its own. `problem` is whatever stopped the asking or the translating."""

    def __init__(self, session: Session, run: Run, *, rejoining: bool = False) -> None:
        self.run, self.transport = run, session.driver.transport
        self.frames: list[SSEFrame] = []
        self.stream: Stream | None = None
        self.refusal: Refusal | None = None
        self.problem: Exception | None = None
        self.closed = self.closed_by_backend = False
        self._session, self._reducer, self._numbers = session, Reducer(), count(1)
        self._left = False
        self._changed = threading.Condition()
        threading.Thread(target=self._follow, kwargs={"rejoining": rejoining}, daemon=True).start()

    @classmethod
    def ask(cls, session: Session, prompt: str, after: Sequence["Question"] = (), **fields: Any) -> Self:
        thread_id = after[-1].run.thread_id if after else None
        earlier = [response for question in after if (response := question.response)]
        run = Run(request=SubmitRequest(prompt=prompt, thread_id=thread_id, **fields), earlier=earlier)
        run.thread_id = thread_id or run.thread_id
        return cls(session, run)

    def rejoin(self) -> "Question":
        return Question(self._session, self.run, rejoining=True)

    @property
    def response(self) -> Response | None:
        with self._changed:
            return self._reducer.snapshot()

    @property
    def text(self) -> str:
        return response.text if (response := self.response) else ""

    @property
    def raw(self) -> str:
        """The reply much as it came, for a person to read."""
        if self.transport == "text":
            return "".join(frame.data for frame in self.frames)
        return "\n".join(
            f"{frame.event}: {frame.data}" if frame.event else frame.data for frame in self.frames
        )

    @property
    def driver_failed(self) -> bool:
        """Whether the problem lies in the driver, since no backend could have caused it."""
        return not isinstance(self.problem, BrokenPromise | BrokeOff | ProtocolError | httpx.HTTPError | None)

    @property
    def over(self) -> bool:
        return self.closed or self._reducer.ended

    def wait(self, condition: Callable[[], object], seconds: float) -> bool:
        """Waiting also ends when the turn or its stream does."""
        with self._changed:
            self._changed.wait_for(lambda: self.over or condition(), seconds)
            return bool(condition())

    def finish(self, seconds: float) -> Self:
        self.wait(lambda: False, seconds)
        self.leave()
        return self

    def leave(self) -> None:
        with self._changed:
            self._left = True
            if self.stream:
                self.stream.hang_up()

    def forget(self) -> None:
        self.leave()
        with suppress(BrokenPromise, httpx.HTTPError), blaming_the_driver(self._session.target):
            self._session.driver.forget(self.run)

    def _follow(self, *, rejoining: bool) -> None:
        problem: Exception | None = None
        try:
            with blaming_the_driver(self._session.target):
                problem = self._read(rejoining=rejoining)
        except RefusedRequest as refused:
            reply = refused.reply
            location = reply.headers.get("location", "")
            self.refusal = Refusal(reply.request, reply.status_code, error_of(reply)[1], location)
        except Exception as error:  # noqa: BLE001 - whoever waits for the answer explains it
            problem = error
        with self._changed:
            self.closed, self.problem = True, self.problem or (None if self._left else problem)
            self._changed.notify_all()

    def _read(self, *, rejoining: bool) -> BrokeOff | None:
        driver = self._session.driver
        if not rejoining:
            self._session.submit(self.run)
        request = driver.resume(self.run, "") if rejoining else driver.stream(self.run)
        translate, size = driver.translator(self.run), 0
        with self._changed:
            self.stream = stream = open_stream(driver, request, driver.http.timeout.read or 0)
            if self._left:
                stream.hang_up()
        try:
            try:
                stream.connect()
            finally:
                if refused := stream.refusal:
                    location = stream.headers.get("location", "")
                    self.refusal = Refusal(request, refused.status, refused.summary, location)
            for chunk in stream:
                size += sum(len(frame.data) for frame in chunk.frames)
                if len(self.frames) > _MOST_FRAMES or size > _MOST_CHARACTERS:
                    raise BrokenPromise("The reply is far longer than what the model said.")
                with self._changed:
                    for frame in chunk.frames:
                        self.closed_by_backend |= frame.event == driver.CLOSED
                        self._take(frame, translate)
                    self._changed.notify_all()
        except BrokeOff as error:
            return error
        return None

    def _take(self, frame: SSEFrame, translate: Translator) -> None:
        if frame.event not in EVERY_LAST_FRAME:
            self.frames.append(frame)
        if self.problem or self._reducer.ended:
            return
        try:
            with blaming_the_driver(self._session.target):
                for found in translate(frame):
                    self._reducer.apply(event_of(found, self.run.run_id, self._numbers))
        except Exception as error:  # noqa: BLE001 - the frames after it may still show what is wrong
            self.problem = error
