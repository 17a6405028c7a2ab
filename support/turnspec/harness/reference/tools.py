"""Following the tools in `fixtures/scenario_tools.py`, which write down what happens to them."""

from turnspec.harness._errors import BrokenPromise
from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness._waiting import until
from turnspec.harness.actions import Ask, PressStop
from turnspec.harness.history import ToolRan
from turnspec.harness.reference._pipeline import pipeline_of
from turnspec.replay import CallTool


def await_tool(scenario: Scenario, stage: str, count: int = 1) -> None:
    pipeline_of(scenario)

    def seen() -> int:
        return sum(fact.stage == stage for fact in scenario.history.all(ToolRan))

    if not until(lambda: seen() >= count, scenario.backend.patience):
        some = f"Only {seen()} of the {count} tools ran at once."
        raise BrokenPromise(some if count > 1 else f"The tool was never {stage}.")


def stop_while_a_tool_runs(scenario: Scenario) -> None:
    scenario.model.will(CallTool("wait"))
    scenario.do(Ask("Pick a city."))
    await_tool(scenario, "started")
    scenario.do(PressStop())
