import uuid

import pytest

from tests.convex.gateway import named_or_gateway
from turnspec.pipeline._stores.convex import ConvexStore
from turnspec.pipeline._stores.sqlite import SQLiteStore


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def deployment():
    with named_or_gateway() as found:
        yield found


@pytest.fixture(params=["sqlite", "convex"])
async def open_store(request, tmp_path):
    """Opens the same store each time, as each process of a pipeline does."""
    namespace = f"turnspec-test-{uuid.uuid4().hex}"
    deployment = request.getfixturevalue("deployment") if request.param == "convex" else None
    opened = []

    def open_one():
        if deployment:
            opened.append(ConvexStore(deployment.url, deployment.key, namespace=namespace))
        else:
            opened.append(SQLiteStore(tmp_path / "data" / "runs.db"))
        return opened[-1]

    yield open_one
    for store in opened:
        await store.close()
    if deployment:
        deployment.remove(namespace)


@pytest.fixture
def store(open_store):
    return open_store()
