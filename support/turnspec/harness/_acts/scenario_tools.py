"""Following the tools in `fixtures/scenario_tools.py`, which write down what happens to them."""

from turnspec.harness._errors import BrokenPromise
from turnspec.harness._stage import Stage
from turnspec.harness._waiting import until


def activity(stage: Stage) -> list[str]:
    path = stage.reference.cluster.tool_activity
    return path.read_text().split() if path.exists() else []


def await_tool(stage: Stage, what: str) -> None:
    if not until(lambda: what in activity(stage), stage.backend.patience):
        raise BrokenPromise(f"The tool was never {what}.")
    stage.timeline.note("backend", "note", f"the tool is {what}")
