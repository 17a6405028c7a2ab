"""The real server and worker, storing their runs through the gateway."""

import asyncio
import os
import subprocess
import sys
from contextlib import contextmanager

import httpx
import pytest

from tests.stores.runs import finished
from turnspec.client import Client
from turnspec.harness import Harness
from turnspec.harness._waiting import until
from turnspec.harness.filler import numbered_words
from turnspec.pipeline._stores.convex import WRITES, ConvexStore
from turnspec.replay import CallTool, Reply, Say

PATIENCE_SECONDS = 30
WRONG_KEY = "test|not-this-deployments"


@contextmanager
def pipeline_on(gateway):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CONVEX_URL", gateway.url)
        patch.setenv("CONVEX_DEPLOY_KEY", gateway.key)
        with Harness(patience_seconds=PATIENCE_SECONDS) as harness:
            yield harness


@pytest.fixture(scope="module")
def pipeline(shared_gateway):
    with pipeline_on(shared_gateway) as harness:
        yield harness


@pytest.fixture
def harness(pipeline, gateway):
    gateway.control("forgetCalls")  # those of starting up
    yield pipeline
    gateway.recover()
    pipeline.reset()


@pytest.mark.parametrize("deltas", [1, 1000])
def test_a_turn_is_one_mutation_however_many_deltas_it_has(harness, gateway, deltas):
    answer = numbered_words(deltas)
    read = CallTool("readFile", '{"filePath": "README.md"}')
    harness.provider.script("Count.", [Reply((read,)), Reply((Say(answer),), deltas_per_second=2000)])

    run = harness.submit("Count.")

    assert harness.get_persisted_response(run).text == answer
    assert [call["path"] for call in gateway.calls("mutation")] == ["runs:save"]


def test_a_429_delays_storing_and_loses_nothing(harness, gateway):
    gateway.inject(429, on="mutation")
    harness.provider.script("Pick a city.", [Reply((Say("Porto"),))])
    harness.provider.script("Pick a month.", [Reply((Say("May"),))])
    first = harness.submit("Pick a city.")
    runs = [first, harness.submit("Pick a month.", thread_id=first.thread_id)]

    seen = [harness.hydrate(run) for run in runs]
    outlasted = until(lambda: len(gateway.calls("mutation")) > len(runs) * WRITES.attempts, PATIENCE_SECONDS)

    assert outlasted, "a save that has used up its retries is begun again"
    assert [response.text for response in seen] == ["Porto", "May"]
    history = harness.provider.calls[-1].conversation
    assert [part.text for part in history] == ["Pick a city.", "Porto", "Pick a month."]
    with Client(harness.url) as client:
        assert [client.run(run.run_id).status for run in runs] == ["in_progress", "in_progress"]
    gateway.recover()
    assert [harness.get_persisted_response(run) for run in runs] == seen


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (401, "Convex refused the key in CONVEX_DEPLOY_KEY"),
        ("not pushed", "run `turnspec convex export DIR`"),
    ],
)
def test_health_names_a_revoked_key_or_missing_functions(harness, gateway, fault, message):
    with httpx.Client(base_url=harness.url, trust_env=False, timeout=PATIENCE_SECONDS) as http:
        gateway.inject(fault)
        broken = http.get("/health")
        gateway.recover()
        mended = http.get("/health")

    assert (broken.status_code, mended.status_code) == (503, 200)
    assert message in broken.json()["error"]["message"]
    assert gateway.key not in broken.text


@pytest.mark.parametrize(
    ("role", "key", "message"),
    [
        ("all", "", "Convex needs a key: set CONVEX_DEPLOY_KEY"),
        ("api", WRONG_KEY, "Convex refused the key in CONVEX_DEPLOY_KEY"),
        ("worker", None, "Convex does not have turnspec's functions"),
    ],
)
def test_a_process_that_could_not_store_says_why_and_does_not_start(gateway, tmp_path, role, key, message):
    if key is None:
        key = gateway.key
        gateway.inject("not pushed")
    settings = {"CONVEX_URL": gateway.url, "CONVEX_DEPLOY_KEY": key, "TURNSPEC_DATA_DIR": str(tmp_path)}
    theirs = ("TURNSPEC_", "REDIS_URL", "CONVEX_")
    environment = {name: text for name, text in os.environ.items() if not name.startswith(theirs)}

    ended = subprocess.run(
        [sys.executable, "-m", "turnspec", "serve", "--port=0", f"--role={role}"],
        cwd=tmp_path,
        env=environment | settings,
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
        check=False,
    )

    assert ended.returncode == 2
    assert message in ended.stderr
    assert not any(hidden in ended.stderr for hidden in ("Traceback", gateway.key, WRONG_KEY))


def test_the_suite_removes_its_own_rows_and_no_others(gateway):
    asyncio.run(ConvexStore(gateway.url, gateway.key, namespace="codex").save(finished(2)))
    theirs = gateway.rows("codex")

    with pipeline_on(gateway) as harness:
        harness.provider.script("Pick a city.", [Reply((Say("Porto"),))])
        harness.get_persisted_response(harness.submit("Pick a city."))
        ours = gateway.calls("mutation")[-1]["namespace"]
        assert gateway.rows(ours)["runs"] == 1

    assert (gateway.rows(ours), gateway.rows("codex")) == ({}, theirs)
