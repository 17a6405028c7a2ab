"""A turn as one reader saw it.

Unlike a client, a view forgives nothing: whatever breaks the order of events becomes a frame error. It then
reads on, so that one bad frame is blamed once, and does not spoil every check that comes after it.
"""

import threading
from typing import Literal, NamedTuple

from turnspec.harness.errors import BrokenPromise
from turnspec.harness.history.facts import Connected, Fact, FrameReceived, KeptAlive, Role, StreamClosed
from turnspec.harness.history.parts import Part
from turnspec.protocol import (
    Attachment,
    ItemCancelled,
    ItemDelta,
    ItemDone,
    ItemError,
    ItemStart,
    Payload,
    ProtocolError,
    Reducer,
    Response,
    ResponseStart,
    StreamEvent,
)
from turnspec.protocol.items import UnknownItem

TextKind = Literal["message", "reasoning"]
_MOST_FRAME_ERRORS = 100


class Piece(NamedTuple):
    """A delta of text, with the frame that brought it."""

    at: float
    kind: TextKind
    text: str
    frame: str


class FrameError(NamedTuple):
    """Something wrong with a frame. `grammar` means that it can be read, but the protocol forbids it."""

    kind: Literal["unreadable", "repeat", "after the ending", "grammar"]
    message: str
    frame: str

    @property
    def broken_promise(self) -> BrokenPromise:
        kind = "unreadable stream" if self.kind in {"unreadable", "grammar"} else self.kind
        return BrokenPromise(self.message, kind=kind, event=self.frame)


class View:
    def __init__(self, run_id: str, role: Role = "asker") -> None:
        self.role = role
        self.frames: list[FrameReceived] = []
        self.last_frame: str | None = None  # not counting those that only close a stream which has ended
        self.events: list[StreamEvent] = []
        self.pieces: list[Piece] = []
        self.parts: list[Part] = []  # every version of each, as it came
        self.streamed: dict[str, list[str]] = {}  # each text item's deltas
        self.closings: dict[str, str] = {}  # the frame that finished each item
        self.frame_errors: list[FrameError] = []
        self.keep_alives = 0
        self.cursor = ""
        self.closed: StreamClosed | None = None
        self.ended_at: float | None = None
        self._run_id = run_id
        self._reducer = Reducer()
        self._kinds: dict[str, TextKind] = {}
        self._open: dict[str, bool] = {}  # every item that has started
        self._may_start = True
        self._lock = threading.Lock()  # a snapshot tidies the reducer, while frames may still arrive

    @property
    def ended(self) -> bool:
        return self.ended_at is not None

    @property
    def was_left(self) -> bool:
        """Whether its reader went away before the ending, and has not come back."""
        return not self.ended and self.closed is not None and self.closed.how == "left"

    @property
    def shown(self) -> str:
        return "".join(piece.text for piece in self.pieces)

    def so_far(self) -> Response | None:
        with self._lock:
            return self._reducer.snapshot()

    def raise_frame_error(self, *kinds: str) -> None:
        """Raises the first frame error of these kinds, if there is one."""
        for fault in self.frame_errors:
            if fault.kind in kinds:
                raise fault.broken_promise

    def take(self, fact: Fact) -> None:
        if isinstance(fact, FrameReceived):
            with self._lock:
                self._take_frame(fact)
        elif isinstance(fact, Connected):
            self.closed, self._may_start = None, True
        elif isinstance(fact, StreamClosed):
            self.closed = fact
        elif isinstance(fact, KeptAlive):
            self.keep_alives += 1

    def _take_frame(self, fact: FrameReceived) -> None:
        self.frames.append(fact)
        if fact.events or not self.ended:
            self.last_frame = fact.frame.data
        self.parts += fact.parts
        found = [fault for event in fact.events if (fault := self._take_event(event, fact))]
        if fact.unreadable:
            found.append(FrameError("unreadable", f"{fact.unreadable}.", fact.frame.data))
        elif fact.rejected:
            found.append(FrameError("grammar", f"{fact.rejected}.", fact.frame.data))
        if len(self.frame_errors) < _MOST_FRAME_ERRORS:
            self.frame_errors += found

    def _take_event(self, event: StreamEvent, fact: FrameReceived) -> FrameError | None:
        data = fact.frame.data
        if event.run_id != self._run_id:
            message = f"The stream of turn {self._run_id} carried an event of turn {event.run_id}."
            return FrameError("unreadable", message, data)
        if self.ended:
            return FrameError("after the ending", f"An event ({event.type}) follows the turn's ending.", data)
        try:
            if not self._reducer.apply(event):
                return FrameError("repeat", f"Event {event.event_id} reached the reader twice.", data)
        except ProtocolError as error:
            return FrameError("unreadable", f"{error}.", data)
        self.events.append(event)
        self.cursor = fact.frame.id or event.event_id
        self._note_text(event.payload, fact.at, data)
        mistake = self._misplaced(event.payload)
        if self._reducer.ended:
            self.ended_at = fact.at
        return FrameError("grammar", mistake, data) if mistake else None

    def _misplaced(self, payload: Payload) -> str | None:
        """Says why this event may not come here, if it may not.

        A turn may start a second time only on a new connection, as when its stream is rebuilt from the store.
        """
        may_start, self._may_start = self._may_start, False
        if isinstance(payload, ResponseStart):
            self._open = {} if may_start else self._open
            return None if may_start else "The turn starts a second time."
        if isinstance(payload, ItemStart):
            again, self._open[payload.item_id] = payload.item_id in self._open, True
            return f"Item {payload.item_id} starts a second time." if again else None
        if isinstance(payload, ItemDone | ItemError | ItemCancelled):
            was_open, self._open[payload.item_id] = self._open.get(payload.item_id), False
            when = "though it never started" if was_open is None else "a second time"
            return None if was_open else f"Item {payload.item_id} is finished {when}."
        if self._reducer.ended and (left := next((key for key in self._open if self._open[key]), None)):
            return f"Item {left} is still open at the turn's ending."
        return None

    def _note_text(self, payload: Payload, at: float, frame: str) -> None:
        if isinstance(payload, ItemDone):
            self.closings[payload.item_id], item = frame, payload.final_item
            if isinstance(item, Attachment | UnknownItem) and item.origin != "user":
                self.parts.append(_part_of(item)._replace(at=at))
        if isinstance(payload, ItemStart) and payload.item_type in {"message", "reasoning"}:
            self._kinds[payload.item_id] = "message" if payload.item_type == "message" else "reasoning"
            self.streamed[payload.item_id], text = [], payload.initial_content
        elif isinstance(payload, ItemDelta) and payload.item_id in self._kinds:
            text = payload.delta_content
        else:
            return
        if text:
            self.streamed[payload.item_id].append(text)
            self.pieces.append(Piece(at, self._kinds[payload.item_id], text, frame))


def _part_of(item: Attachment | UnknownItem) -> Part:
    if isinstance(item, Attachment):
        return Part("file", item.type, {"name": item.name, "media_type": item.media_type})
    return Part("card", item.type, item.model_extra)
