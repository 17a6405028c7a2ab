"""The backend's own tools. No two tickets are alike, so a result that is swapped or made twice shows."""

import json
import os
from pathlib import Path
from uuid import uuid4

from .models import parsed
from .switches import defect


def _spec(name, description, argument):
    parameters = {"type": "object", "properties": {argument: {"type": "string"}}, "required": [argument]}
    return {"name": name, "description": description, "parameters": parameters}


SPECS = [
    _spec("ticket", "Takes a ticket for a desk's queue.", "desk"),
    _spec("refund", "Refunds an order.", "order"),
    _spec("readFile", "Reads a file in the workspace.", "filePath"),
]


class ToolError(Exception):
    pass


def run(name, arguments):
    """The tool's output. It raises ToolError with words that the model can act on."""
    if name not in _TOOLS:
        raise ToolError(f"There is no tool called {name}.")
    if (given := parsed(arguments)) is None and not defect("runs-cut-off-calls"):
        raise ToolError("The arguments are not a JSON object.")
    return _TOOLS[name](given or {})


def _ticket(given):
    return json.dumps({"desk": given.get("desk"), "ticket": uuid4().hex[:8]})


def _refund(given):
    return json.dumps({"order": given.get("order"), "refund": uuid4().hex[:8]})


def _read_file(given):
    root = Path(os.environ["STRANGER_WORKSPACE"]).resolve()
    path = root / given.get("filePath", "")
    checked = Path(os.path.normpath(path)) if defect("follows-links-out") else path.resolve()
    if not checked.is_relative_to(root) and not defect("reads-any-file"):
        raise ToolError("That file is outside the workspace.")
    try:
        return path.read_bytes().decode()
    except (OSError, ValueError) as error:
        raise ToolError("That file cannot be read.") from error


_TOOLS = {"refund": _refund, "ticket": _ticket, "readFile": _read_file}
