"""What happened during a scenario, and when."""

import time

from turnspec.harness._record import Lane, Moment, MomentKind


class Timeline:
    def __init__(self) -> None:
        self.moments: list[Moment] = []
        self._began = time.monotonic()

    def ms(self, at: float | None = None) -> float:
        """Milliseconds into the scenario, now or at a reading of time.monotonic()."""
        return round(((at or time.monotonic()) - self._began) * 1000, 2)

    def note(self, lane: Lane, kind: MomentKind, label: str) -> None:
        self.moments.append(Moment(at_ms=self.ms(), lane=lane, kind=kind, label=label))
