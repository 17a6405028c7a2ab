"""pytest's `turnspec` fixture. Nothing else is imported or started until a test asks for it."""

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from turnspec.harness import Scenario
    from turnspec.pytest_plugin._session import Session

_SESSION = pytest.StashKey["Session"]()


@pytest.fixture(scope="session")
def _turnspec_session(pytestconfig: pytest.Config) -> Iterator["Session"]:
    from turnspec.pytest_plugin._session import started  # noqa: PLC0415 - other tests must not pay for it

    with started(pytestconfig.invocation_params.dir, pytestconfig.rootpath) as session:
        yield session


@pytest.fixture
def turnspec(_turnspec_session: "Session", request: pytest.FixtureRequest) -> Iterator["Scenario"]:
    """A fresh Scenario on the backend of ./turnspec.toml, or on the reference pipeline. The laws judge it."""
    request.node.stash[_SESSION] = _turnspec_session
    with _turnspec_session.scenario() as scenario:
        yield scenario


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, object, object]:
    """The scenario ends with the test's body, so that a broken law is its failure and not a fixture's."""
    if _SESSION not in item.stash:
        return (yield)
    with item.stash[_SESSION].judging():
        return (yield)
