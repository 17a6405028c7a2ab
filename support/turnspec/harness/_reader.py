"""Someone watching a turn, over one connection after another."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

import httpx

from turnspec.client._http import error_of, hang_up
from turnspec.harness._backends.backend import Backend
from turnspec.harness._drivers.driver import Run
from turnspec.harness._errors import BrokenPromise
from turnspec.harness._reading import Arrival, Reading
from turnspec.harness._record import MomentKind
from turnspec.protocol import Response
from turnspec.protocol._sse import FrameTooLarge, SSEParser

_MAX_FRAME_BYTES = 128 * 1024 * 1024
_SLOW_STREAM_FACTOR = 10


@dataclass(slots=True)
class _Connection:
    number: int
    reply: httpx.Response | None = None
    closed: str | None = None  # how, in words that follow "the stream"


class Reader:
    def __init__(
        self, backend: Backend, run: Run, note: Callable[[MomentKind, str], None] = lambda *_: None
    ) -> None:
        self.arrivals: list[Arrival] = []
        self.signs_of_life = 0
        self.reading = Reading(run.run_id, backend.driver().translator(run))
        self._backend, self._run, self._note = backend, run, note
        self._connection = _Connection(0, closed="was never opened")
        self._problem: Exception | None = None
        self._changed = threading.Condition()

    @property
    def ended(self) -> bool:
        return self.reading.reducer.ended

    @property
    def connected(self) -> bool:
        return self._connection.closed is None

    @property
    def content_encoding(self) -> str:
        reply = self._connection.reply
        return str(reply.headers.get("content-encoding", "none")).lower() if reply else "none"

    def so_far(self) -> Response | None:
        with self._changed:
            return self.reading.reducer.snapshot()

    def open(self, request: httpx.Request) -> None:
        request.headers["connection"] = "close"  # so that hanging up can never reach a pooled socket
        request.extensions["timeout"] = httpx.Timeout(self._backend.patience, read=None).as_dict()
        self._connection = connection = _Connection(self._connection.number + 1)
        http = self._backend.driver().http
        threading.Thread(target=self._read, args=(http, request, connection), daemon=True).start()

    def join(self) -> None:
        """Picks the turn up where this reader left it, and returns once the backend has answered."""
        self.leave()
        driver = self._backend.driver()
        if not self._backend.offers("cursors"):
            self.reading = Reading(self._run.run_id, driver.translator(self._run))
        cursor = self.reading.cursor
        self._note("resume", f"comes back after event {cursor}" if cursor else "joins from the start")
        self.open(driver.resume(self._run, cursor))
        self.expect(lambda: self._connection.reply is not None, "a reply to its request to rejoin")

    def leave(self) -> None:
        with self._changed:
            connection = self._connection
            if connection.closed is None:
                connection.closed = "was left by the reader"
                if not self.ended:
                    self._note("drop", "loses the connection")
                if connection.reply:
                    hang_up(connection.reply)

    def wait(self, condition: Callable[[], object], seconds: float) -> bool:
        """Whether it came true. Waiting also ends when the stream does."""
        with self._changed:
            self._changed.wait_for(lambda: self._problem or not self.connected or condition(), seconds)
            return bool(condition())

    def expect(self, condition: Callable[[], object], what: str) -> None:
        """Patience runs from the latest word, so that a long answer from a slow backend breaks no promise."""
        left = patience = self._backend.patience
        limit = time.monotonic() + _SLOW_STREAM_FACTOR * patience
        while not (happened := self.wait(condition, left)) and self.connected and self.reading.pieces:
            left = min(self.reading.pieces[-1].at + patience, limit) - time.monotonic()
            if left <= 0 or self._problem:
                break
        if self._problem:
            raise self._problem
        if not happened:
            raise BrokenPromise(
                f"The reader never got {what}: {self._why_not()}.",
                seen=self.reading.shown,
                event=self.arrivals[-1].frame.data if self.arrivals else None,
            )

    def see(self, words: str) -> None:
        self.expect(lambda: words in self.reading.shown, f'the words "{words}" while the model paused')

    def finish(self) -> Response:
        self.expect(lambda: self.ended, "an ending")
        response = self.so_far()
        assert response is not None  # noqa: S101 - an ending cannot be reduced before a start
        return response

    def read_to_close(self) -> Response:
        response = self.finish()
        self.expect(lambda: not self.connected, "to the end of the stream after the turn's ending")
        return response

    def _why_not(self) -> str:
        response = self.so_far()
        if self.connected:
            return f"the stream was still open after {self._backend.patience:g} s"
        if response and response.error:
            return f'the turn ended in the error "{response.error.message}"'
        return f"the stream {self._connection.closed}"

    def _read(self, http: httpx.Client, request: httpx.Request, connection: _Connection) -> None:
        closed = "was closed"
        problem: Exception | None = None
        try:
            reply = http.send(request, stream=True)
            try:
                self._follow(reply, connection)
            finally:
                reply.close()
        except httpx.HTTPError as error:
            closed = f"broke off ({error or type(error).__name__})"
        except FrameTooLarge as error:
            problem = BrokenPromise(f"{error}.")
        except Exception as error:  # noqa: BLE001 - raised again in the step that is waiting
            problem = error
        with self._changed:
            if connection.closed is None:
                connection.closed, self._problem = closed, self._problem or problem
            self._changed.notify_all()

    def _follow(self, reply: httpx.Response, connection: _Connection) -> None:
        if reply.status_code != 200:
            raise BrokenPromise(f"The backend refused to stream the turn: {error_of(reply)[1]}")
        if not (kind := reply.headers.get("content-type", "")).lower().startswith("text/event-stream"):
            raise BrokenPromise("The reply is not an event stream.", expected="text/event-stream", seen=kind)
        with self._changed:
            if connection.closed:
                return
            connection.reply = reply
            self._changed.notify_all()
        parser = SSEParser(_MAX_FRAME_BYTES)
        for chunk in reply.iter_bytes():
            at, frames = time.monotonic(), parser.feed(chunk)
            with self._changed:
                if connection.closed:
                    return
                self.signs_of_life += chunk.startswith(b":") or b"\n:" in chunk
                before = len(self.reading.pieces), self.ended
                for frame in frames:
                    self.arrivals.append(Arrival(at, connection.number, frame))
                    self.reading.take(frame, at)
                self._note_progress(*before)
                self._changed.notify_all()

    def _note_progress(self, pieces: int, had_ended: bool) -> None:  # noqa: FBT001
        if new := self.reading.pieces[pieces : pieces + 40]:
            self._note("text", "".join(piece.text[:200] for piece in new)[:200])
        if self.ended and not had_ended and (response := self.reading.reducer.snapshot()):
            self._note("ending", f"sees the turn end as {response.status}")
