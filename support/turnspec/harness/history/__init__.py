"""What happened in a scenario: an append-only list of plain facts, and views of them. No I/O."""

from turnspec.harness.history._history import History
from turnspec.harness.history._turn import Turn

__all__ = ["History", "Turn"]
