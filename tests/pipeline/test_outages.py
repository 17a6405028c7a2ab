"""Trouble with Redis must not be mistaken for a worker's death."""

import httpx
from fastapi.testclient import TestClient
from redis.exceptions import ConnectionError as RedisConnectionError

from turnspec.common.suite_files import SUITE
from turnspec.harness import Harness, actions
from turnspec.harness._waiting import until
from turnspec.harness.actions import asking
from turnspec.harness.reference import faults
from turnspec.pipeline import Settings, create_app
from turnspec.pipeline._log.log import Log
from turnspec.replay import MockModelFactory


def test_a_run_is_played_though_the_reply_to_its_claim_is_lost(redis_url, tmp_path, monkeypatch):
    claim, lost = Log.claim, []

    async def lose_the_first(*arguments):
        if (claimed := await claim(*arguments)) and not lost:
            lost.extend(claimed)
            raise RedisConnectionError
        return claimed

    monkeypatch.setattr(Log, "claim", lose_the_first)
    settings = Settings(redis_url=redis_url, data_dir=tmp_path)
    with TestClient(
        create_app(model_factory=MockModelFactory(SUITE / "fixtures"), settings=settings)
    ) as http:
        run = http.post("/api/v2/submit", json={"prompt": "Tell me a fun fact."}).json()
        assert '"type":"response_done"' in http.get(run["streamUrl"]).text
    assert lost


def test_the_first_worker_back_from_an_outage_leaves_the_others_their_runs():
    with Harness() as harness:
        scenario = harness.scenario
        reference = scenario.backend
        reference.fragile_redis()
        scenario.do(actions.WillAnswer("It left the depot"), actions.Ask("Where is my parcel?", "It left"))
        reference.cluster.add_worker()
        reference.cluster.await_ready()
        slow, quick = reference.cluster.workers

        slow.freeze(reference.patience)
        faults.kill_redis(scenario)
        assert until(lambda: "Redis is out of reach" in quick.log(), reference.patience)
        faults.restart_redis(scenario)
        reference.pass_lease()
        assert until(lambda: httpx.get(f"{harness.url}/health").is_success, reference.patience)
        scenario.do(asking.AnswerSomeoneElse())
        slow.thaw()

        response = scenario.settled_turn().response
        assert (response.error, response.text) == (None, "It left the depot")
