"""One connection that carries a turn.

One thread calls `connect` and then iterates. Any thread may call `hang_up` at any moment: whichever of the
two is under way, or comes next, then raises BrokeOff, and the socket is released.
"""

import socket
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import httpx

from turnspec.client.http import error_of
from turnspec.harness._credentials import tokens_in
from turnspec.harness._transports.allowance import Tally
from turnspec.harness._transports.client import allowance_of
from turnspec.harness._transports.traffic import keep_purpose
from turnspec.harness.drivers.driver import Driver
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.secrets import SECRETS
from turnspec.protocol import SSEFrame
from turnspec.protocol.sse import FrameTooLarge

MAX_FRAME_BYTES = 128 * 1024 * 1024
_SEARCHED = 4096  # characters of each frame, for credentials
_MOST_TOKENS = 16  # so that a flood cannot fill the registry of secrets
_HUNG_UP = "the reader hung up"


class Chunk(NamedTuple):
    frames: list[SSEFrame]
    keep_alives: int = 0


class BrokeOff(Exception):
    """The connection could not be made, or ended without a clean close."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


class Refused(BrokenPromise):
    """The backend answered with another status than that of a stream."""

    def __init__(self, status: int, body: str) -> None:
        SECRETS.add_fields(body)
        self.summary = error_of(httpx.Response(status, text=body))[1]  # the status, and the error's message
        super().__init__(f"The backend refused to stream the turn: {self.summary}")
        self.status, self.body = status, body


class Stream(ABC):
    outlives_turn = False  # whether the backend may rightly leave it open after the turn's ending

    def __init__(self, driver: Driver, request: httpx.Request, patience: float) -> None:
        keep_purpose(request)
        self.headers = httpx.Headers()
        self.status = 0
        self.beginning = ""  # of a reply that was of the wrong kind
        self._driver, self._request, self._patience = driver, request, patience
        self.refusal: Refused | None = None
        self._socket: socket.socket | None = None
        self._tally = Tally(allowance_of(driver.http))
        self._tokens: set[str] = set()
        self._hung_up = False
        self._lock = threading.Lock()

    def connect(self) -> None:
        """Sends the request, and blocks until the backend has answered."""
        self._stop_if_hung_up()
        try:
            self._connect()
        except Refused as refusal:
            self.refusal = refusal
            self._release()
            if refusal.status < 400 or self._driver.REFUSED not in self._driver.last_frames:
                raise
        except BaseException:
            self._release()
            raise

    def __iter__(self) -> Iterator[Chunk]:
        driver = self._driver
        if self.refusal:
            yield Chunk([SSEFrame(self.refusal.summary, driver.REFUSED)])
            return
        try:
            for chunk in self._chunks():
                self._tally.count_frames(*chunk)
                self._note_tokens(chunk)
                yield chunk
        except FrameTooLarge as error:
            raise BrokenPromise(f"{error}.", kind="flood") from error
        except BrokeOff as error:
            if driver.BROKE_OFF in driver.last_frames and not self._hung_up:
                yield Chunk([SSEFrame(error.reason, driver.BROKE_OFF)])
            raise
        finally:
            self._release()
        self._stop_if_hung_up()
        if driver.CLOSED in driver.last_frames:
            yield Chunk([SSEFrame("(the stream closed)", driver.CLOSED)])

    def hang_up(self) -> None:
        self._hung_up = True
        self._cut()

    def lose_connection(self) -> None:  # noqa: B027 - on the wire, that is the same as hanging up
        """Comes before `hang_up`, when the reader has not chosen to leave."""

    @abstractmethod
    def _connect(self) -> None: ...

    @abstractmethod
    def _chunks(self) -> Iterator[Chunk]: ...

    @abstractmethod
    def _close(self) -> None: ...

    def _note_tokens(self, chunk: Chunk) -> None:
        for frame in chunk.frames:
            if len(self._tokens) < _MOST_TOKENS and (tokens := [*tokens_in(frame.data[:_SEARCHED])]):
                self._tokens.update(tokens)
                SECRETS.add(*tokens)

    def _hold(self, connection: socket.socket) -> None:
        """Keeps the socket within reach of `hang_up`, which may already have been called."""
        with self._lock:
            self._socket, too_late = connection, self._hung_up
        if too_late:
            self.hang_up()

    def _cut(self) -> None:
        with self._lock, suppress(OSError):
            if self._socket:
                self._socket.shutdown(socket.SHUT_RDWR)

    def _release(self) -> None:
        with self._lock:
            self._socket = None
        self._close()

    def _stop_if_hung_up(self) -> None:
        if self._hung_up:
            raise BrokeOff(_HUNG_UP)
