"""The calls that the model will make, and holding a tool that the suite serves."""

import json
from dataclasses import replace

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness._waiting import until
from turnspec.harness.actions.action import Action
from turnspec.harness.actions.asking import Ask
from turnspec.harness.backends.tools.toolbox import WAITED, looked_up
from turnspec.harness.checks.tools import hidden_secret
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.history.facts import SecretHidden
from turnspec.replay import CallTool


class WillCall(Action):
    name: str
    arguments: str = "{}"

    def __str__(self) -> str:
        return self._in('the model will call "{name}" with ') + self.arguments

    def perform(self, scenario: Scenario) -> None:
        scenario.model.will(CallTool(self.name, self.arguments))


class WillBreakArguments(Action):
    sentence = "the model will use a tool with broken arguments"

    def perform(self, scenario: Scenario) -> None:
        scenario.model.will(replace(scenario.model.harmless_call(), arguments='{"unfinished": '))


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
        before = len(scenario.history.tool_runs())
        scenario.do(Ask(self.prompt))
        scenario.do(AwaitTool(count=before + 1 + self.both))


class ToolFinishes(Action):
    sentence = "the tool finishes"

    def perform(self, scenario: Scenario) -> None:
        scenario.need("served-tools")
        if scenario.backend.tools:
            scenario.backend.tools.release()


class AwaitTool(Action):
    """Waits until the tools that the suite serves have been "started", or "interrupted", so many times."""

    sentence = "{count} tools are {stage}"
    stage: str = "started"
    count: int = 1

    def perform(self, scenario: Scenario) -> None:
        scenario.need("served-tools")

        def seen() -> int:
            return len(scenario.history.tool_runs(self.stage))

        if not until(lambda: seen() >= self.count, scenario.backend.patience):
            some = f"Only {seen()} of the {self.count} tools ran at once."
            raise BrokenPromise(some if self.count > 1 else f"The tool was never {self.stage}.")


class HideSecret(Action):
    sentence = "a secret file lies outside the workspace"

    def perform(self, scenario: Scenario) -> None:
        scenario.record(SecretHidden(secret=scenario.workspace.hide_secret()))


class WillReachForSecret(Action):
    sentence = "the model will try to read it {how}"
    how: str  # "by climbing out", "by its absolute path" or "through a link"

    def perform(self, scenario: Scenario) -> None:
        hidden_secret(scenario.history)
        scenario.model.will_read(scenario.workspace.way_to_secret(self.how))
