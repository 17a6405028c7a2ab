"""Events in, Response out.

The hydrator and the persistence worker share this fold. A delta is appended to a list and joined only when
a snapshot is taken, so the work per event does not grow with the answer.

A stream may be replayed over what was already reduced. An event with a known id is skipped. A replay under
new ids, as when a stream is rebuilt from the store, opens each item afresh and keeps its place.
"""

from dataclasses import dataclass, field

from turnspec.protocol.events import (
    Ending,
    ItemCancelled,
    ItemDelta,
    ItemDone,
    ItemError,
    ItemStart,
    ProtocolError,
    ResponseDone,
    ResponseError,
    ResponseStart,
    StreamEvent,
    UsageUpdate,
)
from turnspec.protocol.items import Cancelled, ErrorItem, Message, OutputItem, Reasoning, Response


@dataclass(slots=True)
class OpenItem:
    id: str
    type: str
    pieces: list[str] = field(default_factory=list)

    def so_far(self) -> Message | Reasoning | None:
        """The text streamed up to now. Other items arrive whole, so they have nothing to show."""
        self.pieces[:] = [text := "".join(self.pieces)]
        if self.type == "message":
            return Message(id=self.id, content=text)
        return Reasoning(id=self.id, content=text) if self.type == "reasoning" else None


class Reducer:
    def __init__(self) -> None:
        self._response: Response | None = None
        self._items: dict[str, OpenItem | OutputItem] = {}
        self._seen: set[str] = set()
        self._counter = -1
        self._updated_at = 0
        self._run_id = ""
        self.ended = False

    def apply(self, event: StreamEvent) -> bool:
        """Fold in one event, and say whether it was new. A ProtocolError leaves the state as it was."""
        if event.event_id in self._seen:
            return False
        counter = self._check_order(event)
        payload = event.payload
        if type(payload) is ItemDelta:
            self._open_item(payload.item_id).pieces.append(payload.delta_content)
        elif isinstance(payload, ResponseStart):
            self._start(payload)
            self._run_id = event.run_id
        elif isinstance(payload, ItemStart):
            opening = [payload.initial_content or ""]
            self._items[payload.item_id] = OpenItem(payload.item_id, payload.item_type, opening)
        elif isinstance(payload, ItemDone):
            self._items[payload.item_id] = payload.final_item
        elif isinstance(payload, ItemError | ItemCancelled):
            self._break_off(payload)
        elif isinstance(payload, UsageUpdate | Ending):
            self._account(payload)
        self._seen.add(event.event_id)
        self._counter, self._updated_at = counter, event.timestamp
        return True

    def snapshot(self) -> Response | None:
        """The Response so far, which later events do not change. None before `response_start`."""
        if self._response is None:
            return None
        shown = (item.so_far() if isinstance(item, OpenItem) else item for item in self._items.values())
        items = [item for item in shown if item is not None]
        return self._response.model_copy(update={"output_items": items, "updated_at": self._updated_at})

    def open_items(self) -> list[OpenItem]:
        return [item for item in self._items.values() if isinstance(item, OpenItem)]

    def _check_order(self, event: StreamEvent) -> int:
        name = event.event_id
        if self.ended:
            raise ProtocolError(f"Event {name} ({event.type}) follows the run's ending")
        if self._response is None:
            if not isinstance(event.payload, ResponseStart):
                raise ProtocolError(f"Event {name} ({event.type}) is out of order: the run has not started")
        elif event.run_id != self._run_id:
            raise ProtocolError(f"Event {name} belongs to run {event.run_id}, not {self._run_id}")
        if len(name) > 18 or not name.isdecimal():
            return self._counter
        if (counter := int(name)) < self._counter:
            raise ProtocolError(f"Event {name} is out of order: it arrived after event {self._counter}")
        return counter

    def _open_item(self, item_id: str) -> OpenItem:
        item = self._items.get(item_id)
        if type(item) is not OpenItem:
            state = "has not started" if item is None else "is finished"
            raise ProtocolError(f"A delta is out of order: item {item_id} {state}")
        return item

    def _start(self, start: ResponseStart) -> None:
        self._response = Response(
            id=start.response_id,
            turn_id=start.turn_id,
            thread_id=start.thread_id,
            agent_id=start.agent_id,
            model_id=start.model_id,
            provider_id=start.provider_id,
            created_at=start.created_at,
            updated_at=start.created_at,
            input=start.input,
            status="in_progress",
        )

    def _break_off(self, payload: ItemError | ItemCancelled) -> None:
        item_id = payload.item_id
        item = self._items.get(item_id)
        shown = item.so_far() if isinstance(item, OpenItem) else item
        if isinstance(shown, Message | Reasoning) and shown.content:
            self._items[item_id] = shown
            item_id = f"{item_id}-{payload.type.removeprefix('item_')}"
        if isinstance(payload, ItemError):
            error = payload.error
            self._items[item_id] = ErrorItem(id=item_id, code=error.code, message=error.message)
        else:
            self._items[item_id] = Cancelled(id=item_id, reason=payload.reason)

    def _account(self, payload: UsageUpdate | Ending) -> None:
        if (response := self._response) is None:
            return
        response.usage = payload.usage or response.usage
        if isinstance(payload, UsageUpdate):
            return
        self.ended = True
        if isinstance(payload, ResponseDone):
            response.status, response.finish_reason = payload.status, payload.finish_reason
        elif isinstance(payload, ResponseError):
            response.status, response.error = "error", payload.error
        else:
            response.status = "aborted"
