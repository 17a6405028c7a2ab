"""The tools on one port: plain HTTP under /tools, and MCP at /mcp."""

import asyncio
import json
from typing import TYPE_CHECKING

from turnspec.harness.backends.tools.toolbox import SPECS, Toolbox, ToolFailed
from turnspec.harness.errors import CannotTell
from turnspec.harness.history.facts import ToolRan
from turnspec.replay.server import Connection, Request, Server

if TYPE_CHECKING:
    from turnspec.harness.backends.tools.over_mcp import McpEndpoint


class ToolServer:
    """Anywhere but on loopback, each path begins with the `key`."""

    def __init__(self, port: int = 0, host: str = "127.0.0.1", key: str = "") -> None:
        self._toolbox = Toolbox()
        self._mcp: McpEndpoint | None = None
        try:
            self._server = Server(self._handle, port, host)
        except OSError as error:
            raise CannotTell(
                f"The suite cannot serve its tools on port {port}. Choose another tools_port."
            ) from error
        self._root = "" if self._server.on_loopback else f"/{key}"
        self.tools_url, self.mcp_url = (f"{self._server.url}{self._root}/{path}" for path in ("tools", "mcp"))

    def close(self) -> None:
        if self._mcp:
            asyncio.run_coroutine_threadsafe(self._mcp.close(), self._server.loop).result()
        self._server.stop()

    def runs(self) -> list[ToolRan]:
        """What has happened to the tools since this was last called."""
        runs = self._toolbox.runs
        return [runs.popleft() for _ in range(len(runs))]

    def release(self) -> None:
        self._server.loop.call_soon_threadsafe(self._toolbox.release)

    def reset(self) -> None:
        self._toolbox.meeting = asyncio.Barrier(2)
        self._toolbox.runs.clear()

    async def _handle(self, request: Request, connection: Connection) -> None:
        path = request.target.partition("?")[0].rstrip("/")
        folder, _, name = path.rpartition("/")
        if path == f"{self._root}/mcp":
            from turnspec.harness.backends.tools.over_mcp import McpEndpoint  # noqa: PLC0415 - slow to import

            self._mcp = self._mcp or McpEndpoint(self._toolbox)
            await self._mcp.handle(request, connection)
        elif path == f"{self._root}/tools":
            connection.send_json(200, {"tools": [spec.model_dump() for spec in SPECS]})
        elif folder == f"{self._root}/tools" and request.method == "POST":
            connection.send_json(*await self._call(name, request.body))
        else:
            connection.send_json(404, {"error": "The routes are GET /tools, POST /tools/NAME and /mcp."})

    async def _call(self, name: str, body: bytes) -> tuple[int, dict[str, str]]:
        try:
            arguments = {**json.loads(body or "{}")}
        except (ValueError, TypeError, RecursionError):
            return 400, {"error": "The body must be the tool's arguments, as a JSON object."}
        try:
            return 200, {"result": await self._toolbox.run(name, arguments)}
        except ToolFailed as failure:
            return 422, {"error": str(failure)}  # not a 5xx, which an HTTP client might rightly try again
