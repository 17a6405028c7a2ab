"""What the pipeline asks of a store.

A store holds finished runs only, and a finished run never changes. So the first save of a run wins, a save
can be repeated, and there is no older snapshot to overwrite a newer one.

A run is kept in three parts, so that each read takes only what it needs: the summary view, the turn as the
model will be sent it, and the whole form of each item that the summary cuts.

`position` orders runs and threads. It is the Redis clock at submit, in microseconds: unique, rising, and
small enough for a float64.

A run that replaces others takes a span of positions out of its thread. The runs in that span can still be
read by id, and are left out of the thread's runs, turns and title, whether they are saved before it or after.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from turnspec.protocol import Response, Thread

FORMAT = 2
# The user of a request that names none, and of all that was stored in format 1.
NAMELESS = ""
# Above every position, and still exact as a float64.
LAST_POSITION = 2**53 - 1
TITLE_CHARACTERS = 80
# A page of runs ends with the run that takes its summaries past this size.
PAGE_BYTES = 4 * 1024 * 1024


class StoreError(Exception):
    """The store cannot be used just now. The message says why and holds no secret."""


class Span(NamedTuple):
    """The positions from `start` up to, but not including, `end`."""

    start: int
    end: int


def spans_between(replaced: Iterable[Span], before: int) -> Iterator[Span]:
    """What the replaced spans leave of the positions below `before`, newest first."""
    for span in sorted(replaced, key=lambda span: span.end, reverse=True):
        if span.end < before:
            yield Span(span.end, before)
        before = min(before, span.start)
    yield Span(0, before)


@dataclass(frozen=True, slots=True)
class StoredRun:
    summary: Response
    position: int
    fingerprint: str  # a digest that tells a repeated submit from a clash of ids, then the token's salt
    traceparent: str
    event_count: int  # of the log, to tell the cursors that it issued
    user: str = NAMELESS
    replaces_from: int | None = None  # the span that it replaces runs from here to its own position


@dataclass(frozen=True, slots=True)
class FinishedRun:
    run: StoredRun
    turn: bytes  # JSON
    bodies: dict[str, bytes]  # item id to the whole item, as JSON


@dataclass(frozen=True, slots=True)
class StoredThread:
    """User, `created_at` and position are the earliest run's, and the model is the latest run's.

    The title is that of the earliest run that is not replaced.
    """

    thread: Thread
    position: int
    user: str = NAMELESS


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

    async def runs(
        self, thread_id: str, *, before: int | None, limit: int, replaced: Sequence[Span] = ()
    ) -> RunPage:
        """The latest runs below a position: at most `limit`, and fewer past PAGE_BYTES.

        `replaced` is what runs that are not saved yet have taken out of the thread.
        """

    async def turns(
        self, thread_id: str, *, before: int, max_bytes: int, replaced: Sequence[Span] = ()
    ) -> list[tuple[int, bytes]]:
        """Positions and turns below a position, newest first, ending with the one that passes max_bytes."""

    async def thread(self, thread_id: str) -> StoredThread | None: ...

    async def threads(self, *, before: int | None, limit: int, user: str = NAMELESS) -> list[StoredThread]:
        """A user's threads below a position, newest first."""

    async def known_threads(self, thread_ids: Sequence[str]) -> set[str]:
        """Those of the ids that the store holds."""

    async def delete_thread(self, thread_id: str, *, through: int) -> None:
        """Remove the thread's runs up to a position, and drop any such run that is saved later."""
