"""Requests that the backend may well refuse. Each reply goes into the History, for a later step to judge."""

import json
from typing import Any

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness._waiting import until
from turnspec.harness.contract.api import api_of, send
from turnspec.harness.drivers.contract import request_body
from turnspec.harness.filler import numbered_text

_JSON = {"content-type": "application/json"}


def submit_text(scenario: Scenario, body: str, **headers: str) -> None:
    api = api_of(scenario)
    send(scenario, api.http.build_request("POST", api.path("submit"), content=body, headers=_JSON | headers))


def submit(scenario: Scenario, body: dict[str, Any], **headers: str) -> None:
    submit_text(scenario, json.dumps(body), **headers)


def submit_question_of(scenario: Scenario, size: int) -> None:
    submit(scenario, {"prompt": numbered_text(size)})


def submit_again(scenario: Scenario, **changes: str) -> None:
    submit(scenario, request_body(scenario.turn.run) | changes)


def answer_call(scenario: Scenario, call_id: str) -> None:
    thread_id = scenario.settled_turn().asked.thread_id
    submit(scenario, {"threadId": thread_id, "toolOutputs": [{"callId": call_id, "output": "Done"}]})


def resume_after(scenario: Scenario, cursor: str) -> None:
    send(scenario, api_of(scenario).resume(scenario.turn.run, cursor))


def resume_after_ending(scenario: Scenario) -> None:
    resume_after(scenario, scenario.settled_turn().view.cursor)


def watch(scenario: Scenario, run_id: str) -> None:
    api = api_of(scenario)
    send(scenario, api.http.build_request("GET", api.path("stream", runId=run_id)))


def list_conversations(scenario: Scenario, **headers: str) -> None:
    api = api_of(scenario)
    send(scenario, api.http.build_request("GET", api.path("threads"), headers=headers))


def await_health(scenario: Scenario, status: int) -> None:
    """Asks as a load balancer does, without a key, until it gets this status or patience runs out."""
    api = api_of(scenario)
    request = api.http.build_request("GET", api.path("health"))
    request.headers.pop("authorization", None)
    until(lambda: api.http.send(request).status_code == status, scenario.backend.patience)
    send(scenario, request)
