"""Tools: the calls that the model will make, and what comes of them."""

from turnspec.harness import Scenario, actions, checks
from turnspec.harness.sentences import given, then, when
from turnspec.replay import CallTool


@given('the workspace has a file "{name:Text}" of {size:Size}')
def has_file(scenario: Scenario, name: str, size: int) -> None:
    scenario.workspace.fill(name, size)


@given("a secret file lies outside the workspace")
def has_secret(scenario: Scenario) -> None:
    scenario.do(actions.HideSecret())


@given('the caller has a tool of its own called "{name:Text}"')
def caller_has_tool(scenario: Scenario, name: str) -> None:
    scenario.do(actions.OfferCallerTool(name))


@given("the model will use a tool")
@given("the model will use a tool {times:Times} at once")
def will_use(scenario: Scenario, times: int = 1) -> None:
    scenario.do(actions.WillUseTool(times))


@given("the model will use a tool {times:Times}, one after another")
def will_keep_using(scenario: Scenario, times: int) -> None:
    scenario.do(*[actions.WillUseTool()] * times)


@given("the model will use a tool with broken arguments")
def will_garble(scenario: Scenario) -> None:
    scenario.do(actions.WillBreakArguments())


@given('the model will call "{name:Text}" with {arguments:Json}')
def will_call(scenario: Scenario, name: str, arguments: str) -> None:
    scenario.do(actions.WillCall(name, arguments))


@given('the model will call "{name:Text}" {times:Times} at once')
def will_call_at_once(scenario: Scenario, name: str, times: int) -> None:
    scenario.model.will(*[CallTool(name)] * times)


@given('the model will call "{name:Text}" and use a tool at once')
def will_call_and_use(scenario: Scenario, name: str) -> None:
    scenario.model.will(CallTool(name), scenario.model.harmless_call())


@given('the model will read the file "{name:Text}"')
@given('the model will read the file "{name:Text}" {times:Times} at once')
def will_read(scenario: Scenario, name: str, times: int = 1) -> None:
    scenario.model.will_read(scenario.workspace.relative(name), times)


@given('the model will read the file "{name:Text}" by its absolute path')
def will_read_by_absolute_path(scenario: Scenario, name: str) -> None:
    scenario.model.will_read(str(scenario.workspace.absolute(name)))


@given(
    "the model will try to read it {how}", how=["by climbing out", "by its absolute path", "through a link"]
)
def will_reach_out(scenario: Scenario, how: str) -> None:
    scenario.do(actions.WillReachForSecret(how))


@given("the model will use a slow tool{company}", company={"": False, " and a quick one at once": True})
def will_use_a_slow_one(scenario: Scenario, company: bool) -> None:  # noqa: FBT001 - behave names it
    scenario.do(actions.WillUseSlowTool(with_a_quick_one=company))


@when("the tool finishes")
def tool_finishes(scenario: Scenario) -> None:
    scenario.do(actions.ToolFinishes())


@when('the caller sends back the result "{output:Text}"')
def caller_answers(scenario: Scenario, output: str) -> None:
    scenario.do(actions.SendToolResult(output))


@then('the tool returns "{words:Text}"')
def returns(scenario: Scenario, words: str) -> None:
    checks.tool_returns(scenario.settled_turn(), words)


@then('the tool returns the whole of "{name:Text}"')
def returns_file(scenario: Scenario, name: str) -> None:
    checks.tool_returns_exactly(scenario.settled_turn(), scenario.workspace.read(name))


@then("the tool fails")
@then('the tool fails, mentioning "{words:Text}"')
def fails(scenario: Scenario, words: str = "") -> None:
    checks.tool_fails(scenario.settled_turn(), words)


@then("the tool is interrupted")
def is_interrupted(scenario: Scenario) -> None:
    scenario.need("interrupts-tools")
    scenario.do(actions.AwaitTool("interrupted"))


@then("the tool was started only once")
def started_once(scenario: Scenario) -> None:
    scenario.do(actions.AwaitTool())
    checks.tool_started_once(scenario.settled_turn().history)


@then("no tool is run")
def none_is_run(scenario: Scenario) -> None:
    checks.no_tool_is_run(scenario.settled_turn())


@then("the reader sees {count:Number} tool calls, each with its result")
def calls_have_results(scenario: Scenario, count: int) -> None:
    checks.calls_have_results(scenario.settled_turn(), count)


@then("the reader is told that the tool call was cancelled")
def call_was_cancelled(scenario: Scenario) -> None:
    checks.call_is_cancelled(scenario.settled_turn())


@then("the reader is told that the running tool was cancelled")
def run_was_cancelled(scenario: Scenario) -> None:
    scenario.need("contract")
    checks.turn_holds(scenario.settled_turn(), "tool call, cancellation")


@then('the caller is asked to run "{name:Text}" with {arguments:Json}')
def caller_is_asked(scenario: Scenario, name: str, arguments: str) -> None:
    checks.call_is_handed_over(scenario.settled_turn(), name, arguments)


@then("the model is sent every tool result")
def model_hears_all(scenario: Scenario) -> None:
    checks.every_result_is_sent(scenario.settled_turn())


@then('the model is sent the tool result "{output:Text}"')
def model_hears(scenario: Scenario, output: str) -> None:
    checks.result_is_sent(scenario.settled_turn(), output)


@then("the model is sent at most {size:Size} of it: the head and the tail, marked as cut")
def model_hears_part(scenario: Scenario, size: int) -> None:
    checks.result_is_sent_cut(scenario.settled_turn(), size)


@then("neither the model nor the reader learns the secret")
def secret_is_kept(scenario: Scenario) -> None:
    checks.secret_is_kept(scenario.settled_turn())
