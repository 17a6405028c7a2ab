"""Requests that the backend may well refuse. Each reply goes into the History, for a later step to judge."""

import json
from typing import Any

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness._waiting import until
from turnspec.harness.actions.action import when
from turnspec.harness.checks import premises
from turnspec.harness.contract.api import api_of, send, without_key
from turnspec.harness.drivers.contract import request_body
from turnspec.harness.filler import numbered_text
from turnspec.harness.history import History


@when("the reader tries to send {body:Json}")
def send_body(scenario: Scenario, body: str) -> None:
    submit(scenario, body)


@when("the reader tries to ask a question of {size:Size}")
def send_long_question(scenario: Scenario, size: int) -> None:
    submit(scenario, {"prompt": numbered_text(size)})


@when("the same question is sent again")
@when('the question "{prompt:Text}" is sent with the same id')
def send_again(scenario: Scenario, prompt: str | None = None) -> None:
    submit(scenario, request_body(scenario.turn.run) | ({} if prompt is None else {"prompt": prompt}))


@when('the caller tries to send back a result for the call "{call_id:Text}"')
def send_result_for(scenario: Scenario, call_id: str) -> None:
    thread_id = scenario.settled_turn().asked.thread_id
    submit(scenario, {"threadId": thread_id, "toolOutputs": [{"callId": call_id, "output": "Done"}]})


@when("the reader tries to resume after the ending")
@when('the reader tries to resume after event "{cursor:Text}"')
def resume_after(scenario: Scenario, cursor: str | None = None) -> None:
    cursor = scenario.settled_turn().view.cursor if cursor is None else cursor
    send(scenario, api_of(scenario).resume(scenario.turn.run, cursor))


@when('the reader tries to watch a turn called "{run_id:Text}"')
def watch_run(scenario: Scenario, run_id: str) -> None:
    api = api_of(scenario)
    send(scenario, api.http.build_request("GET", api.path("stream", runId=run_id)))


def submit(scenario: Scenario, body: str | dict[str, Any], **headers: str) -> None:
    api, content = api_of(scenario), body if isinstance(body, str) else json.dumps(body)
    headers["content-type"] = "application/json"
    send(scenario, api.http.build_request("POST", api.path("submit"), content=content, headers=headers))


def await_health(scenario: Scenario, status: int) -> History:
    """Asks as a load balancer does, without a key, until it gets this status or patience runs out."""
    api = api_of(scenario)
    request = without_key(scenario, "GET", api.path("health"))
    if (
        not until(lambda: api.http.send(request).status_code == status, scenario.backend.patience)
        and status >= 500
    ):
        premises.fault_is_injected(scenario.history)
    send(scenario, request)
    return scenario.history
