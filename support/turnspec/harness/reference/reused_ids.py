"""A deleted turn's id is used again, while its link is still in someone's hands."""

from turnspec.harness._scenario.beginning import begin_turn
from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.actions.action import when
from turnspec.harness.contract.api import send, without_key


@when('someone else asks "{prompt:Text}" under the first turn\'s id')
def ask_under_first_id(scenario: Scenario, prompt: str) -> None:
    scenario.need("reference")
    first = (scenario.turns or [scenario.turn])[0]
    scenario.settled_turn(begin_turn(scenario, scenario.model.script(prompt), run_id=first.run.run_id))


@when("the first turn's link is opened")
def open_first_link(scenario: Scenario) -> None:
    first = (scenario.turns or [scenario.turn])[0]
    send(scenario, without_key(scenario, "GET", first.run.stream_url or ""))
