"""What happened in a scenario: an append-only list of plain facts, and views of them. No I/O."""

from turnspec.harness.history._facts import (
    Asked,
    Connected,
    Fact,
    FaultInjected,
    FrameReceived,
    GivenUp,
    KeptAlive,
    KeyUsed,
    Line,
    Measured,
    ModelCalled,
    ModelEnded,
    Noted,
    ProcessExited,
    Replied,
    ResumedAfter,
    StopPressed,
    StoreRead,
    StreamClosed,
    ToolRan,
)
from turnspec.harness.history._history import History, Opening
from turnspec.harness.history._turn import Turn
from turnspec.harness.history._view import View

__all__ = [
    "Asked",
    "Connected",
    "Fact",
    "FaultInjected",
    "FrameReceived",
    "GivenUp",
    "History",
    "KeptAlive",
    "KeyUsed",
    "Line",
    "Measured",
    "ModelCalled",
    "ModelEnded",
    "Noted",
    "Opening",
    "ProcessExited",
    "Replied",
    "ResumedAfter",
    "StopPressed",
    "StoreRead",
    "StreamClosed",
    "ToolRan",
    "Turn",
    "View",
]
