from contextlib import closing

import pytest
from redis import Redis

from tests.harness.fixtures import *  # noqa: F403
from tests.pipeline.deployed import *  # noqa: F403
from tests.pipeline.served import served
from turnspec.pipeline import Settings
from turnspec.processes.redis_server import PrivateRedis
from turnspec.replay import ScriptedProvider


@pytest.fixture
def own_redis(tmp_path):
    with closing(PrivateRedis(tmp_path / "redis")) as server:
        server.start()
        yield server


@pytest.fixture
def raw(own_redis):
    with Redis.from_url(own_redis.url) as client:
        yield client


@pytest.fixture
def serve(own_redis, tmp_path):
    """Gives a function that takes settings, and serves a pipeline for the length of a `with`."""
    with ScriptedProvider() as model:
        usual = {"redis_url": own_redis.url, "data_dir": tmp_path}
        usual |= {"anthropic_base_url": model.url, "anthropic_api_key": "sk-test"}
        yield lambda **settings: served(Settings(**usual | settings), model)
