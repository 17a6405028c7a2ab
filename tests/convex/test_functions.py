"""What the Convex functions cost, and what they show to whom."""

import pytest
from convex.http_client import ConvexExecutionError, ConvexHttpClient

from tests.stores.runs import MIB, START, finished, noise
from turnspec.harness.backends.reference.convex import ConvexDeployment
from turnspec.pipeline._stores.convex import ConvexStore
from turnspec.protocol import FunctionCallOutput, Message

pytestmark = pytest.mark.anyio


@pytest.fixture
def deployment(gateway):
    return ConvexDeployment(gateway.url, gateway.key)


def test_nothing_can_be_called_without_the_key(gateway):
    assert set(gateway.control("functions").values()) == {True}, "every function is internal"
    with pytest.raises(ConvexExecutionError, match="Could not find public function"):
        ConvexHttpClient(gateway.url).query("messages:getByRunId", {"runId": "run-1"})


async def test_a_run_is_found_by_its_id_alone_with_large_bodies_by_reference(gateway):
    output = FunctionCallOutput(id="1", call_id="call", output="x" * 80, success=True, truncated=True)
    items = [output, Message(id="2", content="It is all x.")]
    run = finished(1, output_items=items, bodies={"1": b"x" * 5000})
    await ConvexStore(gateway.url, gateway.key, namespace="codex").save(run)
    client = ConvexHttpClient(gateway.url)
    client.set_admin_auth(gateway.key)

    stored = client.query("messages:getByRunId", {"runId": "run-1"})

    assert (stored["status"], stored["modelId"], stored["text"]) == (
        "completed",
        "gpt-5-mini",
        "It is all x.",
    )
    assert stored["usage"] == {"prompt_tokens": 12, "completion_tokens": 30, "total_tokens": 42}
    assert stored["outputItems"] == [item.model_dump() for item in items]
    assert client.query("messages:getByRunId", {"runId": "run-2"}) is None


async def test_a_run_too_large_for_its_row_is_still_readable_at_a_glance(store, deployment, namespace):
    await store.save(finished(1, answer="Long. " * 50_000))

    stored = deployment.stored_run("run-1", namespace)

    assert (stored["status"], stored["text"][:12], "outputItems" in stored) == (
        "completed",
        "Long. Long. ",
        False,
    )


async def test_a_run_with_a_megabyte_result_is_one_mutation_and_later_checks_are_none(store, gateway):
    await store.check()
    gateway.control("forgetCalls")

    await store.check()
    await store.save(finished(1, bodies={"2": noise(1_100_000)}))

    assert [call["path"] for call in gateway.calls("mutation")] == ["runs:save"]


async def test_summaries_and_history_do_not_read_the_bodies(store, gateway):
    await store.save(finished(1, bodies={"2": noise(MIB)}))

    await store.run("run-1")
    await store.runs("thread", before=None, limit=50)
    await store.turns("thread", before=START + 2, max_bytes=MIB)
    await store.threads(before=None, limit=50)
    await store.body("run-1", "2")

    *small, body = (call["read"] for call in gateway.calls("query"))
    assert max(small) < 2000
    assert body > MIB


async def test_history_longer_than_a_page_comes_whole(store, gateway):
    for number in range(25):
        await store.save(finished(number, turn=noise(100_000, number)))

    turns = await store.turns("thread", before=START + 25, max_bytes=2_300_000)

    assert turns == [(START + number, noise(100_000, number)) for number in range(24, 0, -1)]
    assert len(gateway.calls("query")) == 2


async def test_namespaces_share_nothing_and_are_removed_alone(store, gateway, deployment, namespace):
    other = ConvexStore(gateway.url, gateway.key, namespace=f"{namespace}-other")
    await other.save(finished(1, answer="Theirs", bodies={"2": b"theirs"}))
    await store.save(finished(1, answer="Ours", bodies={"2": noise(3 * MIB)}))
    await store.delete_thread("gone", through=START)
    theirs = gateway.rows(f"{namespace}-other")
    assert (await store.run("run-1")).summary.text == "Ours"

    deployment.remove(namespace)

    assert gateway.rows(namespace) == {}
    assert gateway.rows(f"{namespace}-other") == theirs
    assert (await other.run("run-1")).summary.text == "Theirs"


async def test_no_function_comes_near_the_limit_of_a_thousand_operations_at_once(store, gateway):
    gateway.control("mostAtOnce")

    await store.save(finished(1, bodies={str(number): b"x" for number in range(1000)}))
    assert await store.known_threads([*map(str, range(1000)), "thread"]) == {"thread"}
    await store.delete_thread("thread", through=START + 1)

    assert 100 < gateway.control("mostAtOnce") < 600
