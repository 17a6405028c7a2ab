"""The turnspec.toml that describes the stranger.

Usage: python -m tests.stranger.target FOLDER [PROTOCOL [SWITCH...]], then turnspec check --config FOLDER
"""

import json
import os
import sys
from pathlib import Path

_BOTH = {
    "background",
    "history",
    "model-choice",
    "queue",
    "reasoning",
    "restart",
    "retries",
    "tools",
    "usage",
}
_BOTH |= {"dialects", "proxy"}
_BOTH |= {"crowds", "empty-answers", "refusals", "tool-history", "workspace"}
_BOTH |= {"attachments", "edit", "regenerate"}
_BOTH |= {"interrupts-tools", "parallel-tools"}
_BOTH |= {"deltas", "durable-streams", "null-characters", "provider-habits", "trimming", "unbuffered"}
CLAIMS = {
    "ai-sdk": _BOTH
    | {
        "cancel",
        "delete",
        "finish-reasons",
        "list",
        "partial-answers",
        "replay",
        "resume",
        "store",
        "tool-failures",
    },
    "ag-ui": _BOTH | {"silence-limit", "caller-tools"},
    "page": {"background", "cancel", "history", "partial-answers", "replay", "restart", "resume", "retries"}
    | {"durable-streams", "store", "trimming"},
}
PAGE = {"path": "/chat", "box": "textarea", "question": ".question", "answer": ".answer", "stop": "#stop"}


def write_target(folder, protocol="ai-sdk", switches=(), *, unclaimed=(), **keys):
    """Its workspace goes in the folder too. `keys` are more top-level keys for the file."""
    folder = Path(folder).resolve()
    (folder / "workspace").mkdir(parents=True, exist_ok=True)
    top = {
        "name": " ".join([f"The stranger over {protocol}", *switches]),
        "protocol": protocol,
        "url": "http://127.0.0.1:{port}",
        "command": [sys.executable, "-m", "backend"],
        "capabilities": sorted(CLAIMS[protocol] - set(unclaimed)),
        "workspace": "workspace",
    }
    environment = {
        "PYTHONPATH": str(Path(__file__).parent),
        "SSL_CERT_FILE": os.devnull,  # it needs no certificates, and loading them is a third of its start
        "STRANGER_DATA": "{scratch}",  # so that each job has a journal of its own
        "STRANGER_WORKSPACE": str(folder / "workspace"),
        "STRANGER_SWITCHES": " ".join(switches),
    }
    if "proxy" in top["capabilities"]:
        top["proxy_idle_seconds"] = 4
    if "silence-limit" in top["capabilities"]:  # longer than any pause that another scenario makes
        top["provider_silence_seconds"] = environment["STRANGER_SILENCE_SECONDS"] = 8
    if protocol != "page":
        environment |= {"MCP_URL": "{mcp}"} if "mcp-tools" in switches else {"TOOLS_URL": "{tools}"}
    tool = ["[tool]", 'name = "ticket"', 'arguments = { desk = "parcels" }']
    tool += ["[approval_tool]", 'name = "refund"', 'arguments = { order = "A17" }']
    users = ["[headers]", 'x-user = "first"', "[other_user.headers]", 'x-user = "second"']
    if protocol == "page":
        tool, users = tool[:3], ["[page]", *_assigned(PAGE)]
    if "ids-of-its-own-form" in switches:
        users += ["[conversation]", 'route = "/api/chats"', 'id = "id"']
    lines = [*_assigned(top | keys), *tool, *users, "[environment]", *_assigned(environment)]
    (folder / "turnspec.toml").write_text("\n".join(lines) + "\n")
    return folder / "turnspec.toml"


def _assigned(table):
    return [f"{key} = {json.dumps(value)}" for key, value in table.items()]


if __name__ == "__main__":
    print(write_target(*sys.argv[1:3], switches=sys.argv[3:]))
