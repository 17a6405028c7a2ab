"""An agent that runs as a subprocess: what it will do, and what comes of it."""

from turnspec.harness import Scenario, actions, checks
from turnspec.harness.reference import agent_checks, agents
from turnspec.harness.reference import agent_moves as moves
from turnspec.harness.sentences import columns, given, then, when


@given('the reader chooses an agent called "{name:Text}"')
def chooses(scenario: Scenario, name: str) -> None:
    agents.install(scenario, name)


@given("the limit on an agent's turn is {seconds:Seconds}")
def has_deadline(scenario: Scenario, seconds: float) -> None:
    agents.set_deadline(scenario, seconds)


@given("the agent will {move}", move=moves.MOVES)
def will(scenario: Scenario, move: str) -> None:
    moves.make(scenario, move)


@given('the agent will say "{text:Text}"')
def will_say(scenario: Scenario, text: str) -> None:
    moves.say(scenario, text)


@given('the agent will read the file "{name:Text}"')
def will_read(scenario: Scenario, name: str) -> None:
    moves.call(scenario, "readFile", {"filePath": name})


@given('the agent will call "{name:Text}" {times:Times} at once')
def will_call(scenario: Scenario, name: str, times: int) -> None:
    moves.call(scenario, name, {}, times)


@given('the agent will ask for "{name:Text}", and write {size:Size} in one line before it reads the result')
def will_read_while_writing(scenario: Scenario, name: str, size: int) -> None:
    moves.read_while_writing(scenario, name, size)


@given('the agent will conclude "{text:Text}", with the warning "{warning:Text}"')
def will_conclude(scenario: Scenario, text: str, warning: str) -> None:
    moves.conclude(scenario, text, warning)


@given('the agent will hand over a file named "{name:Text}"')
@given("the agent will hand over {count:Number} files")
def will_hand_over(scenario: Scenario, name: str = "", count: int = 1) -> None:
    files = [(name or f"page-{page}.txt", f"This is page {page}.") for page in range(1, count + 1)]
    moves.hand_over(scenario, files)


@given('the agent will print "{text:Text}" among its messages')
def will_print(scenario: Scenario, text: str) -> None:
    moves.print_line(scenario, text)


@given('the agent will log "{text:Text}"')
@given("the agent will log {size:Size}")
def will_log(scenario: Scenario, text: str = "", size: int = 0) -> None:
    moves.log(scenario, text, size)


@given('the agent will give up with "{text:Text}"')
def will_give_up(scenario: Scenario, text: str) -> None:
    moves.give_up(scenario, text)


@given("the agent will exit with status {status:Number}")
def will_exit(scenario: Scenario, status: int) -> None:
    moves.exit_with(scenario, status)


@given("the agent is waiting, and the reader has seen its words")
def is_waiting(scenario: Scenario) -> None:
    agents.await_pause(scenario)


@when("the agent carries on")
def carries_on(scenario: Scenario) -> None:
    agents.carry_on(scenario)


@then("the agent is sent this conversation:")
def is_sent_conversation(scenario: Scenario, rows: list[dict[str, str]] | None = None) -> None:
    agent_checks.expect_conversation(scenario, columns(rows, "who", "said"))


@then('the agent is told of the tool "{tool:Text}", and that it has {seconds:Seconds}')
def is_briefed(scenario: Scenario, tool: str, seconds: float) -> None:
    agent_checks.expect_briefed(scenario, tool, seconds)


@then("the agent is sent every tool result")
def is_sent_results(scenario: Scenario) -> None:
    agent_checks.expect_results_sent(scenario)


@then("{count:Number} tools are running")
def tools_are_running(scenario: Scenario, count: int) -> None:
    scenario.do(actions.AwaitTool(count=count))


@then("the finished answer is everything that the agent wrote")
def answer_is_whole(scenario: Scenario) -> None:
    agent_checks.expect_whole_answer(scenario)


@then('the last message reads "{text:Text}", with the warning "{warning:Text}"')
def last_message_reads(scenario: Scenario, text: str, warning: str) -> None:
    agent_checks.last_message_reads(scenario.settled_turn(), text, warning)


@then("the file is attached, with its name and contents unchanged")
@then("only the first {count:Number} files are attached")
def are_attached(scenario: Scenario, count: int = 1) -> None:
    agent_checks.expect_attachments(scenario, count)


@then("a summary of the turn gives the file's name and not its contents")
def summary_has_no_body(scenario: Scenario) -> None:
    agent_checks.expect_summary_without_bodies(scenario)


@then('the error names the agent\'s "{message:Text}" and the state "{state:Text}"')
def refusal_names(scenario: Scenario, message: str, state: str) -> None:
    checks.error_mentions(scenario.settled_turn(), message)
    checks.error_mentions(scenario.settled_turn(), f"refused in state {state}")


@then('the operator\'s log mentions "{words:Text}"')
def is_logged(scenario: Scenario, words: str) -> None:
    agent_checks.expect_logged(scenario, words)


@then("the agent is told to stop")
def is_told_to_stop(scenario: Scenario) -> None:
    agent_checks.expect_told_to_stop(scenario)


@then("nothing of the agent is left running")
def nothing_is_left(scenario: Scenario) -> None:
    agent_checks.expect_nothing_left(scenario)


@then("the agent has none of the pipeline's keys")
def has_no_keys(scenario: Scenario) -> None:
    agent_checks.expect_no_keys(scenario)


@then("the agent's command has not been through a shell")
def has_no_shell(scenario: Scenario) -> None:
    agent_checks.expect_no_shell(scenario)
