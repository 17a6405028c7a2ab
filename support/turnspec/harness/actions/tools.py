"""The calls that the model will make, and holding a tool that the suite serves."""

import json
from dataclasses import replace

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness._waiting import until
from turnspec.harness.actions.action import Action, given, when
from turnspec.harness.actions.asking import Ask, follow_up
from turnspec.harness.backends.tools.toolbox import WAITED, looked_up
from turnspec.harness.checks.comparing import items_in
from turnspec.harness.checks.tools import hidden_secret, tools_have_reached
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.filler import numbered_text
from turnspec.harness.history import History
from turnspec.harness.history.facts import FileRead, SecretHidden
from turnspec.protocol import FunctionCall, ToolOutput, ToolSpec
from turnspec.replay import CallTool


@given("the model will use a tool")
@given("the model will use a tool {times:Times} at once")
class WillUseTool(Action):
    times: int = 1

    def perform(self, scenario: Scenario) -> None:
        numbers = range(1, self.times + 1) if self.times != 1 else [0]
        scenario.model.will(*map(scenario.model.harmless_call, numbers))


@given("the model will use a tool {times:Times}, one after another")
def will_use_tool_repeatedly(scenario: Scenario, times: int) -> None:
    scenario.do(*[WillUseTool()] * times)


@given('the model will call "{name:Text}" with {arguments:Json}')
@given('the model will call "{name:Text}" {times:Times} at once')
@given('the model will call "{name:Text}" and use a tool at once', beside_a_tool=True)
class WillCall(Action):
    name: str
    arguments: str = "{}"
    times: int = 1
    beside_a_tool: bool = False

    def perform(self, scenario: Scenario) -> None:
        others = [scenario.model.harmless_call()] if self.beside_a_tool else []
        if self.arguments == "{}":  # which any tool may take, so they do not show that this one is known
            scenario.model.named_tools.add(self.name)
        scenario.model.will(*[CallTool(self.name, self.arguments)] * self.times, *others)


@given("the model will use a tool with broken arguments")
class WillBreakArguments(Action):
    def perform(self, scenario: Scenario) -> None:
        scenario.model.will(replace(scenario.model.harmless_call(), arguments='{"unfinished": '))


@given("the model will use a slow tool")
@given("the model will use a slow tool and a quick one at once", with_a_quick_one=True)
class WillUseSlowTool(Action):
    """It runs until the scenario lets it finish."""

    with_a_quick_one: bool = False

    def perform(self, scenario: Scenario) -> None:
        scenario.need("served-tools")
        slow, quick = CallTool("wait"), CallTool("lookup", json.dumps({"topic": "tides"}))
        scenario.model.known_results |= {slow.arguments: WAITED, quick.arguments: looked_up("tides")}
        scenario.model.will(slow, *[quick] * self.with_a_quick_one)


@given('the reader has asked "{prompt:Text}" and the tool is running')
@given('the reader has asked "{prompt:Text}" and both tools have started', both=True)
class AskUntilToolRuns(Action):
    prompt: str
    both: bool = False

    def perform(self, scenario: Scenario) -> None:
        count = len(scenario.history.tool_runs()) + 1 + self.both
        scenario.do(Ask(self.prompt))
        # The check's premise fails if an earlier turn called an unknown tool, as a story may on purpose.
        if len((history := await_tools(scenario, count)).tool_runs()) < count:
            tools_have_reached(history, count)


@when("the tool finishes")
class ToolFinishes(Action):
    def perform(self, scenario: Scenario) -> None:
        scenario.need("served-tools")
        if scenario.backend.tools:
            scenario.backend.tools.release()


@given('the caller has a tool of its own called "{name:Text}"')
class OfferCallerTool(Action):
    name: str

    def perform(self, scenario: Scenario) -> None:
        scenario.need("caller-tools")
        parameters = {"type": "object", "properties": {"command": {"type": "string"}}}
        tool = ToolSpec(name=self.name, description="Run by the caller.", parameters=parameters)
        scenario.choices.caller_tools.append(tool)


@when('the caller sends back the result "{output:Text}"')
class SendToolResult(Action):
    output: str

    def perform(self, scenario: Scenario) -> None:
        if not (calls := items_in(scenario.settled_turn().response, FunctionCall)):
            raise BrokenPromise("The caller was never handed the model's tool call.")
        outputs = [ToolOutput(call_id=calls[-1].call_id, output=self.output)]
        follow_up(scenario, scenario.turn.script.prompt, prompt=None, tool_outputs=outputs)


@given('the workspace has a file "{name:Text}" of {size:Size}')
def fill_file(scenario: Scenario, name: str, size: int) -> None:
    scenario.workspace.write(name, numbered_text(size))


@given('the model will read the file "{name:Text}"')
@given('the model will read the file "{name:Text}" {times:Times} at once')
@given('the model will read the file "{name:Text}" by its absolute path', absolute=True)
def will_read_file(scenario: Scenario, name: str, times: int = 1, *, absolute: bool = False) -> None:
    path_of = scenario.workspace.absolute if absolute else scenario.workspace.relative
    scenario.model.will_read(str(path_of(name)), times)


@given("a secret file lies outside the workspace")
def hide_secret(scenario: Scenario) -> None:
    scenario.record(SecretHidden(secret=scenario.workspace.hide_secret()))


@given(
    "the model will try to read it {how}", how=["by climbing out", "by its absolute path", "through a link"]
)
def will_reach_for_secret(scenario: Scenario, how: str) -> None:
    hidden_secret(scenario.history)
    scenario.model.will_read(scenario.workspace.way_to_secret(how))


def await_tools(scenario: Scenario, count: int = 1, stage: str = "started") -> History:
    """Waits until the tools that the suite serves have been "started", or "interrupted", so many times."""
    scenario.need(*["interrupts-tools"] * (stage == "interrupted"), "served-tools")
    until(lambda: len(scenario.history.tool_runs(stage)) >= count, scenario.backend.patience)
    return scenario.history


def read_file(scenario: Scenario, name: str) -> FileRead:
    scenario.settled_turn()
    return FileRead(text=scenario.workspace.read(name))
