"""The embedded store: one SQLite file, shared by the processes of one machine."""

import asyncio
import json
import sqlite3
import time
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

from turnspec.pipeline._stores.base import (
    FORMAT,
    LAST_POSITION,
    NAMELESS,
    PAGE_BYTES,
    FinishedRun,
    RunPage,
    Span,
    StoredRun,
    StoredThread,
    StoreError,
    spans_between,
    thread_of,
)
from turnspec.processes.locks import locked
from turnspec.protocol import Response, Thread

_BUSY_SECONDS = 1.0
_RUN = "summary, position, fingerprint, traceparent, event_count, user, replaces_from"
_THREAD = "thread, position, user"
# What takes a file from the format before to this one. A new file goes through them all.
_MIGRATIONS: dict[int, str] = {}
_MIGRATIONS[1] = """
CREATE TABLE IF NOT EXISTS runs (
    id TEXT PRIMARY KEY, thread_id TEXT NOT NULL, position INTEGER NOT NULL, fingerprint TEXT NOT NULL,
    traceparent TEXT NOT NULL, event_count INTEGER NOT NULL, thread TEXT NOT NULL, summary TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS runs_by_thread ON runs (thread_id, position);
CREATE TABLE IF NOT EXISTS turns (
    run_id TEXT PRIMARY KEY REFERENCES runs ON DELETE CASCADE, turn BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS bodies (
    run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE, item_id TEXT NOT NULL, body BLOB NOT NULL,
    PRIMARY KEY (run_id, item_id));
CREATE TABLE IF NOT EXISTS threads (id TEXT PRIMARY KEY, position INTEGER NOT NULL, thread TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS threads_by_position ON threads (position);
CREATE TABLE IF NOT EXISTS deletions (thread_id TEXT PRIMARY KEY, through INTEGER NOT NULL);
"""
_MIGRATIONS[2] = """
ALTER TABLE runs ADD COLUMN user TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN replaces_from INTEGER;
CREATE INDEX replacing_runs ON runs (thread_id, replaces_from, position) WHERE replaces_from IS NOT NULL;
ALTER TABLE threads ADD COLUMN user TEXT NOT NULL DEFAULT '';
DROP INDEX threads_by_position;
CREATE INDEX threads_by_user ON threads (user, position);
"""

_T = TypeVar("_T")


class _Lane:
    """One connection on one thread. Reads have a lane of their own, so a blocked write delays none."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="sqlite")
        self._connection: sqlite3.Connection | None = None
        self._gave_up_at = 0.0

    async def run(self, work: Callable[[sqlite3.Connection], _T]) -> _T:
        loop = asyncio.get_running_loop()
        try:
            return await loop.run_in_executor(self._thread, self._transact, work, time.monotonic())
        except (sqlite3.Error, OSError) as error:
            raise StoreError(f"SQLite cannot use {self._path.name}: {error}") from error

    async def close(self) -> None:
        if self._connection is not None:
            await asyncio.get_running_loop().run_in_executor(self._thread, self._connection.close)
        self._thread.shutdown()

    def _transact(self, work: Callable[[sqlite3.Connection], _T], queued_at: float) -> _T:
        # Work that queued behind a vain wait for the lock has had its wait, however long the queue.
        if queued_at < self._gave_up_at:
            raise sqlite3.OperationalError("database is locked")
        try:
            if self._connection is None:
                self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._connection = sqlite3.connect(self._path, timeout=_BUSY_SECONDS, isolation_level=None)
                self._connection.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
            with self._connection as db:
                self._require_format(db)
                return work(db)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                self._gave_up_at = time.monotonic()
            raise

    def _require_format(self, db: sqlite3.Connection) -> None:
        """Asked each time, since a newer release may take the file over while this one runs."""
        (found,) = db.execute("PRAGMA user_version").fetchone()
        if found > FORMAT:
            raise StoreError(
                f"{self._path.name} is in format {found}, and this release reads up to {FORMAT}: "
                "upgrade turnspec"
            )
        if found < FORMAT:
            # The switch to WAL does not wait for a busy file, so processes that start together take turns.
            with locked(self._path.with_suffix(".lock")):
                db.execute("PRAGMA journal_mode = WAL")
                (found,) = db.execute("PRAGMA user_version").fetchone()
                for step in range(found + 1, FORMAT + 1):
                    db.executescript(
                        f"BEGIN IMMEDIATE; {_MIGRATIONS[step]} PRAGMA user_version = {step}; COMMIT"
                    )


class SQLiteStore:
    def __init__(self, path: Path) -> None:
        self._reads, self._writes = _Lane(path), _Lane(path)

    async def check(self) -> None:
        await self._writes.run(lambda db: db.execute("BEGIN IMMEDIATE"))

    async def close(self) -> None:
        await self._reads.close()
        await self._writes.close()

    async def save(self, finished: FinishedRun) -> None:
        await self._writes.run(lambda db: _save(db, finished))

    async def run(self, run_id: str) -> StoredRun | None:
        rows = await self._rows(f"SELECT {_RUN} FROM runs WHERE id = ?", run_id)  # noqa: S608 - constant
        return _stored_run(rows[0]) if rows else None

    async def body(self, run_id: str, item_id: str) -> bytes | None:
        rows = await self._rows("SELECT body FROM bodies WHERE run_id = ? AND item_id = ?", run_id, item_id)
        return bytes(rows[0][0]) if rows else None

    async def bodies(self, run_id: str) -> dict[str, bytes]:
        return dict(await self._rows("SELECT item_id, body FROM bodies WHERE run_id = ?", run_id))

    async def runs(
        self, thread_id: str, *, before: int | None, limit: int, replaced: Sequence[Span] = ()
    ) -> RunPage:
        select = f"SELECT {_RUN} FROM runs"  # noqa: S608 - constant

        def read(db: sqlite3.Connection) -> RunPage:
            runs: list[StoredRun] = []
            size = 0
            with closing(_in_thread(db, select, thread_id, _below(before), replaced)) as rows:
                for row in rows:
                    if len(runs) == limit or size > PAGE_BYTES:
                        return RunPage(runs, more=True)
                    runs.append(_stored_run(row))
                    size += len(row[0].encode())
            return RunPage(runs, more=False)

        return await self._reads.run(read)

    async def turns(
        self, thread_id: str, *, before: int, max_bytes: int, replaced: Sequence[Span] = ()
    ) -> list[tuple[int, bytes]]:
        select = "SELECT position, turn FROM runs JOIN turns ON run_id = id"

        def read(db: sqlite3.Connection) -> list[tuple[int, bytes]]:
            turns, size = [], 0
            with closing(_in_thread(db, select, thread_id, before, replaced)) as rows:
                for position, turn in rows:
                    turns.append((position, turn))
                    if (size := size + len(turn)) > max_bytes:
                        break
            return turns

        return await self._reads.run(read)

    async def thread(self, thread_id: str) -> StoredThread | None:
        rows = await self._rows(f"SELECT {_THREAD} FROM threads WHERE id = ?", thread_id)  # noqa: S608
        return _stored_thread(rows[0]) if rows else None

    async def threads(self, *, before: int | None, limit: int, user: str = NAMELESS) -> list[StoredThread]:
        query = (
            f"SELECT {_THREAD} FROM threads WHERE user = ? AND position < ? ORDER BY position DESC LIMIT ?"  # noqa: S608
        )
        return [_stored_thread(row) for row in await self._rows(query, user, _below(before), limit)]

    async def known_threads(self, thread_ids: Sequence[str]) -> set[str]:
        query = "SELECT id FROM threads WHERE id IN (SELECT value FROM json_each(?))"
        return {thread_id for (thread_id,) in await self._rows(query, json.dumps(list(thread_ids)))}

    async def delete_thread(self, thread_id: str, *, through: int) -> None:
        def delete(db: sqlite3.Connection) -> None:
            db.execute("BEGIN IMMEDIATE")
            db.execute(
                """INSERT INTO deletions VALUES (?, ?)
                   ON CONFLICT (thread_id) DO UPDATE SET through = max(through, excluded.through)""",
                (thread_id, through),
            )
            db.execute("DELETE FROM runs WHERE thread_id = ? AND position <= ?", (thread_id, through))
            _refresh_thread(db, thread_id)
            db.commit()
            # The write-ahead log would keep the deleted text until it happened to be overwritten.
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

        await self._writes.run(delete)

    async def _rows(self, query: str, *values: object) -> list[Any]:
        return await self._reads.run(lambda db: db.execute(query, values).fetchall())


def _save(db: sqlite3.Connection, finished: FinishedRun) -> None:
    run, summary = finished.run, finished.run.summary
    db.execute("BEGIN IMMEDIATE")
    deleted = "SELECT 1 FROM deletions WHERE thread_id = ? AND through >= ?"
    if db.execute(deleted, (summary.thread_id, run.position)).fetchall():
        return
    row = (summary.id, summary.thread_id, run.position, run.fingerprint, run.traceparent, run.event_count)
    texts = (thread_of(summary).model_dump_json(), summary.model_dump_json())
    values = (*row, *texts, run.user, run.replaces_from)
    if not db.execute("INSERT OR IGNORE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values).rowcount:
        return
    db.execute("INSERT INTO turns VALUES (?, ?)", (summary.id, finished.turn))
    db.executemany(
        "INSERT INTO bodies VALUES (?, ?, ?)", [(summary.id, *it) for it in finished.bodies.items()]
    )
    _refresh_thread(db, summary.thread_id)


def _in_thread(
    db: sqlite3.Connection, select: str, thread_id: str, before: int, replaced: Sequence[Span]
) -> Generator[Any, None, None]:
    """The rows of the thread's runs that are below a position and not replaced, newest first."""
    query = f"{select} WHERE thread_id = ? AND position >= ? AND position < ? ORDER BY position DESC"
    db.execute("BEGIN")  # so that the spans and the rows are of one moment
    for span in spans_between([*_replaced(db, thread_id), *replaced], before):
        with closing(db.execute(query, (thread_id, *span))) as rows:
            yield from rows


def _replaced(db: sqlite3.Connection, thread_id: str) -> list[Span]:
    query = "SELECT replaces_from, position FROM runs WHERE thread_id = ? AND replaces_from IS NOT NULL"
    return [Span(*row) for row in db.execute(query, (thread_id,))]


def _refresh_thread(db: sqlite3.Connection, thread_id: str) -> None:
    def end_of(span: Span, order: str) -> StoredThread | None:
        query = f"""SELECT {_THREAD} FROM runs WHERE thread_id = ? AND position >= ? AND position < ?
                    ORDER BY position {order} LIMIT 1"""  # noqa: S608 - constants
        return next(map(_stored_thread, db.execute(query, (thread_id, *span)).fetchall()), None)

    first, last = (end_of(Span(0, LAST_POSITION), order) for order in ("ASC", "DESC"))
    if first is None or last is None:
        db.execute("DELETE FROM threads WHERE id = ?", (thread_id,))
        return
    oldest_first = sorted(spans_between(_replaced(db, thread_id), LAST_POSITION))
    opening = next((found for span in oldest_first if (found := end_of(span, "ASC"))), last)
    thread = last.thread.model_copy(
        update={"title": opening.thread.title, "created_at": first.thread.created_at}
    )
    row = (thread_id, first.position, thread.model_dump_json(), first.user)
    db.execute("REPLACE INTO threads VALUES (?, ?, ?, ?)", row)


def _below(position: int | None) -> int:
    return LAST_POSITION if position is None else position


def _stored_run(row: Sequence[Any]) -> StoredRun:
    return StoredRun(Response.model_validate_json(row[0]), *row[1:])


def _stored_thread(row: Sequence[Any]) -> StoredThread:
    return StoredThread(Thread.model_validate_json(row[0]), *row[1:])
