"""The three ways in which a step can stop short of passing."""


class BrokenPromise(AssertionError):
    """The backend did something that the specification forbids. `event` is the frame that shows it."""

    def __init__(
        self,
        message: str,
        *,
        expected: str | None = None,
        seen: str | None = None,
        event: str | None = None,
        kind: str = "",
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.message, self.expected, self.seen, self.event = message, expected, seen, event

    def __str__(self) -> str:
        fields = {"expected": self.expected, "seen": self.seen, "event": self.event}
        shown = (f"{name:>10}: {text[:600]!r}" for name, text in fields.items() if text is not None)
        return "\n".join([self.message, *shown])


class CannotTell(Exception):
    """The harness could not do its part, so the promise is neither kept nor broken."""


class NotChecked(Exception):
    """The step is about something that the backend does not offer. The other steps still count."""
