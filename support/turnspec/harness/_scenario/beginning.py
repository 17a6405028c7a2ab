"""Beginning a turn: the request is made and submitted, the question is recorded, and its reader connects."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Any
from uuid import uuid4

import httpx

from turnspec.harness._scenario.model import Script
from turnspec.harness._scenario.recording import lines_written
from turnspec.harness._scenario.scenario import LiveTurn, Scenario
from turnspec.harness._transports.client import BoundedClient
from turnspec.harness._waiting import until
from turnspec.harness.drivers.driver import USUAL_MODEL, Run, defines
from turnspec.harness.history.facts import (
    Asked,
    Picture,
)
from turnspec.protocol import SubmitRequest
from turnspec.replay import CallTool, ReceivedCall, Reply, ScriptedProvider, Think


def begin_turn(
    scenario: Scenario,
    script: Script,
    earlier: Sequence[LiveTurn] = (),
    replaced: Run | None = None,
    *,
    waits: bool = True,
    stop: str | None = None,
    **fields: Any,
) -> LiveTurn:
    """Submits a turn after `earlier`, and `waits` until the backend has it. `fields` are SubmitRequest's."""
    backend, request = scenario.backend, _request(scenario, script, earlier, replaced, fields)
    seen = [response for turn in earlier if (response := turn.reader.view.so_far())]
    run = Run(request=request, earlier=seen, replaced=replaced, stop=stop)
    run.thread_id = request.thread_id or run.thread_id
    driver, at = backend.driver(), time.monotonic()
    run.scripted = [each for each in script.answers if isinstance(each, Reply)]
    run.model_calls = partial(_calls_for, scenario.provider, script, at)
    _lend_allowance(scenario, driver.http)
    backend.submit(run)
    turn = scenario.add_turn(run, script, _asked(scenario, run, request, script, earlier, at))
    (reader := scenario.add_reader(turn, "asker")).open(driver.stream(run))
    if waits and not defines(driver, "submit"):  # otherwise a Stop could overtake the question
        until(
            lambda: (
                reader.answered
                or not reader.connected
                or scenario.history.turns[turn.number].calls
                or any(hold.reached.is_set() for hold in script.delays.values())
            ),
            backend.patience,
        )
    return turn


def model_for(scenario: Scenario, script: Script) -> str | None:
    model = scenario.choices.model or script.model or USUAL_MODEL
    return model if scenario.offers("model-choice") else None


def _calls_for(provider: ScriptedProvider, script: Script, since: float) -> list[ReceivedCall]:
    calls = (call for call in provider.calls if call.at >= since and not call.side_call)
    return [call for call in calls if call.prompt == script.prompt]


def _request(
    scenario: Scenario,
    script: Script,
    earlier: Sequence[LiveTurn],
    replaced: Run | None,
    fields: dict[str, Any],
) -> SubmitRequest:
    choices = scenario.choices
    usual: dict[str, Any] = {
        "prompt": script.prompt,
        "model": model_for(scenario, script),
        "thread_id": earlier[-1].run.thread_id if earlier else None,
        "run_id": str(uuid4()) if choices.names_its_runs else None,
        "tools": choices.caller_tools,
        "replaces": replaced and replaced.run_id,
    }
    if not fields.keys() & {"attachments", "approvals", "tool_outputs"}:
        usual["attachments"], choices.images = choices.images, []
    if script.model and usual["model"] == script.model:  # the backend may not know the name
        usual["provider_id"] = script.provider
    if scenario.offers("reference") and any(isinstance(part, Think) for part in script.parts):
        usual["reasoning_effort"] = "low"  # a model thinks aloud only when it is asked to
    return SubmitRequest.model_validate(usual | fields)


def _asked(
    scenario: Scenario,
    run: Run,
    request: SubmitRequest,
    script: Script,
    earlier: Sequence[LiveTurn],
    at: float,
) -> Asked:
    backend, known = scenario.backend, scenario.model.known_results
    calls = [part for part in script.every_part if isinstance(part, CallTool)]
    approval_tool, approval_arguments = backend.call_that_needs_approval()
    return Asked(
        at=at,
        turn=len(scenario.turns),
        prompt=request.prompt,
        cue=script.prompt,
        run_id=run.run_id,
        thread_id=run.thread_id,
        follows=tuple(turn.number for turn in earlier),
        script=tuple(lines_written(script.parts)),
        caller_tools=frozenset(tool.name for tool in request.tools),
        known_results={call.arguments: known[call.arguments] for call in calls if known.get(call.arguments)},
        watched=bool(calls) and all(backend.watches(call.name) for call in calls),
        bad_calls=any(
            call.arguments not in known or call.name in scenario.model.named_tools for call in calls
        ),
        fixture=script.expected,
        images=tuple(
            Picture(image.media_type or "", image.data, request.prompt or "", image.name)
            for image in request.attachments
        ),
        replaces=run.replaced is not None,
        approval_tool=approval_tool,
        approval_arguments=approval_arguments,
        approval_tool_is_watched=backend.watches(approval_tool),
        decisions={each.call_id: each.approved for each in request.approvals},
    )


def _lend_allowance(scenario: Scenario, http: httpx.Client) -> None:
    """Until the scenario is over, the backend may send as much as its scripts call for."""
    if isinstance(http, BoundedClient) and http.allowance is not scenario.allowance:
        scenario.cleanups.callback(setattr, http, "allowance", http.allowance)
        http.allowance = scenario.allowance
