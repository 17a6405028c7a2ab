"""What an agent is sent, what becomes of its messages, and what is left of it."""

from base64 import b64decode
from contextlib import suppress
from typing import Any

import psutil

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness._waiting import until
from turnspec.harness.checks.comparing import expect_mention, expect_same
from turnspec.harness.checks.transcripts import as_transcript
from turnspec.harness.contract.api import api_of
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.history import Turn
from turnspec.harness.reference._agent import COMMAND, latest, puppets
from turnspec.harness.reference._pipeline import pipeline_of
from turnspec.protocol import Attachment, FunctionCallOutput, Message, Response

_SPEAKERS = {"user": "reader", "assistant": "model"}
_KEYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "REDIS_URL", "CONVEX_DEPLOY_KEY")


def expect_conversation(scenario: Scenario, rows: list[tuple[str, ...]]) -> None:
    start = _heard(scenario, "start")[0]
    earlier = [(_SPEAKERS.get(each.get("role"), "tool"), each.get("content")) for each in start["history"]]
    seen = as_transcript([*earlier, ("reader", start["prompt"])])
    expect_same("The agent was sent another conversation.", as_transcript(rows), seen)


def expect_briefed(scenario: Scenario, tool: str, seconds: float) -> None:
    start = _heard(scenario, "start")[0]
    expect_mention("The agent's list of tools", tool, ", ".join(each["name"] for each in start["tools"]))
    expect_same("The agent was told another deadline, in ms.", round(seconds * 1000), start["remaining_ms"])


def expect_results_sent(scenario: Scenario) -> None:
    results = [
        item for item in scenario.settled_turn().response.output_items if isinstance(item, FunctionCallOutput)
    ]
    sent = _heard(scenario, "tool_response")
    expect_same("The agent was sent the wrong number of tool results.", len(results), len(sent))
    for result, payload in zip(results, sent, strict=True):
        field, other = ("result", "error") if result.success else ("error", "result")
        expect_same(f"The agent was sent another {field} than the reader saw.", result.output, payload[field])
        expect_same(f"The agent was sent both a result and an error, as its {other}.", None, payload[other])


def expect_whole_answer(scenario: Scenario) -> None:
    seen = scenario.settled_turn().response.text
    expect_same("The reader's answer is not what the agent wrote.", latest(scenario).said, seen)


def last_message_reads(turn: Turn, text: str, warning: str) -> None:
    messages = [item for item in turn.response.output_items if isinstance(item, Message)]
    expect_same("The last message is not the conclusion.", text, messages[-1].content if messages else "")
    expect_same("The agent's warnings were not kept.", [warning], messages[-1].warnings)


def expect_attachments(scenario: Scenario, count: int) -> None:
    files = [
        [each.name, b64decode(each.data or "").decode()]
        for each in _attachments(scenario.settled_turn().response)
    ]
    expect_same("The turn holds the wrong number of attachments.", count, len(files))
    sent = [list(file) for file in latest(scenario).files[:count]]
    expect_same("The attachments are not the files that the agent sent.", sent, files)


def expect_summary_without_bodies(scenario: Scenario) -> None:
    whole, api = _attachments(scenario.settled_turn().response), api_of(scenario)
    scenario.stored_turn()
    reply = api.http.get(api.path("run", scenario.turn.run), params={"view": "summary"})
    seen = [[each.name, each.data] for each in _attachments(api.body_of(reply, Response))]
    expect_same("The summary does not give the name alone.", [[each.name, None] for each in whole], seen)


def expect_logged(scenario: Scenario, words: str) -> None:
    run_id = scenario.settled_turn().response.id
    log = pipeline_of(scenario).cluster.workers[0].log().partition(run_id)[2]
    expect_mention("The worker's log", words, log)


def expect_told_to_stop(scenario: Scenario) -> None:
    _heard(scenario, "cancel")


def expect_nothing_left(scenario: Scenario) -> None:
    """The worker's own descendants count too, since a deadline can pass before the agent has called in."""
    scenario.settled_turn()
    family = [process for puppet in puppets(scenario) for process in puppet.family]
    with suppress(psutil.NoSuchProcess):
        family += psutil.Process(pipeline_of(scenario).cluster.workers[-1].pid).children(recursive=True)
    if not until(lambda: not any(map(_is_alive, family)), scenario.backend.patience):
        left = ", ".join(sorted({str(process.pid) for process in family if _is_alive(process)}))
        raise BrokenPromise("A process of the agent's outlived its turn.", seen=f"process {left}")
    scenario.note("backend", "note", "every process of the agent's is gone")


def expect_no_keys(scenario: Scenario) -> None:
    if inherited := [name for name in _KEYS if name in latest(scenario).environment]:
        raise BrokenPromise("The agent inherited the pipeline's keys.", seen=", ".join(inherited))


def expect_no_shell(scenario: Scenario) -> None:
    seen = latest(scenario).command[-1:]
    expect_same("The agent's arguments were changed, as a shell would.", COMMAND[-1:], seen)


def _heard(scenario: Scenario, kind: str) -> list[dict[str, Any]]:
    heard = latest(scenario).heard
    found = until(
        lambda: [each["payload"] for each in heard if each["type"] == kind], scenario.backend.patience
    )
    if not found:
        raise BrokenPromise(f"The agent was never sent {kind}.", seen=", ".join(it["type"] for it in heard))
    return found


def _attachments(response: Response) -> list[Attachment]:
    return [item for item in response.output_items if isinstance(item, Attachment)]


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
