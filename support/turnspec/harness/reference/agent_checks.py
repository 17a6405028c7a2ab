"""What an agent is sent, what becomes of its messages, and what is left of it."""

from base64 import b64decode
from contextlib import suppress
from typing import Any

import psutil

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness._waiting import until
from turnspec.harness.checks.answers import error_mentions
from turnspec.harness.checks.comparing import expect_mention, expect_same, items_in
from turnspec.harness.checks.transcripts import as_transcript
from turnspec.harness.contract.api import summary_of
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.history import Turn
from turnspec.harness.history.facts import Fact
from turnspec.harness.reference._agent import COMMAND, Agent, latest
from turnspec.harness.reference._pipeline import pipeline_of
from turnspec.protocol import Attachment, FunctionCallOutput, Message, Response

_SPEAKERS = {"user": "reader", "assistant": "model"}
_KEYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "REDIS_URL", "CONVEX_DEPLOY_KEY")


class AgentRan(Fact):
    """The agent's latest run, as far as it has got."""

    heard: list[dict[str, Any]]
    said: str
    files: list[tuple[str, str]]
    command: list[str]
    variables: list[str]  # the names in its environment


class SummaryRead(Fact):
    response: Response


class WorkerLogged(Fact):
    text: str  # since it first named the turn


class ProcessesLeft(Fact):
    pids: list[int]


def look_at_agent(scenario: Scenario, awaiting: str = "start") -> AgentRan:
    """Waits until it has been sent a message of that type."""
    it = latest(scenario)
    until(lambda: any(each["type"] == awaiting for each in it.heard), scenario.backend.patience)
    return AgentRan(
        heard=[*it.heard], said=it.said, files=[*it.files], command=it.command, variables=[*it.environment]
    )


def look_at_agent_after_turn(scenario: Scenario, awaiting: str = "start") -> AgentRan:
    scenario.settled_turn()
    return look_at_agent(scenario, awaiting)


def is_sent_conversation(agent: AgentRan, rows: list[tuple[str, ...]]) -> None:
    start = _heard(agent, "start")[0]
    earlier = [(_SPEAKERS.get(each.get("role"), "tool"), each.get("content")) for each in start["history"]]
    seen = as_transcript([*earlier, ("reader", start["prompt"])])
    expect_same("The agent was sent another conversation.", as_transcript(rows), seen)


def is_told_tool_and_deadline(agent: AgentRan, tool: str, seconds: float) -> None:
    start = _heard(agent, "start")[0]
    expect_mention("The agent's list of tools", tool, ", ".join(each["name"] for each in start["tools"]))
    expect_same("The agent was told another deadline, in ms.", round(seconds * 1000), start["remaining_ms"])


def is_sent_every_result(agent: AgentRan, turn: Turn) -> None:
    results = items_in(turn.response, FunctionCallOutput)
    sent = _heard(agent, "tool_response")
    expect_same(
        "The agent was sent the wrong number of tool results.", len(results), len(sent), "results: {}"
    )
    for result, payload in zip(results, sent, strict=True):
        field, other = ("result", "error") if result.success else ("error", "result")
        expect_same(f"The agent was sent another {field} than the reader saw.", result.output, payload[field])
        expect_same(f"The agent was sent both a result and an error, as its {other}.", None, payload[other])


def answer_is_whole(agent: AgentRan, turn: Turn) -> None:
    expect_same("The reader's answer is not what the agent wrote.", agent.said, turn.response.text)


def last_message_reads(turn: Turn, text: str, warning: str) -> None:
    messages = items_in(turn.response, Message)
    expect_same("The last message is not the conclusion.", text, messages[-1].content if messages else "")
    expect_same("The agent's warnings were not kept.", [warning], messages[-1].warnings)


def error_names_the_state(turn: Turn, message: str, state: str) -> None:
    error_mentions(turn, message)
    error_mentions(turn, f"refused in state {state}")


def files_are_attached(agent: AgentRan, turn: Turn, count: int = 1) -> None:
    files = [[each.name, b64decode(each.data or "").decode()] for each in items_in(turn.response, Attachment)]
    expect_same("The turn holds the wrong number of attachments.", count, len(files), "attachments: {}")
    sent = [list(file) for file in agent.files[:count]]
    expect_same("The attachments are not the files that the agent sent.", sent, files)


def read_summary(scenario: Scenario) -> SummaryRead:
    scenario.settled_turn()
    scenario.stored_turn()
    return SummaryRead(response=summary_of(scenario, scenario.turn.run))


def summary_names_the_files(summary: SummaryRead, turn: Turn) -> None:
    names = [[each.name, None] for each in items_in(turn.response, Attachment)]
    seen = [[each.name, each.data] for each in items_in(summary.response, Attachment)]
    expect_same("The summary does not give the name alone.", names, seen)


def read_worker_log(scenario: Scenario) -> WorkerLogged:
    run_id = scenario.settled_turn().response.id
    return WorkerLogged(text=pipeline_of(scenario).cluster.workers[0].log().partition(run_id)[2])


def log_mentions(logged: WorkerLogged, words: str) -> None:
    expect_mention("The worker's log", words, logged.text)


def is_told_to_stop(agent: AgentRan) -> None:
    _heard(agent, "cancel")


def await_processes_gone(scenario: Scenario) -> ProcessesLeft:
    """The worker's own descendants count too, since a deadline can pass before the agent has called in."""
    scenario.settled_turn()
    family = [process for puppet in scenario.kept(Agent, "agent").puppets for process in puppet.family]
    with suppress(psutil.NoSuchProcess):
        family += psutil.Process(pipeline_of(scenario).cluster.workers[-1].pid).children(recursive=True)
    if until(lambda: not any(map(_is_alive, family)), scenario.backend.patience):
        scenario.note("backend", "note", "every process of the agent's is gone")
    return ProcessesLeft(pids=sorted({process.pid for process in family if _is_alive(process)}))


def nothing_is_left(left: ProcessesLeft) -> None:
    if pids := ", ".join(map(str, left.pids)):
        raise BrokenPromise("A process of the agent's outlived its turn.", seen=f"process {pids}")


def has_no_keys(agent: AgentRan) -> None:
    if inherited := [name for name in _KEYS if name in agent.variables]:
        raise BrokenPromise("The agent inherited the pipeline's keys.", seen=", ".join(inherited))


def has_had_no_shell(agent: AgentRan) -> None:
    expect_same("The agent's arguments were changed, as a shell would.", COMMAND[-1:], agent.command[-1:])


def _heard(agent: AgentRan, kind: str) -> list[dict[str, Any]]:
    if found := [each["payload"] for each in agent.heard if each["type"] == kind]:
        return found
    raise BrokenPromise(f"The agent was never sent {kind}.", seen=", ".join(it["type"] for it in agent.heard))


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
