"""An agent that runs as a subprocess: what it will do, and what comes of it."""

from turnspec.harness._acts import agent_moves as moves
from turnspec.harness._acts import agents
from turnspec.harness._acts.agent_puppet import Puppet
from turnspec.harness._checks import agents as checks
from turnspec.harness._model import numbered_text
from turnspec.harness._runners.sentences import columns, given, then, when
from turnspec.harness._stage import Stage

MOVES = {
    "wait": Puppet.wait,
    "hang": Puppet.hang,
    "start a process of its own": Puppet.start_daemon,
    "use an id twice": moves.repeat_id,
    "open a fifth tool request": moves.open_five_requests,
    "conclude while a tool is running": moves.conclude_early,
    "send a file before it concludes": moves.transfer_early,
    "speak version 2": moves.speak_another_version,
    "reply to a message never sent": moves.reply_to_nothing,
    "miscount its files": moves.miscount,
    "write a line with no end": moves.never_end_a_line,
}


@given('the reader chooses an agent called "{name:Text}"')
def chooses(stage: Stage, name: str) -> None:
    agents.install(stage, name)


@given("the limit on an agent's turn is {seconds:Seconds}")
def has_deadline(stage: Stage, seconds: float) -> None:
    agents.set_deadline(stage, seconds)


@given("the agent will {move}", move=MOVES)
def will(stage: Stage, move: agents.Move) -> None:
    agents.will(stage, move)


@given('the agent will say "{text:Text}"')
def will_say(stage: Stage, text: str) -> None:
    agents.will(stage, lambda agent: agent.say(text))


@given('the agent will read the file "{name:Text}"')
def will_read(stage: Stage, name: str) -> None:
    agents.will(stage, lambda agent: moves.call(agent, "readFile", {"filePath": name}))


@given('the agent will call "{name:Text}" {times:Times} at once')
def will_call(stage: Stage, name: str, times: int) -> None:
    agents.will(stage, lambda agent: moves.call(agent, name, {}, times))


@given('the agent will ask for "{name:Text}", and write {size:Size} in one line before it reads the result')
def will_read_while_writing(stage: Stage, name: str, size: int) -> None:
    agents.will(stage, lambda agent: moves.read_while_writing(agent, name, numbered_text(size)))


@given('the agent will conclude "{text:Text}", with the warning "{warning:Text}"')
def will_conclude(stage: Stage, text: str, warning: str) -> None:
    agents.will(stage, lambda agent: moves.conclude(agent, text, warning))


@given('the agent will hand over a file named "{name:Text}"')
@given("the agent will hand over {count:Number} files")
def will_hand_over(stage: Stage, name: str = "", count: int = 1) -> None:
    files = [(name or f"page-{page}.txt", f"This is page {page}.") for page in range(1, count + 1)]
    agents.will(stage, lambda agent: agent.files.extend(files))


@given('the agent will print "{text:Text}" among its messages')
def will_print(stage: Stage, text: str) -> None:
    agents.will(stage, lambda agent: moves.print_line(agent, text))


@given('the agent will log "{text:Text}"')
@given("the agent will log {size:Size}")
def will_log(stage: Stage, text: str = "", size: int = 0) -> None:
    agents.will(stage, lambda agent: moves.log(agent, text or numbered_text(size)))


@given('the agent will give up with "{text:Text}"')
def will_give_up(stage: Stage, text: str) -> None:
    agents.will(stage, lambda agent: moves.give_up(agent, text))


@given("the agent will exit with status {status:Number}")
def will_exit(stage: Stage, status: int) -> None:
    agents.will(stage, lambda agent: agent.exit(status))


@given("the agent is waiting, and the reader has seen its words")
def is_waiting(stage: Stage) -> None:
    agents.await_pause(stage)


@when("the agent carries on")
def carries_on(stage: Stage) -> None:
    agents.latest(stage).carry_on()


@then("the agent is sent this conversation:")
def is_sent_conversation(stage: Stage, rows: list[dict[str, str]] | None = None) -> None:
    checks.expect_conversation(stage, columns(rows, "who", "said"))


@then('the agent is told of the tool "{tool:Text}", and that it has {seconds:Seconds}')
def is_briefed(stage: Stage, tool: str, seconds: float) -> None:
    checks.expect_briefed(stage, tool, seconds)


@then("the agent is sent every tool result")
def is_sent_results(stage: Stage) -> None:
    checks.expect_results_sent(stage)


@then("{count:Number} tools are running")
def tools_are_running(stage: Stage, count: int) -> None:
    checks.expect_tools_running(stage, count)


@then("the finished answer is everything that the agent wrote")
def answer_is_whole(stage: Stage) -> None:
    checks.expect_whole_answer(stage)


@then('the last message reads "{text:Text}", with the warning "{warning:Text}"')
def last_message_reads(stage: Stage, text: str, warning: str) -> None:
    checks.expect_last_message(stage, text, warning)


@then("the file is attached, with its name and contents unchanged")
@then("only the first {count:Number} files are attached")
def are_attached(stage: Stage, count: int = 1) -> None:
    checks.expect_attachments(stage, count)


@then("a summary of the turn gives the file's name and not its contents")
def summary_has_no_body(stage: Stage) -> None:
    checks.expect_summary_without_bodies(stage)


@then('the error names the agent\'s "{message:Text}" and the state "{state:Text}"')
def refusal_names(stage: Stage, message: str, state: str) -> None:
    checks.expect_refusal_names(stage, message, state)


@then('the operator\'s log mentions "{words:Text}"')
def is_logged(stage: Stage, words: str) -> None:
    checks.expect_logged(stage, words)


@then("the agent is told to stop")
def is_told_to_stop(stage: Stage) -> None:
    checks.expect_told_to_stop(stage)


@then("nothing of the agent is left running")
def nothing_is_left(stage: Stage) -> None:
    checks.expect_nothing_left(stage)


@then("the agent has none of the pipeline's keys")
def has_no_keys(stage: Stage) -> None:
    checks.expect_no_keys(stage)


@then("the agent's command has not been through a shell")
def has_no_shell(stage: Stage) -> None:
    checks.expect_no_shell(stage)
