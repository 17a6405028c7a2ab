"""What is particular to the SQLite store."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from tests.stores.runs import finished
from turnspec.pipeline._stores.base import FORMAT, LAST_POSITION, StoreError

pytestmark = [pytest.mark.anyio, pytest.mark.parametrize("open_store", ["sqlite"], indirect=True)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data" / "runs.db"


async def test_the_format_is_recorded_and_a_newer_one_is_refused(open_store, path):
    running = open_store()
    await running.check()
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (FORMAT,)
        db.execute(f"PRAGMA user_version = {FORMAT + 1}")

    store = open_store()
    for attempt in (running.check, store.check, lambda: store.run("run-1"), lambda: store.save(finished(1))):
        with pytest.raises(StoreError, match=f"runs.db is in format {FORMAT + 1}.*upgrade turnspec"):
            await attempt()


async def test_a_file_that_is_not_a_database_is_named_and_left_alone(store, path):
    path.parent.mkdir()
    path.write_text("My notes\n" * 100)

    with pytest.raises(StoreError, match=r"runs\.db: file is not a database"):
        await store.check()
    assert path.read_text() == "My notes\n" * 100


async def test_a_locked_store_still_answers_reads_and_takes_writes_afterwards(store, path):
    await store.save(finished(1))
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("BEGIN IMMEDIATE")
        with pytest.raises(StoreError, match="locked"):
            await store.save(finished(2))
        assert await store.run("run-1") == finished(1).run

    await store.save(finished(2))
    assert await store.run("run-2") == finished(2).run


async def test_a_long_queue_of_writes_to_a_locked_store_fails_as_one(store, path):
    await store.check()
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("BEGIN IMMEDIATE")
        # Were each to wait its own turn for the lock, the last would wait for minutes.
        async with asyncio.timeout(30):
            calls = [*(store.save(finished(n)) for n in range(200)), store.check()]
            failures = await asyncio.gather(*calls, return_exceptions=True)

    assert {type(failure) for failure in failures} == {StoreError}


async def test_processes_that_start_together_share_one_new_file(open_store):
    await asyncio.gather(*(open_store().save(finished(number)) for number in range(12)))

    assert len((await open_store().runs("thread", before=None, limit=50)).runs) == 12


async def test_a_deleted_thread_leaves_no_trace_in_the_files(store, path):
    await store.save(finished(1, answer="my secret", input="my secret", bodies={"2": b"my secret" * 9999}))

    await store.delete_thread("thread", through=LAST_POSITION)

    assert [file.name for file in path.parent.iterdir() if b"my secret" in file.read_bytes()] == []
