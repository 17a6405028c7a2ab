"""Someone watching a turn, over one connection after another. All that reaches them goes into the History."""

import threading
import time
from collections.abc import Callable
from typing import Any

import httpx

from turnspec.harness._transports import BrokeOff, Refused, Stream, open_stream, stream_with_deadline
from turnspec.harness.backends.backend import Backend
from turnspec.harness.drivers.decoding import Decoder
from turnspec.harness.drivers.driver import Driver, Run, transport_of
from turnspec.harness.errors import BrokenPromise, NotChecked
from turnspec.harness.history import History
from turnspec.harness.history._view import View
from turnspec.harness.history.facts import (
    Awaited,
    Connected,
    Fact,
    HeldBack,
    KeptAlive,
    Noted,
    Role,
    StreamClosed,
    StreamRefused,
    TimedOut,
)
from turnspec.protocol import SSEFrame

_SLOW_STREAM_FACTOR = 10
_MOST_CALLS_IN_A_TURN = 64  # a backend may refuse more, or be slow over them
# A backend may hold the last few characters back, in case they begin a stop string.
_MOST_HELD_BACK, _HOLDING_SECONDS = 12, 3
_CLOSINGS = {"closed": "was closed", "left": "was left by the reader", "refused": "was refused"}


class Reader:
    def __init__(
        self,
        backend: Backend,
        history: History,
        run: Run,
        turn: int,
        number: int,
        role: Role,
        driver: Driver | None = None,
    ) -> None:
        """`driver` is that of another person than the backend's own reader."""
        self.request: httpx.Request | None = None  # of the latest connection, open or not
        self.stream: Stream | None = None
        self._driver = driver
        self.answered = False  # whether the backend has replied to the latest connection
        self.headers = httpx.Headers()
        self._backend, self._history, self._run, self._role = backend, history, run, role
        self._who: dict[str, Any] = {"turn": turn, "reader": number}
        self._turn = history.turns[turn]
        self._decoder: Decoder | None = None
        self._stream: Stream | None = None  # None once it has closed
        self._problem: Exception | None = None
        self._heard_at = 0.0  # when its latest event had been read, which for a large chunk takes a while

    @property
    def view(self) -> View:
        return self._turn.view_of(self._who["reader"])

    @property
    def connected(self) -> bool:
        return self._stream is not None

    @property
    def problem(self) -> Exception | None:
        """What stopped the reading, for the step that is waiting to raise."""
        return self._problem

    def open(self, request: httpx.Request, *, starts_over: bool = False) -> None:
        driver = self._driver or self._backend.driver()
        if starts_over := starts_over or self._decoder is None:
            self._decoder = Decoder(driver, self._run, **self._who)
        self._history.add(Connected(**self._who, role=self._role, starts_over=starts_over))
        self.answered, self._stream = False, open_stream(driver, request, self._backend.patience)
        self.request, self.stream = request, self._stream
        threading.Thread(target=self._read, args=(self.stream, self._decoder, request), daemon=True).start()

    def join(self) -> None:
        """Picks the turn up where this reader left it, and returns once the backend has answered."""
        self.leave(lost=True)
        has_cursors = self._backend.offers("cursors")
        cursor = self.view.cursor if has_cursors and self._decoder else ""
        if self._role == "asker":
            label = f"comes back after event {cursor}" if cursor else "joins from the start"
            self._history.add(Noted(turn=self._who["turn"], kind="resume", label=label))
        self.open(self._backend.driver().resume(self._run, cursor), starts_over=not has_cursors)
        self.expect(lambda: self.answered, "a reply to its request to rejoin", "a reply")

    def try_to_join(self) -> None:
        """Joins, and waits for an ending, a close or a reply that there is nothing to stream."""
        try:
            self.join()
        except Refused as refusal:
            if refusal.status >= 500:
                raise
            self._problem = None
        self.expect(lambda: self.view.ended or not self.connected, "an ending, or the end of the stream")

    def frames_after(self, cursor: str) -> tuple[SSEFrame, ...]:
        """The whole of the stream that a cursor gives, on a connection of its own."""
        driver, patience = self._backend.driver(), self._backend.patience
        try:
            with stream_with_deadline(driver, driver.resume(self._run, cursor), patience) as stream:
                stream.connect()
                return tuple(frame for chunk in stream for frame in chunk.frames)
        except BrokeOff as error:
            raise BrokenPromise(
                f"The stream after event {cursor} did not come to a close: {error}."
            ) from error

    def leave(self, *, lost: bool = False) -> None:
        if stream := self._stream:
            self._close(stream, StreamClosed(**self._who, how="left"))
            if lost:
                stream.lose_connection()
            stream.hang_up()

    def wait(self, condition: Callable[[], object], seconds: float) -> bool:
        """Waits until the condition holds, the stream ends or time is up. Gives whether it holds."""
        with self._history.changed:
            self._history.changed.wait_for(
                lambda: not self.connected or condition() or self._problem, seconds
            )
            return bool(condition())

    def wait_for_close(self) -> None:
        self.wait(lambda: False, self._backend.grace)

    def expect(self, condition: Callable[[], object], what: str, waited_for: Awaited = "words") -> None:
        """Waits for the condition, or raises BrokenPromise, saying that the reader never got `what`.

        The backend's patience starts again at each event, so a long turn from a slow backend breaks no
        promise.
        """
        left = patience = self._backend.patience
        limit = time.monotonic() + _SLOW_STREAM_FACTOR * patience
        while not (happened := self.wait(condition, left)) and self.connected and self.view.events:
            left = min(self._heard_at + patience, limit) - time.monotonic()
            self._problem = self._problem or self._too_slow_to_wait_for(limit)
            if left <= 0 or self._problem:
                break
        if self._problem:
            raise self._problem
        if not happened:
            raise self._never_got(what, waited_for, was_slow=time.monotonic() >= limit)

    def see(self, words: str) -> None:
        """Waits until the reader has been shown these words."""
        if not words:
            return
        if not transport_of(self._backend.driver()).streams:
            raise NotChecked("The backend answers in one reply, so no reader sees an answer in progress.")
        try:
            self._see(words)
        except BrokenPromise as broken:
            calls = sum(line.kind == "call" for line in self._turn.asked.script)
            if calls > _MOST_CALLS_IN_A_TURN:
                raise NotChecked(f"The backend did not get through {calls} tool calls in a turn.") from broken
            raise

    def finish(self) -> None:
        """Waits for the turn's ending."""
        self.expect(lambda: self.view.ended, "an ending", "an ending")

    def read_to_close(self) -> None:
        self.finish()
        self.expect(lambda: not self.connected, "to the end of the stream after the turn's ending", "a close")

    def _see(self, words: str) -> None:
        """The first time, only a long silence tells that the last few are held back, and not on their way."""
        backend, what = self._backend, f'the words "{words}" while the model paused'
        most = 0 if backend.offers("contract") else _MOST_HELD_BACK
        # Of a word as short as "It", nothing at all may show.
        counts = range(1, min(len(words) - (len(words) > max(backend.holds_back, 2)), most) + 1)

        def lacking() -> int | None:
            shown = self.view.shown
            return 0 if words in shown else next((n for n in counts if shown.endswith(words[:-n])), None)

        def has_all_that_comes() -> bool:
            return (count := lacking()) is not None and count <= backend.holds_back and count < len(words)

        self.expect(lambda: lacking() is not None, what)
        self.wait(has_all_that_comes, min(_HOLDING_SECONDS, backend.patience))
        if not (count := lacking()) or self.view.ended or not self.connected:
            self.expect(lambda: words in self.view.shown, what)
        else:
            backend.holds_back = max(backend.holds_back, count)
            self._history.add(HeldBack(turn=self._who["turn"], characters=backend.holds_back))

    def _never_got(self, what: str, waited_for: Awaited, *, was_slow: bool) -> BrokenPromise:
        view, patience = self.view, self._backend.patience
        broken = BrokenPromise(f"The reader never got {what}: {self._why_not()}.", seen=view.shown)
        if self.connected:
            self._history.add(TimedOut(turn=self._who["turn"], waited_for=waited_for, seconds=patience))
            broken.kind = "timeout"
        if view.frame_errors:
            broken.message += f" Before that: {view.frame_errors[0].message}"
            broken.kind, broken.event = view.frame_errors[0].broken_promise.kind, view.frame_errors[0].frame
        if self.connected and was_slow:
            broken.message += (
                f" Events kept coming for {_SLOW_STREAM_FACTOR} times that long: if the backend is only "
                "slow, raise patience_seconds."
            )
        return broken

    def _too_slow_to_wait_for(self, limit: float) -> NotChecked | None:
        """Gives up on a backend that slows its words down for display, if the rest would come too late."""
        now, pieces = time.monotonic(), self.view.pieces
        if len(pieces) < 2 or now - pieces[-1].at > self._backend.patience / 2:
            return None
        shown = len(self.view.shown)
        to_come = (len(self._turn.scripted_answer) - shown) * (now - pieces[0].at) / shown
        if to_come <= 0 or now + to_come < limit:
            return None
        return NotChecked(f"The backend paces its words, and this answer would take {to_come:,.0f} s more.")

    def _why_not(self) -> str:
        response, closed = self.view.so_far(), self.view.closed
        if closed is None:
            return f"the stream was still open after {self._backend.patience:g} s"
        if response and response.error:
            return f'the turn ended in the error "{response.error.message}"'
        return f"the stream {_CLOSINGS.get(closed.how, f'broke off ({closed.detail})')}"

    def _read(self, stream: Stream, decoder: Decoder, request: httpx.Request) -> None:
        route = f"{request.method} {request.url.path}"
        closing: dict[str, Any] = {}
        problem: Exception | None = None
        try:
            self._connect(stream, route)
            self._follow(stream, decoder)
        except BrokeOff as error:
            closing = {"how": "broken", "detail": error.reason}
        except Refused as error:
            error.message = f"The backend refused to stream the turn at {route}: {error.summary}"
            closing, problem = {"how": "refused", "detail": error.body}, error
        except Exception as error:  # noqa: BLE001 - raised again in the step that is waiting
            closing, problem = {"how": "left"}, error
            if isinstance(error, BrokenPromise) and error.kind == "flood":
                closing |= {"flooded": True, "detail": error.message}
        self._close(stream, StreamClosed(**self._who, **closing), problem)
        stream.hang_up()

    def _connect(self, stream: Stream, route: str) -> None:
        try:
            stream.connect()
        finally:
            if stream.refusal:
                status = stream.refusal.status
                self._history.add(StreamRefused(turn=self._who["turn"], request=route, status=status))

    def _follow(self, stream: Stream, decoder: Decoder) -> None:
        with self._history.changed:
            if stream is self._stream:
                self.answered, self.headers = True, stream.headers
                self._history.changed.notify_all()
        for chunk in stream:
            at = time.monotonic()
            with self._history.changed:
                if stream is not self._stream:
                    return
                facts: list[Fact] = [KeptAlive(**self._who)] if chunk.keep_alives else []
                self._history.add(*facts, *(frames := [decoder.fact(frame, at) for frame in chunk.frames]))
                if any(frame.events for frame in frames):
                    self._heard_at = time.monotonic()
                if stream.outlives_turn and self.view.ended:
                    return

    def _close(self, stream: Stream, closed: StreamClosed, problem: Exception | None = None) -> None:
        with self._history.changed:
            if stream is self._stream:
                self._stream, self._problem = None, self._problem or problem
                self._history.add(closed)
