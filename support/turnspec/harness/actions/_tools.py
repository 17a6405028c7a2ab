"""Holding a tool that the suite serves, and letting it go."""

import json

from turnspec.harness._backends.tools.toolbox import WAITED, looked_up
from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.actions._action import Action
from turnspec.harness.actions._asking import Ask
from turnspec.harness.history import ToolRan
from turnspec.replay import CallTool


class WillUseSlowTool(Action):
    """It runs until the scenario lets it finish."""

    with_a_quick_one: bool = False

    def __str__(self) -> str:
        return "the model will use a slow tool" + " and a quick one at once" * self.with_a_quick_one

    def perform(self, scenario: Scenario) -> None:
        scenario.need("served-tools")
        slow, quick = CallTool("wait"), CallTool("lookup", json.dumps({"topic": "tides"}))
        scenario.model.known_results |= {slow.arguments: WAITED, quick.arguments: looked_up("tides")}
        scenario.model.will(slow, *[quick] * self.with_a_quick_one)


class AskUntilToolRuns(Action):
    prompt: str
    both: bool = False

    def __str__(self) -> str:
        moment = "both tools have started" if self.both else "the tool is running"
        return self._in(f'the reader has asked "{{prompt}}" and {moment}')

    def perform(self, scenario: Scenario) -> None:
        before = sum(run.stage == "started" for run in scenario.history.all(ToolRan))
        scenario.do(Ask(self.prompt))
        scenario.await_tool(count=before + 1 + self.both)


class ToolFinishes(Action):
    sentence = "the tool finishes"

    def perform(self, scenario: Scenario) -> None:
        scenario.need("served-tools")
        if scenario.backend.tools:
            scenario.backend.tools.release()
