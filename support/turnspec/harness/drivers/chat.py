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

from turnspec.harness.drivers.driver import Driver, Run, Translator
from turnspec.harness.drivers.json_events import EVERY_LAST_FRAME, Json, is_last, malformed_events_refused
from turnspec.harness.drivers.narrator import Events, Narrator, well_formed
from turnspec.harness.drivers.shapes import is_whole
from turnspec.harness.errors import BrokenPromise
from turnspec.protocol import Payload, ProtocolError, SSEFrame, Usage


class ChatStream(ABC):
    def __init__(self, run: Run) -> None:
        self.tell = Narrator(run)
        self.messages: list[Json] = []
        self.frames = 0

    def __call__(self, frame: SSEFrame) -> list[Payload]:
        if frame.event == Driver.REFUSED:  # both clients show an error status as the turn's error
            return list(self.tell.fail(f"The backend refused to stream the turn: {frame.data}"))
        if is_last(frame):
            return list(self.closed())
        if not frame.data:
            return []
        self.frames += 1
        with malformed_events_refused():
            return list(self.read(frame.data))

    @abstractmethod
    def read(self, data: str) -> Events: ...

    def added_to(self, conversation: list[Json]) -> list[Json]:
        """The messages that a client holds after this stream, if it held these before."""
        return [*conversation, *self.messages]

    def closed(self) -> Events:
        """What it means that the stream has closed, cleanly or not."""
        yield from ()


class ChatDriver(Driver):
    stream_type: ClassVar[type[ChatStream]]
    last_frames = EVERY_LAST_FRAME
    extras = frozenset({"regenerate", "edit", "attachments", "approval"})

    def __init__(self, http: httpx.Client, routes: Mapping[str, str], body: Mapping[str, Any]) -> None:
        super().__init__(http, routes, body)
        self._asked: dict[str, list[Json]] = {}
        self._streams: defaultdict[str, list[ChatStream]] = defaultdict(list)

    @abstractmethod
    def question(self, run: Run) -> list[Json]:
        """The messages that this turn adds to the conversation."""

    def translator(self, run: Run) -> Translator:
        self._streams[run.run_id].append(stream := self.new_stream(run))
        return stream

    def new_stream(self, run: Run) -> ChatStream:
        return self.stream_type(run)

    def furthest(self, run_id: str) -> ChatStream | None:
        """Of a turn's streams, the one whose reader has the most."""
        return max(self._streams.get(run_id, ()), key=lambda stream: stream.frames, default=None)

    def conversation(self, run: Run) -> list[Json]:
        self._asked[run.run_id] = self.question(run)
        messages: list[Json] = []
        for turn in run.earlier:
            messages += self._asked[turn.id]
            if stream := self.furthest(turn.id):
                messages = stream.added_to(messages)
        return [*as_a_browser_sends(messages), *self._asked[run.run_id]]

    def forget(self, run: Run) -> None:
        for run_id in (run.run_id, *(turn.id for turn in run.earlier)):
            self._asked.pop(run_id, None)
            self._streams.pop(run_id, None)


def as_a_browser_sends(value: Any) -> Any:
    try:
        text = well_formed(json.dumps(value, ensure_ascii=False))
        return json.loads(text, parse_constant=lambda _: None)  # it writes an infinite number as null
    except RecursionError as error:
        raise BrokenPromise("An earlier answer is nested too deeply to be sent back.") from error


def opened(parts: Mapping[str, Json], key: str, kind: str) -> Json:
    """The open part with this key. The protocols' own clients stop at an event for any other."""
    if key not in parts:
        raise ProtocolError(f"A {kind} event is for {key!r}, which has not started or has ended")
    return parts[key]


def usage_of(counts: Any) -> Usage | None:
    """None unless they are token counts. An app may put anything under that name, and its client reads on."""
    names = "inputTokens", "outputTokens", "totalTokens"
    if not (isinstance(counts, dict) and counts.keys() & names):
        return None
    numbers = [counts.get(name) or 0 for name in names]
    if not all(map(is_whole, numbers)):
        return None
    sent, written, total = map(int, numbers)
    return Usage(prompt_tokens=sent, completion_tokens=written, total_tokens=total or sent + written)
