"""The embedded store: one SQLite file, shared by the processes of one machine."""

import asyncio
import json
import sqlite3
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

from turnspec._locks import locked
from turnspec.pipeline._stores.base import (
    FORMAT,
    LAST_POSITION,
    PAGE_BYTES,
    FinishedRun,
    RunPage,
    StoredRun,
    StoredThread,
    StoreError,
    thread_of,
)
from turnspec.protocol import Response, Thread

_BUSY_SECONDS = 1.0
_RUN = "summary, position, fingerprint, traceparent, event_count"
_SCHEMA = f"""
BEGIN IMMEDIATE;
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
PRAGMA user_version = {FORMAT};
COMMIT;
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
        if found == 0:
            # The switch to WAL does not wait for a busy file, so processes that start together take turns.
            with locked(self._path.with_suffix(".lock")):
                db.execute("PRAGMA journal_mode = WAL")
                db.executescript(_SCHEMA)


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

    async def runs(self, thread_id: str, *, before: int | None, limit: int) -> RunPage:
        query = f"SELECT {_RUN} FROM runs WHERE thread_id = ? AND position < ? ORDER BY position DESC"  # noqa: S608

        def read(db: sqlite3.Connection) -> RunPage:
            runs: list[StoredRun] = []
            size = 0
            with closing(db.execute(query, (thread_id, _below(before)))) as rows:
                for row in rows:
                    if len(runs) == limit or size > PAGE_BYTES:
                        return RunPage(runs, more=True)
                    runs.append(_stored_run(row))
                    size += len(row[0].encode())
            return RunPage(runs, more=False)

        return await self._reads.run(read)

    async def turns(self, thread_id: str, *, before: int, max_bytes: int) -> list[tuple[int, bytes]]:
        query = """SELECT position, turn FROM runs JOIN turns ON run_id = id
                   WHERE thread_id = ? AND position < ? ORDER BY position DESC"""

        def read(db: sqlite3.Connection) -> list[tuple[int, bytes]]:
            turns, size = [], 0
            with closing(db.execute(query, (thread_id, before))) as rows:
                for position, turn in rows:
                    turns.append((position, turn))
                    if (size := size + len(turn)) > max_bytes:
                        break
            return turns

        return await self._reads.run(read)

    async def thread(self, thread_id: str) -> StoredThread | None:
        rows = await self._rows("SELECT thread, position FROM threads WHERE id = ?", thread_id)
        return _stored_thread(rows[0]) if rows else None

    async def threads(self, *, before: int | None, limit: int) -> list[StoredThread]:
        query = "SELECT thread, position FROM threads WHERE position < ? ORDER BY position DESC LIMIT ?"
        return [_stored_thread(row) for row in await self._rows(query, _below(before), limit)]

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
    if not db.execute("INSERT OR IGNORE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row + texts).rowcount:
        return
    db.execute("INSERT INTO turns VALUES (?, ?)", (summary.id, finished.turn))
    db.executemany(
        "INSERT INTO bodies VALUES (?, ?, ?)", [(summary.id, *it) for it in finished.bodies.items()]
    )
    _refresh_thread(db, summary.thread_id)


def _refresh_thread(db: sqlite3.Connection, thread_id: str) -> None:
    query = "SELECT thread, position FROM runs WHERE thread_id = ? ORDER BY position {} LIMIT 1"
    ends = [row for order in ("ASC", "DESC") for row in db.execute(query.format(order), (thread_id,))]
    if not ends:
        db.execute("DELETE FROM threads WHERE id = ?", (thread_id,))
        return
    first, last = map(_stored_thread, ends)
    thread = last.thread.model_copy(
        update={"title": first.thread.title, "created_at": first.thread.created_at}
    )
    db.execute("REPLACE INTO threads VALUES (?, ?, ?)", (thread_id, first.position, thread.model_dump_json()))


def _below(position: int | None) -> int:
    return LAST_POSITION if position is None else position


def _stored_run(row: Sequence[Any]) -> StoredRun:
    return StoredRun(Response.model_validate_json(row[0]), *row[1:])


def _stored_thread(row: Sequence[Any]) -> StoredThread:
    return StoredThread(Thread.model_validate_json(row[0]), row[1])
