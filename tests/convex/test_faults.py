"""The Convex store when Convex is busy, silent or wrongly set up."""

import asyncio
import socket
import subprocess
import sys
from dataclasses import replace

import pytest

from tests.stores.runs import MIB, START, finished, noise
from turnspec.pipeline._stores import convex
from turnspec.pipeline._stores.base import FORMAT, StoreError
from turnspec.pipeline._stores.convex import ConvexStore

pytestmark = pytest.mark.anyio
LARGE = finished(1, bodies={"2": noise(2.5 * MIB)})  # two calls, eleven chunks
LARGE_ROWS = {"runs": 1, "turns": 1, "threads": 1, "chunks": 11, "formats": 1}


@pytest.fixture
def store_with(gateway, namespace, monkeypatch):
    def build(budget, **changes):
        monkeypatch.setattr(convex, budget, replace(getattr(convex, budget), **changes))
        return ConvexStore(gateway.url, gateway.key, namespace=namespace)

    return build


async def until(condition):
    async with asyncio.timeout(30):
        while not await asyncio.to_thread(condition):
            pass


@pytest.mark.parametrize("after", [0, 1], ids=["first call", "last call"])
@pytest.mark.parametrize("fault", [429, 503, "lost reply"])
async def test_a_passing_fault_loses_nothing_and_doubles_nothing(store, gateway, namespace, fault, after):
    gateway.inject(fault, on="mutation", times=2, after=after)

    await store.save(LARGE)

    assert len(gateway.calls("mutation")) == 4
    assert gateway.rows(namespace) == LARGE_ROWS
    assert await store.bodies("run-1") == LARGE.bodies


async def test_a_save_waits_for_the_write_rate(store, gateway):
    gateway.control("limitWrites", bytesPerSecond=MIB)

    await store.save(LARGE)

    assert 429 in [call["status"] for call in gateway.calls("mutation")]
    assert await store.bodies("run-1") == LARGE.bodies


async def test_retries_are_bounded(store, gateway):
    gateway.inject(503)

    with pytest.raises(StoreError, match="Convex failed: 503"):
        await store.run("run-1")
    assert len(gateway.calls()) == convex.READS.attempts


@pytest.fixture
async def half_saved(store_with, gateway):
    store = store_with("WRITES", attempts=1)
    gateway.inject(503, on="runs:save", times=1, after=1)
    with pytest.raises(StoreError):
        await store.save(LARGE)
    return store


async def test_a_half_saved_run_is_not_seen_until_a_later_save_finishes_it(half_saved, gateway, namespace):
    assert gateway.rows(namespace) == {"chunks": 8, "formats": 1}
    assert await half_saved.run("run-1") is None
    assert await half_saved.body("run-1", "2") is None

    await half_saved.save(LARGE)

    assert gateway.rows(namespace) == LARGE_ROWS


async def test_deleting_a_thread_removes_what_an_abandoned_save_left(half_saved, gateway, namespace):
    await half_saved.delete_thread("thread", through=START + 1)
    await half_saved.save(LARGE)

    assert gateway.rows(namespace) == {"deletions": 1, "formats": 1}


async def test_a_half_deleted_thread_is_not_seen(store_with, gateway, namespace):
    store = store_with("WRITES", attempts=1)
    for number in range(1, 31):
        await store.save(finished(number, answer="x" * 100_000))
    gateway.inject(503, on="threads:remove", after=1)

    with pytest.raises(StoreError):
        await store.delete_thread("thread", through=START + 30)

    assert gateway.rows(namespace)["runs"] > 0
    assert (await store.run("run-30"), await store.thread("thread")) == (None, None)
    assert (await store.runs("thread", before=None, limit=50)).runs == []
    assert await store.turns("thread", before=START + 99, max_bytes=MIB) == []


async def test_a_body_deleted_while_it_is_read_is_missing_and_not_cut_short(store, gateway):
    await store.save(finished(1, bodies={"2": noise(3 * MIB)}))
    gateway.inject("silence", on="runs:read", after=1)
    reading = asyncio.create_task(store.body("run-1", "2"))
    await until(lambda: len(gateway.calls("query")) == 2)

    await store.delete_thread("thread", through=START + 1)
    await store.save(finished(2, id="run-1", bodies={"2": noise(3 * MIB, seed=1)}))
    gateway.recover()

    assert await reading is None


async def test_a_write_abandoned_at_its_deadline_may_land_and_be_repeated(store_with, gateway, namespace):
    hasty = store_with("WRITES", seconds=0.2)
    gateway.inject("silence", on="mutation")
    with pytest.raises(StoreError, match=r"did not answer within 0\.2 s"):
        await hasty.save(finished(1))
    gateway.recover()
    await until(lambda: "runs" in gateway.rows(namespace))

    await store_with("WRITES", seconds=30).save(finished(1))

    assert gateway.rows(namespace)["runs"] == 1


async def test_silent_writes_hold_up_neither_reads_nor_checks(store, gateway):
    await store.check()
    await store.save(finished(0))
    gateway.inject("silence", on="mutation")
    saves = asyncio.gather(*(store.save(finished(number)) for number in range(1, 60)))
    await until(lambda: len(gateway.calls("mutation")) == 2 + convex.WRITES.at_once)

    await store.check()
    assert await store.run("run-0") == finished(0).run

    gateway.recover()
    await saves


async def test_unanswered_calls_do_not_pile_up_without_end(store_with, gateway):
    store = store_with("WRITES", seconds=0.2, unanswered=2)
    gateway.inject("silence", on="runs:save")
    for message in ("did not answer", "did not answer", "left 2 calls unanswered"):
        with pytest.raises(StoreError, match=message):
            await store.save(finished(1))
    with pytest.raises(StoreError, match="left 2 calls unanswered"):
        await store.check()

    gateway.recover()
    await until(lambda: any(call.done() for call in store._writes._abandoned))
    await store.check()


def test_a_silent_server_does_not_keep_the_process_alive(gateway):
    gateway.inject("silence")
    program = """
import asyncio, sys
from turnspec.pipeline._stores.convex import ConvexStore
asyncio.run(ConvexStore(*sys.argv[1:], namespace="silent").check())
"""
    ended = subprocess.run(
        [sys.executable, "-c", program, gateway.url, gateway.key],
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )
    assert "Convex did not answer within" in ended.stderr


@pytest.mark.parametrize(
    ("key", "message"),
    [
        (None, "Convex needs a key: set CONVEX_DEPLOY_KEY"),
        (" ", "Convex needs a key"),
        ("prod:secret", "Convex refused the key in CONVEX_DEPLOY_KEY .*BadAdminKey"),
        ("prod:\nsecret", "characters that no Convex key has"),
        ("“secret”", "characters that no Convex key has"),
    ],
)
async def test_a_bad_key_is_explained_and_never_shown(gateway, key, message):
    with pytest.raises(StoreError, match=message) as raised:
        await ConvexStore(gateway.url, key, namespace="keys").check()
    assert "secret" not in str(raised.value)
    assert len(gateway.calls()) <= 1


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("not pushed", "does not have turnspec's functions: run `turnspec convex export"),
        (403, "refused the key"),
    ],
)
async def test_a_deployment_that_is_not_ready_is_explained_until_it_is(store, gateway, fault, message):
    gateway.inject(fault, on="mutation")
    for _ in range(2):
        with pytest.raises(StoreError, match=message):
            await store.check()

    gateway.recover()
    await store.check()


async def test_a_bad_url_is_explained(gateway):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{unused.getsockname()[1]}"
        for url, message in {
            host: "must start with http",
            f"http://{host}": "cannot be reached at CONVEX_URL",
            f"{gateway.url}/dashboard": "No Convex deployment answers",
        }.items():
            with pytest.raises(StoreError, match=message):
                await ConvexStore(url, gateway.key, namespace="urls").check()


async def test_stray_spaces_and_a_last_slash_are_forgiven(gateway, namespace):
    await ConvexStore(f" {gateway.url}/ ", f"{gateway.key}\r\n", namespace=namespace).check()

    assert gateway.rows(namespace) == {"formats": 1}


async def test_data_in_a_newer_format_is_refused(store, gateway, namespace):
    gateway.control("insert", table="formats", row={"namespace": namespace, "format": FORMAT + 1})

    for attempt in (store.check, lambda: store.run("run-1"), lambda: store.save(finished(1))):
        with pytest.raises(StoreError, match=f"Convex is in format {FORMAT + 1}.*upgrade turnspec"):
            await attempt()


@pytest.mark.parametrize(("step", "advice"), [(1, "export and push them again"), (-1, "upgrade turnspec")])
async def test_functions_of_another_release_are_refused(gateway, namespace, monkeypatch, step, advice):
    monkeypatch.setattr(convex, "FORMAT", FORMAT + step)

    with pytest.raises(StoreError, match=advice):
        await ConvexStore(gateway.url, gateway.key, namespace=namespace).check()
