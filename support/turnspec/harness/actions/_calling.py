"""Tool calls that the model writes out itself, well or badly."""

from dataclasses import replace

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.actions._action import Action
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
