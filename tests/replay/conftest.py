import pytest

from turnspec.replay import ScriptedProvider


@pytest.fixture(scope="module")
def running():
    with ScriptedProvider() as scripted:
        yield scripted


@pytest.fixture
def model(running):
    yield running
    running.reset()
