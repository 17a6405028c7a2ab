"""What drivers share when their frames are JSON, and a turn can also end with its connection."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import httpx

from turnspec.harness.drivers.driver import Driver, RefusedRequest, Run
from turnspec.harness.drivers.narrator import Events, Narrator
from turnspec.harness.errors import BrokenPromise
from turnspec.protocol import Image, Payload, ProtocolError, SSEFrame

Json = dict[str, Any]
_Found = TypeVar("_Found")
EVERY_LAST_FRAME = frozenset({Driver.CLOSED, Driver.BROKE_OFF, Driver.REFUSED})
# The providers' own words, which many backends pass on.
FINISH_REASONS = {
    "end_turn": "stop",
    "max_tokens": "length",
    "max_output_tokens": "length",
    "tool_use": "tool_calls",
}


class JsonEvents(ABC):
    """Like the protocols' own clients, it stops reading at the turn's ending."""

    def __init__(self, run: Run) -> None:
        self.tell = Narrator(run)

    def __call__(self, frame: SSEFrame) -> list[Payload]:
        if self.tell.ended:
            return []
        if frame.event == Driver.REFUSED:
            return [*self.tell.fail(frame.data)]
        if frame.event == Driver.BROKE_OFF:
            return [*self.tell.fail(f"The connection broke: {frame.data}")]
        with malformed_events_refused():
            return [
                *self.tell.start(),
                *(self.closed() if frame.event == Driver.CLOSED else self.read(frame)),
            ]

    @abstractmethod
    def read(self, frame: SSEFrame) -> Events: ...

    @abstractmethod
    def closed(self) -> Events:
        """The stream has closed cleanly before the turn's ending."""


def message_of(error: Any) -> str:
    """An error is its words, or an object that holds them."""
    words = error.get("message") if isinstance(error, dict) else error
    return words if isinstance(words, str) and words else json.dumps(error, ensure_ascii=False)


@contextmanager
def malformed_events_refused() -> Iterator[None]:
    """Lets a translator read an event's fields unguarded, by turning what goes wrong into a ProtocolError."""
    try:
        yield
    except (json.JSONDecodeError, RecursionError) as error:
        raise ProtocolError("An event is not JSON") from error
    except ProtocolError:
        raise
    except KeyError as error:
        raise ProtocolError(f"An event lacks its field {error}") from error
    except (AttributeError, IndexError, TypeError, ValueError) as error:
        raise ProtocolError("An event has a value of the wrong type") from error


def is_last(frame: SSEFrame) -> bool:
    """Whether it stands for the end of the connection, and is no event of the backend's."""
    return frame.event in EVERY_LAST_FRAME


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{image.data}"


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def read_reply(reply: httpx.Response, read: Callable[[Any], _Found], fault: str) -> _Found:
    """Lets `read` take a reply's JSON apart unguarded. `fault` says what is wrong if that fails."""
    if not reply.is_success:
        raise RefusedRequest(reply)
    try:
        return read(reply.json())
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
        raise BrokenPromise(f"The reply to {reply.request.url.path} {fault}.", event=reply.text) from error
