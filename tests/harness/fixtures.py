"""Fixtures that the tests of the harness, the pipeline and the commands share."""

import os

import pytest

from tests.harness.shell import shell_in
from turnspec.harness.backends.reference.backend import _THEIR_SETTINGS
from turnspec.processes.redis_server import PrivateRedis

__all__ = ["redis_url", "shell", "unconfigured"]


@pytest.fixture(scope="module")
def redis_url():
    redis = PrivateRedis()
    try:
        redis.start()
        yield redis.url
    finally:
        redis.close()


@pytest.fixture(scope="module", autouse=True)
def unconfigured(tmp_path_factory):
    """Out of reach of the developer's own keys, Redis and .env."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("here"))
        for name in list(os.environ):
            if name.upper().startswith(_THEIR_SETTINGS):
                patch.delenv(name)
        yield


@pytest.fixture
def shell(tmp_path):
    with shell_in(tmp_path) as opened:
        yield opened
