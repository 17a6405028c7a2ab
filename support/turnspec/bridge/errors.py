"""What the bridge raises."""


class NDJSONProtocolError(Exception):
    """A message was refused. The text names it and the state, which is as it was before."""


class LineTooLong(NDJSONProtocolError):
    """A line, in either direction, is over the limit."""

    def __init__(self, subject: str, limit: str) -> None:
        super().__init__(f"{subject} It is longer than the limit of {limit}.")
        self.subject = subject


class BridgeClosed(NDJSONProtocolError):
    """The agent's stdout has ended."""
