"""The suite's requests to the backend, as facts."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from turnspec.harness.history.facts import Fact

KEPT_BYTES = 16 * 1024  # of a body. A report shows less, so no half of a secret is left in sight


@dataclass(slots=True)
class Reply:
    """It is filled in as it arrives."""

    status: int | None = None
    at: float | None = None
    beginning: bytes = b""

    def begin(self, status: int) -> None:
        self.status, self.at = status, time.monotonic()

    def take(self, piece: bytes) -> None:
        self.beginning += piece[: KEPT_BYTES - len(self.beginning)]


class Requested(Fact):
    method: str  # WEBSOCKET for a connection whose first message is the body
    url: str
    route: str = ""  # the method and the path, without its ids
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    body: bytes = field(default=b"", repr=False)
    size: int = 0  # of the whole body
    purpose: str = ""  # why the suite sent it, if it is no part of the scenario
    is_first_use: bool = False  # of its route, in this run
    reply: Reply = field(default_factory=Reply, repr=False)
