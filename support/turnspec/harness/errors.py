"""The three ways in which a step can stop short of passing. Their text shows no secret."""

from turnspec.harness.secrets import hide

_SHOWN = 600


class BrokenPromise(AssertionError):
    """The backend did something that the specification forbids. `event` is the frame that shows it.

    `kind` is a short, stable name for what went wrong, by which a baseline tells a new fault from an old one.
    """

    def __init__(
        self,
        message: str,
        *,
        expected: str | None = None,
        seen: str | None = None,
        event: str | None = None,
        kind: str = "",
    ) -> None:
        super().__init__(hide(message))
        self.kind = kind
        self.turn: int | None = None  # the one to picture, if it is not the latest
        self.message, self.expected, self.seen, self.event = message, expected, seen, event

    def __str__(self) -> str:
        fields = {"expected": self.expected, "seen": self.seen, "event": self.event}
        numbers: dict[str, int] = {}  # so that texts which differ in a secret still differ
        hidden = {
            name: hide(text[: 20 * _SHOWN], numbers) for name, text in fields.items() if text is not None
        }
        shown = (f"{name:>10}: {text[:_SHOWN]!r}" for name, text in hidden.items())
        return "\n".join([hide(self.message), *shown])


class _Discreet(Exception):
    def __str__(self) -> str:
        return hide(super().__str__())


class CannotTell(_Discreet):
    """The harness could not do its part, so the promise is neither kept nor broken."""


class NotChecked(_Discreet):
    """The step is about something that the backend does not offer. The other steps still count."""


class Unearned(CannotTell):
    """What this one scenario is about never took place. Others can still be judged."""
