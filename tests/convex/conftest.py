"""These tests break the deployment and look inside it, so they always use a gateway of their own."""

import uuid

import pytest

from tests.convex.gateway import running_gateway
from turnspec.pipeline._stores.convex import ConvexStore


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def shared_gateway():
    with running_gateway() as gateway:
        yield gateway


@pytest.fixture
def gateway(shared_gateway):
    shared_gateway.control("forgetCalls")
    yield shared_gateway
    shared_gateway.recover()


@pytest.fixture
def namespace():
    return uuid.uuid4().hex


@pytest.fixture
def store(gateway, namespace):
    return ConvexStore(gateway.url, gateway.key, namespace=namespace)
