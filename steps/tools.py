"""Tools: the calls that the model will make, and what comes of them."""

from collections.abc import Callable
from dataclasses import replace

from turnspec.harness._acts import asking, scenario_tools
from turnspec.harness._backends.workspace import Workspace
from turnspec.harness._checks import tool_results
from turnspec.harness._model import file_call, numbered_text
from turnspec.harness._runners.sentences import given, then, when
from turnspec.harness._stage import Stage
from turnspec.replay import CallTool

WAYS_OUT = {
    "by climbing out": Workspace.secret_by_climbing,
    "by its absolute path": Workspace.secret_by_absolute_path,
    "through a link": Workspace.secret_by_link,
}


@given('the workspace has a file "{name:Text}" of {size:Size}')
def has_file(stage: Stage, name: str, size: int) -> None:
    stage.workspace.write(name, numbered_text(size))


@given("a secret file lies outside the workspace")
def has_secret(stage: Stage) -> None:
    stage.workspace.hide_secret()


@given('the caller has a tool of its own called "{name:Text}"')
def caller_has_tool(stage: Stage, name: str) -> None:
    asking.offer_tool(stage, name)


@given("the model will use a tool")
@given("the model will use a tool {times:Times} at once")
def will_use(stage: Stage, times: int = 1) -> None:
    stage.model.will(*[stage.model.harmless_call()] * times)


@given("the model will use a tool {times:Times}, one after another")
def will_keep_using(stage: Stage, times: int) -> None:
    for _ in range(times):
        stage.model.will(stage.model.harmless_call())


@given("the model will use a tool with broken arguments")
def will_garble(stage: Stage) -> None:
    stage.model.will(replace(stage.model.harmless_call(), arguments='{"unfinished": '))


@given('the model will call "{name:Text}" with {arguments:Json}')
@given('the model will call "{name:Text}" {times:Times} at once')
def will_call(stage: Stage, name: str, arguments: str = "{}", times: int = 1) -> None:
    stage.model.will(*[CallTool(name, arguments)] * times)


@given('the model will call "{name:Text}" and use a tool at once')
def will_call_and_use(stage: Stage, name: str) -> None:
    stage.model.will(CallTool(name), stage.model.harmless_call())


@given('the model will read the file "{name:Text}"')
@given('the model will read the file "{name:Text}" {times:Times} at once')
def will_read(stage: Stage, name: str, times: int = 1) -> None:
    stage.model.will(*[file_call(stage.workspace.relative(name))] * times)


@given('the model will read the file "{name:Text}" by its absolute path')
def will_read_by_absolute_path(stage: Stage, name: str) -> None:
    stage.model.will(file_call(str(stage.workspace.absolute(name))))


@given("the model will try to read it {how}", how=WAYS_OUT)
def will_reach_out(stage: Stage, how: Callable[[Workspace], str]) -> None:
    stage.model.will(file_call(how(stage.workspace)))


@when('the caller sends back the result "{output:Text}"')
def caller_answers(stage: Stage, output: str) -> None:
    asking.send_tool_result(stage, output)


@then('the tool returns "{words:Text}"')
def returns(stage: Stage, words: str) -> None:
    tool_results.expect_returned(stage, words)


@then('the tool returns the whole of "{name:Text}"')
def returns_file(stage: Stage, name: str) -> None:
    tool_results.expect_whole_file(stage, name)


@then("the tool fails")
@then('the tool fails, mentioning "{words:Text}"')
def fails(stage: Stage, words: str = "") -> None:
    tool_results.expect_failed(stage, words)


@then("the tool is interrupted")
def is_interrupted(stage: Stage) -> None:
    scenario_tools.await_tool(stage, "interrupted")


@then("the tool was started only once")
def started_once(stage: Stage) -> None:
    tool_results.expect_started_once(stage)


@then("no tool is run")
def none_is_run(stage: Stage) -> None:
    tool_results.expect_none_run(stage)


@then("the reader sees {count:Number} tool calls, each with its result")
def calls_have_results(stage: Stage, count: int) -> None:
    tool_results.expect_paired(stage, count)


@then("the reader is told that the tool call was cancelled")
def call_was_cancelled(stage: Stage) -> None:
    tool_results.expect_cancelled(stage)


@then('the caller is asked to run "{name:Text}" with {arguments:Json}')
def caller_is_asked(stage: Stage, name: str, arguments: str) -> None:
    tool_results.expect_handed_over(stage, name, arguments)


@then("the model is sent every tool result")
def model_hears_all(stage: Stage) -> None:
    tool_results.expect_all_sent(stage)


@then('the model is sent the tool result "{output:Text}"')
def model_hears(stage: Stage, output: str) -> None:
    tool_results.expect_sent(stage, output)


@then("the model is sent at most {size:Size} of it: the head and the tail, marked as cut")
def model_hears_part(stage: Stage, size: int) -> None:
    tool_results.expect_cut(stage, size)


@then("neither the model nor the reader learns the secret")
def secret_is_kept(stage: Stage) -> None:
    tool_results.expect_secret_kept(stage)
