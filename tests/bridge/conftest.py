import asyncio

import pytest
import uvloop


@pytest.fixture(params=["asyncio", "uvloop"])
def run(request):
    """Runs a coroutine to its end, within a deadline, on each loop that a pipeline can have."""
    runner = asyncio.run if request.param == "asyncio" else uvloop.run
    return lambda coroutine: runner(asyncio.wait_for(coroutine, 30))
