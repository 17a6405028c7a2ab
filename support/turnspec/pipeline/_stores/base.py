"""What the pipeline asks of a store.

A store holds finished runs only, and a finished run never changes. So the first save of a run wins, a save
can be repeated, and there is no older snapshot to overwrite a newer one.

A run is kept in three parts, so that each read takes only what it needs: the summary view, the turn as the
model will be sent it, and the whole form of each item that the summary cuts.

`position` orders runs and threads. It is the Redis clock at submit, in microseconds: unique, rising, and
small enough for a float64.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from turnspec.protocol import Response, Thread

FORMAT = 1
# Above every position, and still exact as a float64.
LAST_POSITION = 2**53 - 1
TITLE_CHARACTERS = 80
# A page of runs ends with the run that takes its summaries past this size.
PAGE_BYTES = 4 * 1024 * 1024


class StoreError(Exception):
    """The store cannot be used just now. The message says why and holds no secret."""


@dataclass(frozen=True, slots=True)
class StoredRun:
    summary: Response
    position: int
    fingerprint: str  # of the submit body, to tell a repeated submit from a clash of ids
    traceparent: str
    event_count: int  # of the log, to tell the cursors that it issued


@dataclass(frozen=True, slots=True)
class FinishedRun:
    run: StoredRun
    turn: bytes  # JSON
    bodies: dict[str, bytes]  # item id to the whole item, as JSON


@dataclass(frozen=True, slots=True)
class StoredThread:
    """Title, `created_at` and position are those of the earliest run; the rest is the latest run's."""

    thread: Thread
    position: int


@dataclass(frozen=True, slots=True)
class RunPage:
    runs: list[StoredRun]  # newest first
    more: bool


def thread_of(run: Response) -> Thread:
    """The thread as it stands if this is its only run."""
    return Thread(
        id=run.thread_id,
        title=(run.input or "")[:TITLE_CHARACTERS],
        model_id=run.model_id,
        provider_id=run.provider_id,
        created_at=run.created_at,
        updated_at=run.updated_at,
    )


class Store(Protocol):
    """Every method raises StoreError, within a deadline of its own, if the store is down."""

    async def check(self) -> None:
        """Confirm that the store takes writes and is of a format that this release knows."""

    async def close(self) -> None: ...

    async def save(self, finished: FinishedRun) -> None:
        """Store a run, all or nothing. Runs of a thread may be saved in any order."""

    async def run(self, run_id: str) -> StoredRun | None: ...

    async def body(self, run_id: str, item_id: str) -> bytes | None: ...

    async def bodies(self, run_id: str) -> dict[str, bytes]:
        """Every body of a run, by item id. One read, however many items there are."""

    async def runs(self, thread_id: str, *, before: int | None, limit: int) -> RunPage:
        """The latest runs below a position: at most `limit`, and fewer past PAGE_BYTES."""

    async def turns(self, thread_id: str, *, before: int, max_bytes: int) -> list[tuple[int, bytes]]:
        """Positions and turns below a position, newest first, ending with the one that passes max_bytes."""

    async def thread(self, thread_id: str) -> StoredThread | None: ...

    async def threads(self, *, before: int | None, limit: int) -> list[StoredThread]:
        """Threads below a position, newest first."""

    async def known_threads(self, thread_ids: Sequence[str]) -> set[str]:
        """Those of the ids that the store holds."""

    async def delete_thread(self, thread_id: str, *, through: int) -> None:
        """Remove the thread's runs up to a position, and drop any such run that is saved later."""
