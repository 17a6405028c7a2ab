"""Why a stream did not become a whole Response.

HydrationError
    StreamTimeout       no ending within the deadline
    MalformedEvent      an event is not JSON, or is too large
    SchemaViolation     an event has the wrong shape, or is out of order
    ConnectionFailed    the stream was refused, or stopped and could not be resumed
"""

from turnspec.protocol import Response


class HydrationError(Exception):
    """`partial` is the Response as far as it got, or None if the run never started."""

    def __init__(self, message: str, partial: Response | None = None) -> None:
        super().__init__(message)
        self.partial = partial


class StreamTimeout(HydrationError):
    pass


class MalformedEvent(HydrationError):
    pass


class SchemaViolation(HydrationError):
    pass


class ConnectionFailed(HydrationError):
    pass
