"""People who reach for a conversation that they should not get."""

from turnspec.harness import Scenario, actions, checks
from turnspec.harness.history import OTHER_USER, READER, SIGNED_OUT
from turnspec.harness.sentences import given, then, when


@given("the reader has signed in")
def signs_in(scenario: Scenario) -> None:
    scenario.do(actions.SignIn())


@when("another user tries to {deed}", deed=[*actions.DEEDS])
def other_user_tries(scenario: Scenario, deed: str) -> None:
    scenario.do(actions.Try(OTHER_USER, deed))


@when("someone who has not signed in tries to {deed}", deed=[*actions.DEEDS])
def visitor_tries(scenario: Scenario, deed: str) -> None:
    scenario.do(actions.Try(SIGNED_OUT, deed))


@when("the reader tries to carry the conversation on")
def reader_tries(scenario: Scenario) -> None:
    scenario.do(actions.Try(READER, "carry the conversation on"))


@then("nothing of the conversation is given away")
def nothing_is_given_away(scenario: Scenario) -> None:
    checks.nothing_is_given_away(scenario.settled_history())
