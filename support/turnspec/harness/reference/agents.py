"""An agent that runs as the pipeline's subprocess, and what it will do next, rightly and wrongly."""

import json
from abc import abstractmethod

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.actions.action import Action, given, when
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.filler import numbered_text
from turnspec.harness.reference._agent import COMMAND, Agent, Move, latest
from turnspec.harness.reference._pipeline import pipeline_of
from turnspec.harness.reference._puppet import Over, Puppet, quoted

_LINE_LIMIT = 16 * 1024 * 1024


@given('the reader chooses an agent called "{name:Text}"')
class ChooseAgent(Action):
    name: str

    def perform(self, scenario: Scenario) -> None:
        pipeline_of(scenario).configure(
            TURNSPEC_AGENTS=json.dumps({self.name: COMMAND}), TURNSPEC_AGENT_GRACE_SECONDS="2"
        )
        scenario.keep(Agent(scenario))
        scenario.choices.model = self.name


@given("the limit on an agent's turn is {seconds:Seconds}")
class LimitAgentTime(Action):
    """Also shortens the grace after the deadline, since an agent that hangs would use all of that too."""

    seconds: float

    def perform(self, scenario: Scenario) -> None:
        pipeline_of(scenario).configure(
            TURNSPEC_AGENT_SECONDS=str(self.seconds), TURNSPEC_AGENT_GRACE_SECONDS="0.02"
        )


@given("the agent is waiting, and the reader has seen its words")
class AwaitAgentPause(Action):
    def perform(self, scenario: Scenario) -> None:
        puppet = latest(scenario)
        if not puppet.waiting.wait(scenario.backend.patience):
            raise BrokenPromise("The agent never got as far as its wait.")
        scenario.turn.reader.see(puppet.said)


@when("the agent carries on")
class ReleaseAgent(Action):
    def perform(self, scenario: Scenario) -> None:
        latest(scenario).carry_on()


class _AgentWill(Action):
    def perform(self, scenario: Scenario) -> None:
        scenario.kept(Agent, "agent").will(self.play)

    @abstractmethod
    def play(self, agent: Puppet) -> None: ...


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
class AgentWillMove(_AgentWill):
    move: str

    def play(self, agent: Puppet) -> None:
        _MOVES[self.move](agent)


@given('the agent will say "{text:Text}"')
class AgentWillSay(_AgentWill):
    text: str

    def play(self, agent: Puppet) -> None:
        agent.say(self.text)


@given('the agent will call "{name:Text}" {times:Times} at once')
class AgentWillCall(_AgentWill):
    name: str
    times: int

    def play(self, agent: Puppet) -> None:
        agent.request(self.name, {}, self.times)
        agent.hear_results()


@given('the agent will read the file "{name:Text}"')
@given('the agent will ask for "{name:Text}", and write {size:Size} in one line before it reads the result')
class AgentWillRead(_AgentWill):
    """With `size`, it starts to write once the result has begun to arrive, so that both pipes are full."""

    name: str
    size: int | None = None

    def play(self, agent: Puppet) -> None:
        agent.request("readFile", {"filePath": self.name})
        if self.size is not None:
            agent.order("await")
            agent.say(numbered_text(self.size))
        agent.hear_results()


@given('the agent will conclude "{text:Text}", with the warning "{warning:Text}"')
class AgentWillConclude(_AgentWill):
    text: str
    warning: str

    def play(self, agent: Puppet) -> None:
        agent.conclusion.update(markdown=self.text, warnings=[self.warning])


@given('the agent will hand over a file named "{name:Text}"')
@given("the agent will hand over {count:Number} files")
class AgentWillHandOver(_AgentWill):
    name: str | None = None
    count: int = 1

    def play(self, agent: Puppet) -> None:
        pages = range(1, self.count + 1)
        agent.files += [(self.name or f"page-{page}.txt", f"This is page {page}.") for page in pages]


@given('the agent will print "{text:Text}" among its messages')
class AgentWillPrint(_AgentWill):
    text: str

    def play(self, agent: Puppet) -> None:
        agent.note("note", f"prints “{self.text}”")
        agent.order("write", f"{self.text}\n".encode())


@given('the agent will log "{text:Text}"')
@given("the agent will log {size:Size}")
class AgentWillLog(_AgentWill):
    text: str | None = None
    size: int = 0

    def play(self, agent: Puppet) -> None:
        text = self.text or numbered_text(self.size)
        agent.note("note", f"logs {quoted(text)}")
        agent.order("log", f"{text}\n".encode())


@given('the agent will give up with "{text:Text}"')
class AgentWillGiveUp(_AgentWill):
    text: str

    def play(self, agent: Puppet) -> None:
        agent.send("error", {"code": "gave_up", "message": self.text}, self.text)
        raise Over


@given("the agent will exit with status {status:Number}")
class AgentWillExit(_AgentWill):
    status: int

    def play(self, agent: Puppet) -> None:
        agent.exit(self.status)
