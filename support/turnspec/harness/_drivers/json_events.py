"""The base of translators whose frames are JSON, and whose turn can also end with its connection."""

import json
from abc import ABC, abstractmethod
from typing import Any

from turnspec.harness._drivers.driver import Driver, Run
from turnspec.harness._drivers.narrator import Events, Narrator
from turnspec.protocol import Payload, ProtocolError, SSEFrame

Json = dict[str, Any]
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
        try:
            return [
                *self.tell.start(),
                *(self.closed() if frame.event == Driver.CLOSED else self.read(frame)),
            ]
        except json.JSONDecodeError as error:
            raise ProtocolError("An event is not JSON") from error
        except ProtocolError:
            raise
        except KeyError as error:
            raise ProtocolError(f"An event lacks its field {error}") from error
        except (AttributeError, IndexError, TypeError, ValueError, RecursionError) as error:
            raise ProtocolError("An event has a value of the wrong type") from error

    @abstractmethod
    def read(self, frame: SSEFrame) -> Events: ...

    @abstractmethod
    def closed(self) -> Events:
        """The stream has closed cleanly before the turn's ending."""


def message_of(error: Any) -> str:
    """An error is its words, or an object that holds them."""
    words = error.get("message") if isinstance(error, dict) else error
    return words if isinstance(words, str) and words else json.dumps(error, ensure_ascii=False)
