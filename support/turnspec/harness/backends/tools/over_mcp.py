"""The tools over MCP's streamable HTTP, by way of the official package."""

import asyncio
from collections.abc import MutableMapping
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from turnspec.harness.backends.tools.toolbox import SPECS, Toolbox, ToolFailed
from turnspec.replay.server import Connection, Request

_FRAMING = {b"content-length", b"transfer-encoding"}  # the connection frames the body itself


class McpEndpoint:
    def __init__(self, toolbox: Toolbox) -> None:
        self._toolbox = toolbox
        server = Server("turnspec", on_list_tools=self._list, on_call_tool=self._call)
        # A client gives a call up by saying so or, in newer versions of MCP, by hanging up.
        self._sessions = StreamableHTTPSessionManager(
            server, json_response=True, json_cancel_on_disconnect=True
        )
        self._ready, self._closing = asyncio.Event(), asyncio.Event()
        self._requests: set[asyncio.Task[None]] = set()
        self._running = asyncio.create_task(self._run())

    async def close(self) -> None:
        self._closing.set()
        await self._running
        left = asyncio.all_tasks() - {asyncio.current_task()}  # the package leaves a watcher running
        for task in left:
            task.cancel()
        await asyncio.gather(*left, return_exceptions=True)

    async def handle(self, request: Request, connection: Connection) -> None:
        """Passes one request on as ASGI, where a caller who hangs up is a message and not a cancellation."""
        inbox: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
        inbox.put_nowait({"type": "http.request", "body": request.body})

        async def send(message: MutableMapping[str, Any]) -> None:
            if message["type"] == "http.response.start":
                headers = {
                    name.decode(): text.decode() for name, text in message["headers"] if name not in _FRAMING
                }
                connection.start(message["status"], headers)
            else:
                connection.write(message.get("body", b""), last=not message.get("more_body"))

        headers = [(name.encode("latin-1"), text.encode("latin-1")) for name, text in request.headers.items()]
        scope = {
            "type": "http",
            "method": request.method,
            "path": "/mcp",
            "query_string": b"",
            "headers": headers,
        }
        await self._ready.wait()
        self._requests.add(task := asyncio.create_task(self._sessions.handle_request(scope, inbox.get, send)))
        task.add_done_callback(self._requests.discard)
        try:
            await asyncio.shield(task)
        finally:
            inbox.put_nowait({"type": "http.disconnect"})

    async def _run(self) -> None:
        async with self._sessions.run():
            self._ready.set()
            await self._closing.wait()

    async def _list(self, *_: object) -> types.ListToolsResult:
        tools = [
            types.Tool(name=it.name, description=it.description, input_schema=it.parameters) for it in SPECS
        ]
        return types.ListToolsResult(tools=tools)

    async def _call(self, _context: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            text, failed = await self._toolbox.run(call.name, call.arguments or {}), False
        except ToolFailed as failure:
            text, failed = str(failure), True
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)
