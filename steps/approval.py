"""Tool calls that wait for the reader's approval."""

from turnspec.harness import Scenario, actions, checks
from turnspec.harness.sentences import given, then, when


@given("the model will use a tool that needs approval")
@given("the model will use a tool that needs approval, {times:Times} at once")
def will_ask(scenario: Scenario, times: int = 1) -> None:
    scenario.do(actions.WillNeedApproval(times))


@given("the model will use a tool that needs approval, and at once one that does not")
def will_ask_beside_a_tool(scenario: Scenario) -> None:
    scenario.do(actions.WillNeedApprovalBesideTool())


@when("the reader allows the call")
@when('the reader allows the call and sees as far as "{words:Text}"')
def allows(scenario: Scenario, words: str | None = None) -> None:
    scenario.do(actions.Allow(words))


@when("the reader denies the call")
def denies(scenario: Scenario) -> None:
    scenario.do(actions.Deny())


@when("the reader denies the first call and allows the second")
def denies_one(scenario: Scenario) -> None:
    scenario.do(actions.DenyOneAllowOne())


@when("the same decision arrives again, from a tab that is out of date")
def allows_again(scenario: Scenario) -> None:
    scenario.do(actions.AllowAgain())


@then("the reader is asked for approval, and shown what the model wants to do")
def is_asked(scenario: Scenario) -> None:
    checks.approval_is_asked(scenario.settled_turn())


@then("the stored turn still asks for approval")
def is_still_asked(scenario: Scenario) -> None:
    checks.approval_is_still_asked(scenario.stored_turn())


@then("the tool that needs approval has not run")
@then("the tool that needs approval has run {times:Times}")
def has_run(scenario: Scenario, times: int = 0) -> None:
    checks.approval_tool_ran(scenario.settled_history(), times)


@then("the model is sent the result of the allowed call")
def result_is_sent(scenario: Scenario) -> None:
    checks.allowed_result_is_sent(scenario.settled_turn())


@then("the reader sees that the denied call is over")
def denial_is_shown(scenario: Scenario) -> None:
    checks.denial_is_shown(scenario.settled_turn())
