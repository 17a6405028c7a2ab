"""The NDJSON protocol between a backend and an agent that runs as its subprocess."""

from turnspec.bridge._transport import MAX_LINE_BYTES, BridgeTransport
from turnspec.bridge.errors import BridgeClosed, NDJSONProtocolError
from turnspec.bridge.states import BridgeState

__all__ = ["MAX_LINE_BYTES", "BridgeClosed", "BridgeState", "BridgeTransport", "NDJSONProtocolError"]
