"""What every store promises about threads and their deletion."""

import pytest

from tests.stores.runs import MIB, START, finished, ids, noise
from turnspec.pipeline._stores.base import StoredThread
from turnspec.protocol import Thread

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("order", [(1, 2, 3), (3, 2, 1), (3, 1, 2)])
async def test_a_thread_is_the_same_in_whatever_order_its_runs_are_saved(store, order):
    for number in order:
        await store.save(finished(number, model_id=f"model-{number}", input=f"{number}🧪" * 100))

    thread = Thread(
        id="thread",
        title="1🧪" * 40,
        model_id="model-3",
        provider_id="openai",
        created_at=1_790_000_000_001,
        updated_at=1_790_000_001_003,
    )
    assert await store.thread("thread") == StoredThread(thread, START + 1)
    assert await store.threads(before=None, limit=50) == [StoredThread(thread, START + 1)]


async def test_threads_are_paged_newest_first_by_when_they_began(store):
    for number, thread in enumerate("abca"):
        await store.save(finished(number, thread=thread))

    first = await store.threads(before=None, limit=2)
    second = await store.threads(before=first[-1].position, limit=2)
    assert [[it.thread.id for it in page] for page in (first, second)] == [["c", "b"], ["a"]]


async def test_known_threads_are_picked_out_of_thousands(store):
    await store.save(finished(1, thread="t0"))
    await store.save(finished(2, thread="t4999"))

    assert await store.known_threads([f"t{n}" for n in range(5000)]) == {"t0", "t4999"}
    assert await store.known_threads([]) == set()


async def test_deleting_a_thread_removes_all_of_it_and_nothing_else(store):
    kept = finished(2, thread="other", bodies={"2": b"kept"})
    await store.save(finished(1, bodies={"2": noise(5 * MIB)}))
    await store.save(kept)

    await store.delete_thread("thread", through=START + 9)

    assert await store.run("run-1") is None
    assert await store.body("run-1", "2") is None
    assert await store.bodies("run-1") == {}
    assert await store.turns("thread", before=START + 99, max_bytes=MIB) == []
    assert await store.thread("thread") is None
    assert await store.known_threads(["thread", "other"]) == {"other"}
    assert (await store.run("run-2"), await store.bodies("run-2")) == (kept.run, kept.bodies)


async def test_a_slow_worker_cannot_bring_a_deleted_thread_back(store):
    await store.delete_thread("thread", through=START + 2)
    await store.delete_thread("thread", through=START + 1)

    await store.save(finished(2))

    assert await store.run("run-2") is None
    assert await store.threads(before=None, limit=50) == []


async def test_a_late_delete_spares_the_runs_submitted_after_it(store):
    for number in (1, 2, 3):
        await store.save(finished(number))

    await store.delete_thread("thread", through=START + 2)

    assert ids(await store.runs("thread", before=None, limit=50)) == ["run-3"]
    assert ids(await store.runs("thread", before=START + 1, limit=50)) == []
    thread = await store.thread("thread")
    assert (thread.thread.title, thread.position) == ("Prompt 3", START + 3)


async def test_the_ids_of_a_deleted_thread_can_be_used_again(store):
    await store.save(finished(1, bodies={"2": b"old", "3": b"old"}))
    await store.delete_thread("thread", through=START + 1)

    again = finished(2, id="run-1", bodies={"2": b"new"})
    await store.save(again)

    assert (await store.run("run-1"), await store.bodies("run-1")) == (again.run, again.bodies)
