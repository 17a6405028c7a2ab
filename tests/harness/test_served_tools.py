"""The suite's tools, called over HTTP and by MCP's official client."""

import asyncio
from contextlib import closing

import httpx
import pytest
from mcp import Client

from turnspec.harness import CannotTell
from turnspec.harness._waiting import until
from turnspec.harness.backends.tools.server import ToolServer


@pytest.fixture
def tools():
    with closing(ToolServer()) as server:
        yield server


def happens(tools, *expected):
    seen = []
    until(
        lambda: seen.extend((run.name, run.stage) for run in tools.runs()) or len(seen) >= len(expected), 20
    )
    assert seen == list(expected)


def test_over_http(tools):
    names = [tool["name"] for tool in httpx.get(tools.tools_url).json()["tools"]]
    assert names == ["lookup", "wait", "meet", "fail", "refund"]
    assert "tides" in httpx.post(f"{tools.tools_url}/lookup", json={"topic": "tides"}).json()["result"]
    failed = httpx.post(f"{tools.tools_url}/fail", json={"reason": "No ink"})
    assert (failed.status_code, failed.json()) == (422, {"error": "No ink"})
    assert httpx.post(f"{tools.tools_url}/lookup", content="[1").status_code == 400
    assert httpx.post(f"{tools.tools_url}/wait", json={"seconds": 0}).is_success
    happens(tools, ("lookup", "started"), ("fail", "started"), ("wait", "started"))


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_over_mcp_a_tool_answers_fails_is_held_and_is_interrupted(tools, mode):
    async def call():
        async with Client(tools.mcp_url, mode=mode) as client:
            assert [tool.name for tool in (await client.list_tools()).tools][:2] == ["lookup", "wait"]
            failed = await client.call_tool("fail", {"reason": "No ink"})
            assert (failed.is_error, failed.content[0].text) == (True, "No ink")
            given_up = asyncio.create_task(client.call_tool("wait", {}))
            await asyncio.to_thread(happens, tools, ("fail", "started"), ("wait", "started"))
            given_up.cancel()
            await asyncio.to_thread(happens, tools, ("wait", "interrupted"))
            held = asyncio.create_task(client.call_tool("wait", {}))
            await asyncio.to_thread(happens, tools, ("wait", "started"))
            assert not held.done()
            tools.release()
            assert (await held).content[0].text == "The wait is over."

    asyncio.run(call())


def test_a_busy_port_is_named(tools):
    with pytest.raises(CannotTell, match="tools_port"):
        ToolServer(httpx.URL(tools.tools_url).port)
