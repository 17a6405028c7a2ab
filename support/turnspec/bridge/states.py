"""Who may say what, and when. No I/O.

A message passes in two steps. Every check runs first and changes nothing; only then is the message
recorded. So a refused message leaves no trace, not even of its id.

The table says which messages a state allows. What it cannot say is counted beside it: the ids used, the
messages that await a reply, and the transfers accepted.
"""

from enum import Enum
from typing import Literal

from turnspec.bridge._messages import Message, brief, envelope_fault, payload_fault
from turnspec.bridge.errors import NDJSONProtocolError

Side = Literal["agent", "backend"]
MAX_IN_FLIGHT = 4
MAX_TRANSFERS = 16
MAX_MESSAGES = 1_000_000  # every id is remembered


class BridgeState(Enum):
    INIT = "INIT"
    RUNNING = "RUNNING"
    COLLECTING = "COLLECTING"
    COMPLETE = "COMPLETE"
    FAILED = "FAILED"
    CANCELLED = "CANCELLED"


TRANSITIONS: dict[BridgeState, dict[Side, dict[str, BridgeState]]] = {
    BridgeState.INIT: {"backend": {"start": BridgeState.RUNNING}},
    BridgeState.RUNNING: {
        "agent": {
            "delta": BridgeState.RUNNING,
            "tool_request": BridgeState.RUNNING,
            "collection_start": BridgeState.COLLECTING,
            "error": BridgeState.FAILED,
        },
        "backend": {"tool_response": BridgeState.RUNNING, "cancel": BridgeState.CANCELLED},
    },
    BridgeState.COLLECTING: {
        "agent": {
            "transfer": BridgeState.COLLECTING,
            "complete": BridgeState.COMPLETE,
            "error": BridgeState.FAILED,
        },
        "backend": {
            "collection_ready": BridgeState.COLLECTING,
            "transfer_ack": BridgeState.COLLECTING,
            "cancel": BridgeState.CANCELLED,
        },
    },
}


class Exchange:
    """One turn's messages, from both sides."""

    def __init__(self) -> None:
        self.state = BridgeState.INIT
        self.open_requests: set[str] = set()
        self._open_collection: set[str] = set()
        self._open_transfers: set[str] = set()
        self._accepted: set[str] = set()
        self._ids: dict[Side, set[str]] = {"agent": set(), "backend": set()}
        self._awaiting = {
            "tool_request": self.open_requests,
            "collection_start": self._open_collection,
            "transfer": self._open_transfers,
        }
        self._answers = {
            "tool_response": self.open_requests,
            "collection_ready": self._open_collection,
            "transfer_ack": self._open_transfers,
        }

    def allowed(self, side: Side) -> dict[str, BridgeState]:
        return TRANSITIONS.get(self.state, {}).get(side, {})

    def has_room_for(self, transfer_id: str) -> bool:
        return transfer_id in self._accepted

    def admit(self, side: Side, message: Message) -> None:
        """Records the message, or raises NDJSONProtocolError."""
        fault = (
            envelope_fault(message)
            or self._order_fault(side, message)
            or self._reply_fault(side, message)
            or payload_fault(message)
            or self._count_fault(message)
        )
        if fault:
            name = f"{brief(message.get('type'))} (id {brief(message.get('id'))})"
            raise NDJSONProtocolError(f"The {side}'s {name} is refused in state {self.state.name}. {fault}.")
        self._record(side, message)

    def _order_fault(self, side: Side, message: Message) -> str | None:
        if message["id"] in self._ids[side]:
            return "Duplicate message ID: each message needs an id of its own"
        if message["type"] not in (allowed := self.allowed(side)):
            return f"In this state the {side} may send {', '.join(allowed) or 'nothing'}"
        if len(self._ids[side]) >= MAX_MESSAGES:
            return f"The limit of {MAX_MESSAGES:,} messages in a turn is reached"
        return None

    def _reply_fault(self, side: Side, message: Message) -> str | None:
        reply_to = message.get("reply_to")
        if side == "agent":
            known = reply_to is None or reply_to in self._ids["backend"]
        else:
            known = message["type"] not in self._answers or reply_to in self._answers[message["type"]]
        return None if known else f"It replies to an unknown id, {brief(reply_to)}"

    def _count_fault(self, message: Message) -> str | None:
        kind, requests = message["type"], self.open_requests
        if kind == "tool_request" and len(requests) >= MAX_IN_FLIGHT:
            return f"The limit of {MAX_IN_FLIGHT} in-flight tool requests is reached"
        if kind == "collection_start" and requests:
            return f"Tool requests are still in flight: {', '.join(map(brief, sorted(requests)))}"
        if kind in {"transfer", "complete"} and self._open_collection:
            return "It must wait for collection_ready"
        if kind == "complete":
            claimed, accepted = message["payload"]["accepted_transfer_count"], len(self._accepted)
            if claimed != accepted:
                return f"Its accepted_transfer_count is {brief(claimed)}, and the backend accepted {accepted}"
        return None

    def _record(self, side: Side, message: Message) -> None:
        kind = message["type"]
        self.state = self.allowed(side)[kind]
        self._ids[side].add(message["id"])
        if kind in self._awaiting:
            self._awaiting[kind].add(message["id"])
        elif kind in self._answers:
            self._answers[kind].remove(message["reply_to"])
        # A transfer that there is room for counts from its arrival, until an ack declines it.
        if kind == "transfer" and len(self._accepted) < MAX_TRANSFERS:
            self._accepted.add(message["id"])
        elif kind == "transfer_ack" and not message["payload"].get("accepted"):
            self._accepted.discard(message["reply_to"])
