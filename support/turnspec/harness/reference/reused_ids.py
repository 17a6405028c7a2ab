"""A deleted turn's id is used again, while its link is still in someone's hands."""

from turnspec.harness._scenario.beginning import begin_turn
from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.actions.action import Action, when
from turnspec.harness.contract.api import send, without_key


@when('someone else asks "{prompt:Text}" under the first turn\'s id')
class AskUnderFirstId(Action):
    prompt: str

    def perform(self, scenario: Scenario) -> None:
        scenario.need("reference")
        first = (scenario.turns or [scenario.turn])[0]
        scenario.settled_turn(
            begin_turn(scenario, scenario.model.script(self.prompt), run_id=first.run.run_id)
        )


@when("the first turn's link is opened")
class OpenFirstLink(Action):
    def perform(self, scenario: Scenario) -> None:
        first = (scenario.turns or [scenario.turn])[0]
        send(scenario, without_key(scenario, "GET", first.run.stream_url or ""))
