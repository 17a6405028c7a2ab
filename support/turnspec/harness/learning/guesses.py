"""The descriptions that `init` tries on an address, likeliest first, as tables of turnspec.toml. No I/O."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from typing import Any

from turnspec.harness.drivers.custom.description import QUESTION_PLACEHOLDERS
from turnspec.harness.drivers.placeholders import placeholders_in
from turnspec.harness.drivers.protocols import DESCRIBED, PROTOCOLS

Table = dict[str, Any]
# The route that takes a question, and how a path that is that route usually ends.
_ASKED_AT = {
    "ai-sdk": ("chat", r"/api/chat/?$"),
    "ai-sdk-4": ("ask", r"/api/chat/?$"),
    "chatkit": ("ask", r"/chatkit/?$"),
    "a2a": ("ask", r"/a2a(/.*)?$"),
    "ag-ui": ("run", r"/ag-?ui/?$"),
    "openai-chat": ("chat", r"/chat/completions/?(\?.*)?$"),
    "openai-responses": ("responses", r"/responses/?(\?.*)?$"),
    "turnspec": ("submit", r"/submit/?$"),
    "langgraph": ("runs", r"(/threads(/[^/]+)?)?/runs(/stream|/wait)?/?$|/threads/?$"),
}
# For an A2A agent that says its answer in status messages, and perhaps repeats it whole at the end.
A2A_STATUS_WORDS = "data.result.statusUpdate.status.message.parts[].text"
A2A_IN_STATUSES = {
    "text": f"data.result.statusUpdate.status.state == 'TASK_STATE_WORKING' && {A2A_STATUS_WORDS}",
    "text_so_far": "data.result | artifactUpdate.artifact.parts[].text || (statusUpdate.status | "
    "contains(['TASK_STATE_COMPLETED', 'TASK_STATE_INPUT_REQUIRED'], state) && message.parts[].text)",
    "item": "'answer'",
}


def guesses(path: str, body: Table | None, *, websocket: bool) -> Iterator[Table]:
    """`path` is empty if the address has none. A custom guess has no frames yet."""
    if websocket or QUESTION_PLACEHOLDERS & placeholders_in([path, body]):
        yield _custom(path, body, websocket=websocket)
        return
    own = {"body": body} if body else {}
    named = [protocol for protocol, (_, ending) in _ASKED_AT.items() if re.search(ending, path)]
    for protocol in dict.fromkeys([*named, *_ASKED_AT]):
        if path.strip("/") and (protocol in named or protocol not in {"turnspec", "langgraph"}):
            yield {"protocol": protocol, "routes": _routes(protocol, path), **own}
    # The address may instead be the one that a protocol's routes are added to.
    if not named:
        for protocol in _ASKED_AT:
            routes = _usual_routes(protocol)
            prefix = path.rstrip("/").removesuffix("/v1" if protocol.startswith("openai") else "")
            moved = {name: prefix + route for name, route in routes.items() if prefix}
            yield {"protocol": protocol, "routes": moved, **own}
    yield _custom(path, {**(body or {}), "messages": "{messages}"}, websocket=False)


def _custom(path: str, body: Table | None, *, websocket: bool) -> Table:
    method = "GET " if body is None and not websocket else ""
    return {
        "protocol": "custom",
        "transport": "websocket" if websocket else "text",
        "routes": {"ask": method + (path or "/")},
        "body": body or {},
        "frames": {"text": "raw"},
    }


def _usual_routes(protocol: str) -> Mapping[str, str]:
    if protocol in DESCRIBED:
        return {"ask": tomllib.loads(DESCRIBED[protocol].read_text("utf-8"))["requests"]["ask"]["route"]}
    return PROTOCOLS[protocol].routes


def _routes(protocol: str, path: str) -> dict[str, str]:
    """The protocol's routes, moved as the one that takes a question was. Those that stay put are left out."""
    usual, (asked, ending) = _usual_routes(protocol), _ASKED_AT[protocol]
    if protocol == "langgraph":
        moved = {name: re.sub(ending, "", path) + route for name, route in usual.items()}
    elif protocol == "turnspec":
        prefix = re.sub(ending, "", path)
        moved = {name: route.replace("/api/v2", prefix) for name, route in usual.items()}
    else:
        moved = {name: route.replace(usual[asked], path.rstrip("/"), 1) for name, route in usual.items()}
        moved[asked] = path
    return {name: route for name, route in moved.items() if route != usual[name]}
