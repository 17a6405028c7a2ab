"""Replaced runs and users, in every store."""

from dataclasses import replace
from itertools import permutations

import pytest

from tests.stores.runs import MIB, START, finished, ids
from turnspec.pipeline._stores.base import LAST_POSITION, Span

pytestmark = pytest.mark.anyio


def with_run(number, *, thread="thread", **fields):
    plain = finished(number, thread=thread, id=f"{thread}-{number}")
    return replace(plain, run=replace(plain.run, **fields))


async def test_what_is_replaced_leaves_the_thread_in_whatever_order_runs_are_saved(store):
    for count, order in enumerate(permutations([1, 2, 3])):
        thread = f"t{count}"
        for number in order:
            await store.save(
                with_run(number, thread=thread, replaces_from=START + 1 if number == 2 else None)
            )

        assert ids(await store.runs(thread, before=None, limit=9)) == [f"{thread}-3", f"{thread}-2"]
        turns = await store.turns(thread, before=LAST_POSITION, max_bytes=MIB)
        assert turns == [(START + 3, b"turn 3"), (START + 2, b"turn 2")]
        stored = await store.thread(thread)
        assert (stored.thread.title, stored.position) == ("Prompt 2", START + 1)
        assert (await store.run(f"{thread}-2")).replaces_from == START + 1
        assert await store.run(f"{thread}-1")


async def test_pages_step_over_nested_separate_and_unsaved_spans(store):
    replaces = {4: 3, 5: 2, 8: 7}
    for number in range(1, 11):
        await store.save(with_run(number, replaces_from=replaces.get(number) and START + replaces[number]))
    unsaved = [Span(START + 10, START + 11)]

    first = await store.runs("thread", before=None, limit=3, replaced=unsaved)
    rest = await store.runs("thread", before=first.runs[-1].position, limit=2, replaced=unsaved)

    assert (ids(first), first.more) == (["thread-9", "thread-8", "thread-6"], True)
    assert (ids(rest), rest.more) == (["thread-5", "thread-1"], False)
    assert ids(await store.runs("thread", before=START + 4, limit=9)) == ["thread-1"]
    assert (await store.thread("thread")).thread.title == "Prompt 1"


async def test_threads_are_listed_by_user(store):
    for number, user in enumerate(["ann", "", "bob", "ann"]):
        await store.save(with_run(number, thread=f"t{number}", user=user))

    for user, expected in {"ann": ["t3", "t0"], "": ["t1"], "Ann": []}.items():
        threads = await store.threads(before=None, limit=9, user=user)
        assert [(it.thread.id, it.user) for it in threads] == [(thread, user) for thread in expected]
    assert ((await store.run("t2-2")).user, (await store.thread("t2")).user) == ("bob", "bob")
