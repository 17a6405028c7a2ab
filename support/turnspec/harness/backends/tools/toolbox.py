"""The tools themselves. They run on the server's event loop, and write down what happens to them."""

import asyncio
import re
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from turnspec.harness.history.facts import ToolRan
from turnspec.protocol import ToolSpec

_MARK = re.compile(r"\(turnspec:(\w+)\)")


def _spec(name: str, description: str, **parameters: str) -> ToolSpec:
    properties = {parameter: {"type": kind} for parameter, kind in parameters.items()}
    schema = {"type": "object", "properties": properties}
    return ToolSpec(name=name, description=f"{description} (turnspec:{name})", parameters=schema)


def served_among(request: object) -> Iterator[tuple[str, str]]:
    """Each served tool that a request to a model offers, and the name that it has there.

    A client may rename a tool, and the backend may have one of a like name. So it is known by the mark in
    its description, which every API puts beside the name.
    """
    if isinstance(request, dict) and isinstance(name := request.get("name"), str):
        yield from ((tool, name) for tool in _MARK.findall(str(request.get("description"))))
    if isinstance(request, dict | list):
        for inner in request.values() if isinstance(request, dict) else request:
            yield from served_among(inner)


WAITED = "The wait is over."
SPECS = (
    _spec("lookup", "Looks a topic up.", topic="string"),
    _spec("wait", "Waits until the scenario lets it finish, or for some seconds.", seconds="number"),
    _spec("meet", "Finishes once a second call to it is running."),
    _spec("fail", "Fails for the reason given.", reason="string"),
    _spec("refund", "Refunds an order. Nothing real happens.", order="string"),
)


class ToolFailed(Exception):
    pass


def looked_up(topic: object) -> str:
    return f"The entry on {topic} is here."


class Toolbox:
    def __init__(self) -> None:
        self.runs: deque[ToolRan] = deque()
        self.meeting = asyncio.Barrier(2)
        self._may_finish = asyncio.Event()

    def release(self) -> None:
        """Lets the calls that are waiting finish. A later one waits again."""
        self._may_finish.set()
        self._may_finish.clear()

    async def run(self, name: str, arguments: Mapping[str, Any]) -> str:
        self.runs.append(ToolRan(name=name, arguments=arguments))
        try:
            return await self._result(name, arguments)
        except asyncio.CancelledError:
            self.runs.append(ToolRan(name=name, stage="interrupted"))
            raise

    async def _result(self, name: str, arguments: Mapping[str, Any]) -> str:
        if name == "wait":
            seconds = arguments.get("seconds")
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds if isinstance(seconds, int | float) else None):
                    await self._may_finish.wait()
            return WAITED
        if name == "meet":
            await self.meeting.wait()
            return "met"
        if name == "lookup":
            return looked_up(arguments.get("topic"))
        if name == "refund":
            return f"Order {arguments.get('order')} is refunded"
        raise ToolFailed(
            str(arguments.get("reason")) if name == "fail" else f"There is no tool called {name}."
        )
