"""Tools on another server: over plain HTTP at TOOLS_URL, or over MCP at MCP_URL."""

import asyncio
import os
from itertools import count

from .switches import choice

_PREFIX = "remote_" if choice("mcp-tools") else ""  # as MCP clients do, to keep servers apart


class RemoteTools:
    def __init__(self, session):
        self._session, self._ids, self._headers = session, count(1), {"accept": "application/json"}
        self.specs = []

    async def load(self):
        if choice("mcp-tools"):
            greeting = {"capabilities": {}, "clientInfo": {"name": "stranger", "version": "1"}}
            await self._ask("initialize", protocolVersion="2025-06-18", **greeting)
            await self._post({"method": "notifications/initialized"})
            listed = [
                it | {"parameters": it["inputSchema"]} for it in (await self._ask("tools/list"))["tools"]
            ]
        elif "TOOLS_URL" in os.environ:
            async with self._session.get(os.environ["TOOLS_URL"]) as reply:
                listed = (await reply.json())["tools"]
        else:
            listed = []
        self.specs = [
            {"name": _PREFIX + it["name"], "description": it["description"], "parameters": it["parameters"]}
            for it in listed
            if it["name"] != "refund"  # it has one of its own
        ]

    def has(self, name):
        return any(spec["name"] == name for spec in self.specs)

    async def run(self, name, arguments):
        """Its output, and whether it succeeded."""
        if choice("mcp-tools"):
            result = await self._ask("tools/call", name=name.removeprefix(_PREFIX), arguments=arguments)
            return result["content"][0]["text"], not result.get("isError")
        async with self._session.post(f"{os.environ['TOOLS_URL']}/{name}", json=arguments) as reply:
            return (await reply.json())["result" if reply.ok else "error"], reply.ok

    async def _ask(self, method, **params):
        number = next(self._ids)
        try:
            return (await self._post({"id": number, "method": method, "params": params}))["result"]
        except asyncio.CancelledError:  # in this version of MCP, hanging up cancels nothing
            await self._post({"method": "notifications/cancelled", "params": {"requestId": number}})
            raise

    async def _post(self, message):
        url, body = os.environ["MCP_URL"], {"jsonrpc": "2.0", **message}
        async with self._session.post(url, json=body, headers=self._headers) as reply:
            if session := reply.headers.get("mcp-session-id"):
                self._headers["mcp-session-id"] = session
            return await reply.json() if "id" in message else None
