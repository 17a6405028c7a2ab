"""An agent that runs as the pipeline's subprocess. What it will do is in `agent_moves`."""

import json

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.reference._agent import COMMAND, Agent, latest
from turnspec.harness.reference._pipeline import pipeline_of


def install(scenario: Scenario, name: str) -> None:
    pipeline_of(scenario).configure(
        TURNSPEC_AGENTS=json.dumps({name: COMMAND}), TURNSPEC_AGENT_GRACE_SECONDS="2"
    )
    scenario.keep(Agent(scenario))
    scenario.choices.model = name


def set_deadline(scenario: Scenario, seconds: float) -> None:
    """Also shortens the grace after the deadline, since an agent that hangs would use all of that too."""
    pipeline_of(scenario).configure(TURNSPEC_AGENT_SECONDS=str(seconds), TURNSPEC_AGENT_GRACE_SECONDS="0.02")


def await_pause(scenario: Scenario) -> None:
    puppet = latest(scenario)
    if not puppet.waiting.wait(scenario.backend.patience):
        raise BrokenPromise("The agent never got as far as its wait.")
    scenario.turn.reader.see(puppet.said)


def carry_on(scenario: Scenario) -> None:
    latest(scenario).carry_on()
