"""From a stream of events to a Response, across as many connections as it takes."""

import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing, nullcontext
from typing import Any

import httpx

from turnspec.client._errors import ConnectionFailed, MalformedEvent, SchemaViolation, StreamTimeout
from turnspec.client.http import error_of, hang_up_after
from turnspec.protocol import ProtocolError, Reducer, Response, SSEFrame, StreamEvent, parse_event
from turnspec.protocol.events import NotJSON
from turnspec.protocol.sse import FrameTooLarge, SSEParser

Event = StreamEvent | Mapping[str, Any] | str | bytes
_MAX_FRAME_BYTES = 128 * 1024 * 1024  # a 16 MiB item, with every character escaped
_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 0.05, 2.0
_PASSING_STATUSES = frozenset({408, 429, 500, 502, 503, 504})


class StreamHydrator:
    """`timeout` is the deadline in seconds for a whole stream, resumes included. None sets no deadline.

    `resume_seconds` is how long the backend may stay out of reach after a drop. `on_event` is given each
    event once, in order. Each `hydrate_` call starts afresh.
    """

    def __init__(
        self,
        *,
        timeout: float | None = 30,
        resume_seconds: float = 60,
        headers: Mapping[str, str] | None = None,
        on_event: Callable[[StreamEvent], None] | None = None,
        http: httpx.Client | None = None,
    ) -> None:
        self._timeout, self._resume_seconds = timeout, resume_seconds
        self._headers, self._on_event, self._http = dict(headers or {}), on_event, http
        self._reducer = Reducer()
        self._cursor = ""
        self._connected_at = 0.0

    def get_partial(self) -> Response | None:
        return self._reducer.snapshot()

    def hydrate_from_events(self, events: Iterable[Event]) -> Response:
        """Events may be models, dicts or JSON. If they have no ending, the Response is `in_progress`."""
        self._reducer = Reducer()
        for event in events:
            self._apply(event)
        if (response := self.get_partial()) is None:
            raise SchemaViolation("There is no response_start among the events")
        return response

    def hydrate_from_sse(self, url: str) -> Response:
        self._reducer, self._cursor = Reducer(), ""
        with (
            nullcontext(self._http) if self._http else httpx.Client() as http,
            closing(self._frames(http, url)) as frames,
        ):
            while not (self._reducer.ended and (response := self.get_partial())):
                frame = next(frames)
                event = self._apply(frame.data) if frame.data else None
                self._cursor = frame.id or (event.event_id if event else self._cursor)
        return response

    def _frames(self, http: httpx.Client, url: str) -> Generator[SSEFrame, None, None]:
        """Goes on from one connection to the next, and ends only in an error."""
        self._connected_at = time.monotonic()
        deadline = None if self._timeout is None else time.monotonic() + self._timeout
        wait, reached, trouble = 0.0, False, ""
        while True:
            if deadline is not None and time.monotonic() + wait >= deadline:
                message = f"The stream had no ending within {self._timeout:g} s{trouble}"
                raise StreamTimeout(message, self.get_partial())
            if trouble and time.monotonic() - self._connected_at > self._resume_seconds:
                message = f"The stream could not be resumed within {self._resume_seconds:g} s{trouble}"
                raise ConnectionFailed(message, self.get_partial())
            time.sleep(wait)
            cursor, trouble = self._cursor, ""
            try:
                yield from self._read(http, url, deadline)
            except (httpx.ConnectError, httpx.UnsupportedProtocol, httpx.InvalidURL) as error:
                if not reached:
                    raise ConnectionFailed(f"The stream could not be opened: {error}") from error
                trouble = f" (the last resume failed: {error})"
            except httpx.HTTPStatusError as error:
                trouble = f" (the last reply was {error.response.status_code})"
            except httpx.HTTPError as error:
                trouble = f" (the last connection failed: {type(error).__name__})"
            except FrameTooLarge as error:
                raise MalformedEvent(str(error), self.get_partial()) from error
            reached, slower = True, min(2 * wait or _FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS)
            wait = slower if cursor == self._cursor else 0

    def _read(self, http: httpx.Client, url: str, deadline: float | None) -> Iterator[SSEFrame]:
        headers = {**self._headers, "accept": "text/event-stream"}
        if self._cursor:
            headers["last-event-id"] = self._cursor
        with (
            http.stream(
                "GET", url, headers=httpx.Headers(headers, "utf-8"), timeout=_left(deadline)
            ) as reply,
            hang_up_after(_left(deadline), reply),
        ):
            if reply.status_code in _PASSING_STATUSES:
                reply.raise_for_status()
            if reply.status_code != 200:
                raise ConnectionFailed(f"The stream was refused: {error_of(reply)[1]}", self.get_partial())
            if not (kind := reply.headers.get("content-type", "")).lower().startswith("text/event-stream"):
                raise ConnectionFailed(f"The reply is {kind!r}, not an event stream", self.get_partial())
            parser = SSEParser(_MAX_FRAME_BYTES)
            try:
                for chunk in reply.iter_bytes():
                    yield from parser.feed(chunk)
            finally:
                self._connected_at = time.monotonic()

    def _apply(self, source: Event) -> StreamEvent | None:
        try:
            event = source if isinstance(source, StreamEvent) else parse_event(source)
            new = event is not None and self._reducer.apply(event)
        except NotJSON as error:
            raise MalformedEvent(str(error), self.get_partial()) from error
        except ProtocolError as error:
            raise SchemaViolation(str(error), self.get_partial()) from error
        if event and new and self._on_event:
            self._on_event(event)
        return event


def _left(deadline: float | None) -> float | None:
    return None if deadline is None else max(deadline - time.monotonic(), 0.001)
