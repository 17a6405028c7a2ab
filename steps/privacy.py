"""People who reach for a conversation that they should not get."""

from turnspec.harness import Scenario, actions, checks
from turnspec.harness.sentences import given, then, when


@given("the reader has signed in")
def signs_in(scenario: Scenario) -> None:
    scenario.do(actions.SignIn())


@when("another user tries to {what}", what=actions.THINGS_TO_TRY)
def other_user_tries(scenario: Scenario, what: str) -> None:
    scenario.do(actions.Try("another user", what))


@when("someone who has not signed in tries to {what}", what=actions.THINGS_TO_TRY)
def visitor_tries(scenario: Scenario, what: str) -> None:
    scenario.do(actions.Try("someone who has not signed in", what))


@when("the reader tries to carry the conversation on")
def reader_tries(scenario: Scenario) -> None:
    scenario.do(actions.Try("the reader", "carry the conversation on"))


@then("nothing of the conversation is given away")
def nothing_is_given_away(scenario: Scenario) -> None:
    checks.nothing_is_given_away(scenario.settled_history())
