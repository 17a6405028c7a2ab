"""An agent that runs as the pipeline's subprocess, and what it will do next, rightly and wrongly."""

import json

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.actions.action import given, when
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.filler import numbered_text
from turnspec.harness.reference._agent import COMMAND, Agent, Move, latest
from turnspec.harness.reference._pipeline import pipeline_of
from turnspec.harness.reference._puppet import Puppet, quoted

_LINE_LIMIT = 16 * 1024 * 1024


@given('the reader chooses an agent called "{name:Text}"')
def choose_agent(scenario: Scenario, name: str) -> None:
    pipeline_of(scenario).configure(
        TURNSPEC_AGENTS=json.dumps({name: COMMAND}), TURNSPEC_AGENT_GRACE_SECONDS="2"
    )
    scenario.keep(Agent(scenario))
    scenario.choices.model = name


@given("the limit on an agent's turn is {seconds:Seconds}")
def limit_agent_time(scenario: Scenario, seconds: float) -> None:
    """Also shortens the grace after the deadline, since an agent that hangs would use all of that too."""
    pipeline_of(scenario).configure(TURNSPEC_AGENT_SECONDS=str(seconds), TURNSPEC_AGENT_GRACE_SECONDS="0.02")


@given("the agent is waiting, and the reader has seen its words")
def await_agent_pause(scenario: Scenario) -> None:
    puppet = latest(scenario)
    if not puppet.waiting.wait(scenario.backend.patience):
        raise BrokenPromise("The agent never got as far as its wait.")
    scenario.turn.reader.see(puppet.said)


@when("the agent carries on")
def release_agent(scenario: Scenario) -> None:
    latest(scenario).carry_on()


def _will(scenario: Scenario, *moves: Move) -> None:
    scenario.kept(Agent, "agent").will(*moves)


def _never_end_a_line(agent: Puppet) -> None:
    """A backend that waits for the end of the line waits for ever."""
    agent.note("fault", "writes more than 16 MiB with no line break")
    agent.order("write", b"x" * (_LINE_LIMIT + 1))
    agent.hear()


def _miscount(agent: Puppet) -> None:
    agent.miscount = 1


_MOVES: dict[str, Move] = {
    "wait": Puppet.wait,
    "hang": Puppet.hang,
    "start a process of its own": Puppet.start_daemon,
    "use an id twice": lambda it: it.send("delta", {"text": "Again"}, "with an id that it has used", id="1"),
    "open a fifth tool request": lambda it: it.request("wait", {}, 5),
    "conclude while a tool is running": lambda it: it.request("wait", {}),
    "send a file before it concludes": lambda it: it.transfer("early.txt", ""),
    "speak version 2": lambda it: it.send("delta", {"text": "Hello"}, "in version 2", v=2),
    "reply to a message never sent": lambda it: it.send(
        "delta", {"text": "Yes"}, "in reply to nothing", reply_to="nobody"
    ),
    "miscount its files": _miscount,
    "write a line with no end": _never_end_a_line,
}


@given("the agent will {move}", move=tuple(_MOVES))
def agent_will_move(scenario: Scenario, move: str) -> None:
    _will(scenario, _MOVES[move])


@given('the agent will say "{text:Text}"')
def agent_will_say(scenario: Scenario, text: str) -> None:
    _will(scenario, lambda it: it.say(text))


@given('the agent will call "{name:Text}" {times:Times} at once')
def agent_will_call(scenario: Scenario, name: str, times: int) -> None:
    _will(scenario, lambda it: it.request(name, {}, times), Puppet.hear_results)


@given('the agent will read the file "{name:Text}"')
@given('the agent will ask for "{name:Text}", and write {size:Size} in one line before it reads the result')
def agent_will_read(scenario: Scenario, name: str, size: int | None = None) -> None:
    """With `size`, it starts to write once the result has begun to arrive, so that both pipes are full."""
    _will(scenario, lambda it: it.request("readFile", {"filePath": name}))
    if size is not None:
        _will(scenario, lambda it: it.order("await"), lambda it: it.say(numbered_text(size)))
    _will(scenario, Puppet.hear_results)


@given('the agent will conclude "{text:Text}", with the warning "{warning:Text}"')
def agent_will_conclude(scenario: Scenario, text: str, warning: str) -> None:
    _will(scenario, lambda it: it.conclusion.update(markdown=text, warnings=[warning]))


@given('the agent will hand over a file named "{name:Text}"')
@given("the agent will hand over {count:Number} files")
def agent_will_hand_over(scenario: Scenario, name: str | None = None, count: int = 1) -> None:
    files = [(name or f"page-{page}.txt", f"This is page {page}.") for page in range(1, count + 1)]
    _will(scenario, lambda it: it.files.extend(files))


@given('the agent will print "{text:Text}" among its messages')
def agent_will_print(scenario: Scenario, text: str) -> None:
    _will(scenario, lambda it: it.write_line("write", text, f"prints “{text}”"))


@given('the agent will log "{text:Text}"')
@given("the agent will log {size:Size}")
def agent_will_log(scenario: Scenario, text: str | None = None, size: int = 0) -> None:
    line = text or numbered_text(size)
    _will(scenario, lambda it: it.write_line("log", line, f"logs {quoted(line)}"))


@given('the agent will give up with "{text:Text}"')
def agent_will_give_up(scenario: Scenario, text: str) -> None:
    _will(scenario, lambda it: it.give_up(text))


@given("the agent will exit with status {status:Number}")
def agent_will_exit(scenario: Scenario, status: int) -> None:
    _will(scenario, lambda it: it.exit(status))
