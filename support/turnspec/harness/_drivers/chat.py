"""What the AI SDK's protocol and AG-UI share: JSON events, and a client that keeps the conversation.

Their clients send every earlier message back with each question, signatures and all. So each stream is read
into two things: turnspec's events for the checks, and the protocol's own messages for the next request.
"""

import json
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, ClassVar

import httpx

from turnspec.harness._drivers.driver import Driver, Run, Translator
from turnspec.harness._drivers.narrator import Events, Narrator
from turnspec.protocol import Payload, ProtocolError, SSEFrame, Usage

Json = dict[str, Any]


class ChatStream(ABC):
    def __init__(self, run: Run) -> None:
        self.tell = Narrator(run)
        self.messages: list[Json] = []
        self.frames = 0

    def __call__(self, frame: SSEFrame) -> list[Payload]:
        if not frame.data:
            return []
        self.frames += 1
        try:
            return list(self.read(frame.data))
        except json.JSONDecodeError as error:
            raise ProtocolError("An event is not JSON") from error
        except ProtocolError:
            raise
        except KeyError as error:
            raise ProtocolError(f"An event lacks its field {error}") from error
        except (AttributeError, TypeError, ValueError) as error:
            raise ProtocolError("An event has a value of the wrong type") from error

    @abstractmethod
    def read(self, data: str) -> Events: ...


class ChatDriver(Driver):
    stream_type: ClassVar[type[ChatStream]]

    def __init__(self, http: httpx.Client, routes: Mapping[str, str], body: Mapping[str, Any]) -> None:
        super().__init__(http, routes, body)
        self._asked: dict[str, list[Json]] = {}
        self._streams: defaultdict[str, list[ChatStream]] = defaultdict(list)

    @abstractmethod
    def question(self, run: Run) -> list[Json]:
        """The messages that this turn adds to the conversation."""

    def translator(self, run: Run) -> Translator:
        self._streams[run.run_id].append(stream := self.stream_type(run))
        return stream

    def conversation(self, run: Run) -> list[Json]:
        self._asked[run.run_id] = self.question(run)
        messages: list[Json] = []
        for turn in run.earlier:
            furthest = max(self._streams[turn.id], key=lambda stream: stream.frames)
            messages += self._asked[turn.id] + furthest.messages
        return messages + self._asked[run.run_id]

    def forget(self, run: Run) -> None:
        for run_id in (run.run_id, *(turn.id for turn in run.earlier)):
            self._asked.pop(run_id, None)
            self._streams.pop(run_id, None)


def opened(parts: Mapping[str, Json], key: str, kind: str) -> Json:
    """The protocols' own clients stop at an event for something that is not open."""
    if key not in parts:
        raise ProtocolError(f"A {kind} event is for {key!r}, which has not started or has ended")
    return parts[key]


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def usage_of(counts: Json) -> Usage:
    usage = Usage.of(counts.get("inputTokens") or 0, counts.get("outputTokens") or 0)
    usage.total_tokens = counts.get("totalTokens") or usage.total_tokens
    return usage
