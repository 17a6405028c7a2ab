"""What every store promises about runs. Each test runs against SQLite and against Convex."""

import asyncio

import pytest

from tests.stores.runs import MIB, START, finished, ids, noise
from turnspec.pipeline._stores.base import PAGE_BYTES, RunPage
from turnspec.protocol import ErrorDetail, FunctionCall, Message

pytestmark = pytest.mark.anyio
LATER = START + 10**6


async def test_an_empty_store_is_healthy_and_holds_nothing(store):
    await store.check()
    await store.check()

    assert await store.run("run-1") is None
    assert await store.body("run-1", "1") is None
    assert await store.bodies("run-1") == {}
    assert await store.runs("thread", before=None, limit=50) == RunPage([], more=False)
    assert await store.turns("thread", before=LATER, max_bytes=MIB) == []
    assert await store.thread("thread") is None
    assert await store.threads(before=None, limit=50) == []
    assert await store.known_threads(["thread"]) == set()


async def test_a_run_saved_by_one_process_is_read_by_another(open_store):
    run = finished(1, bodies={"2": b"second", "10": b"tenth", "bodies": b""})
    await open_store().save(run)

    store = open_store()
    stored = await store.run("run-1")
    assert stored == run.run
    assert (type(stored.position), type(stored.event_count)) == (int, int)
    assert await store.bodies("run-1") == run.bodies
    assert [await store.body("run-1", it) for it in ("2", "10", "bodies", "3")] == [
        b"second",
        b"tenth",
        b"",
        None,
    ]
    assert await store.turns("thread", before=LATER, max_bytes=MIB) == [(START + 1, b"turn 1")]


@pytest.mark.parametrize(
    "fields",
    [
        {"input": "\ufeff\0 naïve 🧪\r\n'); DROP TABLE runs;--", "answer": '\0\u2028 "$bytes" 👩‍👩‍👧' * 400},
        {"output_items": [FunctionCall(id="1", name="f", call_id="c", arguments='{"$ref": 1e999, "é": 2}')]},
        {"output_items": [Message(id="1", content="", **{"$ref": {"é": 2**70}})]},
        {
            "status": "error",
            "error": ErrorDetail(code="x", message="y"),
            "usage": None,
            "finish_reason": None,
        },
        {"input": None, "output_items": [], "turn": b""},
    ],
    ids=["awkward text", "awkward arguments", "awkward keys", "an error", "nothing at all"],
)
async def test_a_run_comes_back_as_it_went_in(store, fields):
    run = finished(1, **fields)
    await store.save(run)

    assert await store.run("run-1") == run.run
    assert (await store.thread("thread")).thread.title == (run.run.summary.input or "")
    assert await store.turns("thread", before=LATER, max_bytes=MIB) == [(START + 1, run.turn)]


async def test_the_first_save_of_a_run_wins(store):
    first = finished(1, answer="First", bodies={"2": b"first"})
    for run in (first, first, finished(1, answer="Second", turn=b"other", bodies={"2": b"x", "3": b"y"})):
        await store.save(run)

    assert (await store.runs("thread", before=None, limit=50)).runs == [first.run]
    assert await store.bodies("run-1") == first.bodies
    assert await store.turns("thread", before=LATER, max_bytes=MIB) == [(START + 1, first.turn)]


@pytest.mark.parametrize("seeds", [(1, 1), (1, 2)], ids=["agreeing", "disagreeing"])
async def test_two_workers_saving_one_run_at_once_leave_one_whole_copy(open_store, seeds):
    runs = {str(seed): finished(1, answer=str(seed), bodies={"2": noise(2.5 * MIB, seed)}) for seed in seeds}
    await asyncio.gather(*(open_store().save(runs[str(seed)]) for seed in seeds))

    store = open_store()
    (stored,) = (await store.runs("thread", before=None, limit=50)).runs
    assert await store.bodies("run-1") == runs[stored.summary.text].bodies


@pytest.mark.parametrize("size", [1_100_000, 16 * MIB + 1000])
async def test_a_large_result_is_stored_whole(store, size):
    body = noise(size)
    await store.save(finished(1, bodies={"2": b"before", "3": body, "4": b"after"}))

    assert await store.body("run-1", "3") == body
    assert await store.body("run-1", "4") == b"after"


@pytest.mark.parametrize("character", ["🧪", "\ufeff", "\\"])
async def test_a_result_is_stored_whole_whatever_its_characters_take(store, character):
    body = f"a{character * 600_000}".encode()
    await store.save(finished(1, bodies={"2": body}))

    assert await store.body("run-1", "2") == body


async def test_a_long_answer_and_its_turn_are_stored_whole(store):
    run = finished(1, answer="".join(f"é{n}🧪" for n in range(250_000)), turn=noise(3 * MIB))
    await store.save(run)

    assert await store.run("run-1") == run.run
    assert (await store.runs("thread", before=None, limit=50)).runs == [run.run]
    assert await store.turns("thread", before=LATER, max_bytes=MIB) == [(START + 1, run.turn)]


async def test_a_run_of_thousands_of_items_is_stored_whole(store):
    items = [Message(id=str(n), content=f"Item {n}") for n in range(9000)]
    run = finished(1, output_items=items, bodies={item.id: item.content.encode() for item in items})
    await store.save(run)

    assert await store.run("run-1") == run.run
    assert await store.bodies("run-1") == run.bodies


async def test_runs_are_paged_newest_first(store):
    await asyncio.gather(*(store.save(finished(n)) for n in (2, 5, 1, 4, 3)))
    await store.save(finished(6, thread="other"))

    pages = [await store.runs("thread", before=it, limit=2) for it in (None, START + 4, START + 3, START + 2)]
    assert [(ids(page), page.more) for page in pages] == [
        (["run-5", "run-4"], True),
        (["run-3", "run-2"], True),
        (["run-2", "run-1"], False),
        (["run-1"], False),
    ]


async def test_a_page_of_runs_ends_with_the_one_that_fills_it(store):
    answer = "x" * 120_000
    fitting = PAGE_BYTES // len(finished(10, answer=answer).run.summary.model_dump_json())
    for number in range(10, 50):
        await store.save(finished(number, answer=answer))

    page = await store.runs("thread", before=None, limit=50)
    assert (ids(page), page.more) == ([f"run-{49 - n}" for n in range(fitting + 1)], True)


@pytest.mark.parametrize(("max_bytes", "numbers"), [(0, [4]), (99, [4]), (100, [4, 3]), (9999, [4, 3, 2, 1])])
async def test_history_ends_with_the_turn_that_passes_its_budget(store, max_bytes, numbers):
    for number in range(1, 6):
        await store.save(finished(number, turn=noise(100, number)))

    turns = await store.turns("thread", before=START + 5, max_bytes=max_bytes)
    assert turns == [(START + number, noise(100, number)) for number in numbers]
