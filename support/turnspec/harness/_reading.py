"""What one reader has been sent, judged as it arrives. No I/O."""

import time
from collections.abc import Iterator
from typing import Literal, NamedTuple

from turnspec.harness._drivers.driver import Translator
from turnspec.harness._errors import BrokenPromise
from turnspec.protocol import (
    ItemDelta,
    ItemDone,
    ItemStart,
    Payload,
    ProtocolError,
    Reducer,
    SSEFrame,
    StreamEvent,
)

TextKind = Literal["message", "reasoning"]


class Arrival(NamedTuple):
    at: float
    connection: int
    frame: SSEFrame


class Piece(NamedTuple):
    at: float
    kind: TextKind
    text: str
    frame: str


class Reading:
    """Unlike a client, it forgives nothing: an event that comes twice is a broken promise."""

    def __init__(self, run_id: str, translate: Translator) -> None:
        self.reducer = Reducer()
        self.events: list[StreamEvent] = []
        self.pieces: list[Piece] = []
        self.streamed: dict[str, list[str]] = {}  # each text item's deltas
        self.closings: dict[str, str] = {}  # the frame that finished each item
        self.cursor = ""
        self._run_id, self._translate = run_id, translate
        self._kinds: dict[str, TextKind] = {}

    @property
    def shown(self) -> str:
        return "".join(piece.text for piece in self.pieces)

    def take(self, frame: SSEFrame, at: float) -> None:
        try:
            for event in self._events_in(frame):
                if event.run_id != self._run_id:
                    message = f"The stream of turn {self._run_id} carried an event of turn {event.run_id}."
                    raise BrokenPromise(message, event=frame.data)
                if self.reducer.ended:
                    raise BrokenPromise(
                        f"An event ({event.type}) follows the turn's ending.", event=frame.data
                    )
                if not self.reducer.apply(event):
                    raise BrokenPromise(f"Event {event.event_id} reached the reader twice.", event=frame.data)
                self.events.append(event)
                self.cursor = frame.id or event.event_id
                self._note_text(event.payload, at, frame.data)
                if isinstance(event.payload, ItemDone):
                    self.closings[event.payload.item_id] = frame.data
        except ProtocolError as error:
            raise BrokenPromise(f"{error}.", event=frame.data) from error

    def _events_in(self, frame: SSEFrame) -> Iterator[StreamEvent]:
        for found in self._translate(frame):
            if isinstance(found, StreamEvent):
                yield found
            else:
                yield StreamEvent(
                    event_id=str(len(self.events) + 1),
                    timestamp=int(time.time() * 1000),
                    trace_context={},
                    run_id=self._run_id,
                    type=found.type,
                    payload=found,
                )

    def _note_text(self, payload: Payload, at: float, frame: str) -> None:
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
