"""The NDJSON protocol between a backend and an agent that runs as its subprocess."""

from turnspec.bridge._errors import BridgeClosed, NDJSONProtocolError
from turnspec.bridge._states import BridgeState
from turnspec.bridge._transport import MAX_LINE_BYTES, BridgeTransport

__all__ = ["MAX_LINE_BYTES", "BridgeClosed", "BridgeState", "BridgeTransport", "NDJSONProtocolError"]
