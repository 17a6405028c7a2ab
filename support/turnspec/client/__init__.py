"""Reading a backend from Python."""

from turnspec.client._client import ApiError, Client
from turnspec.client._errors import (
    ConnectionFailed,
    HydrationError,
    MalformedEvent,
    SchemaViolation,
    StreamTimeout,
)
from turnspec.client._hydrator import StreamHydrator

__all__ = [
    "ApiError",
    "Client",
    "ConnectionFailed",
    "HydrationError",
    "MalformedEvent",
    "SchemaViolation",
    "StreamHydrator",
    "StreamTimeout",
]
