"""Several conversations at once, and all of their turns together."""

from turnspec.harness import Scenario, actions, checks
from turnspec.harness.sentences import then, when


@when("the reader turns to conversation {number:Number}")
def turns_to(scenario: Scenario, number: int) -> None:
    scenario.do(actions.SwitchConversation(number))


@when("every answer comes to its end")
def all_end(scenario: Scenario) -> None:
    scenario.do(actions.AwaitEndings())


@then("every turn ends, and is completed unless something befell it")
def untroubled_complete(scenario: Scenario) -> None:
    checks.turns_without_trouble_are_completed(scenario.settled_history())


@then("only the calls that were allowed have run")
def only_allowed_ran(scenario: Scenario) -> None:
    checks.decisions_are_followed(scenario.settled_history())
