"""Requests that the backend may well refuse. Each reply goes into the History, for a later step to judge."""

import json
from typing import Any

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness._waiting import until
from turnspec.harness.actions.action import Action, when
from turnspec.harness.checks import premises
from turnspec.harness.contract.api import api_of, send, without_key
from turnspec.harness.drivers.contract import request_body
from turnspec.harness.filler import numbered_text
from turnspec.harness.history import History


@when("the reader tries to send {body:Json}")
class SendBody(Action):
    body: str

    def perform(self, scenario: Scenario) -> None:
        submit(scenario, self.body)


@when("the reader tries to ask a question of {size:Size}")
class SendLongQuestion(Action):
    size: int

    def perform(self, scenario: Scenario) -> None:
        submit(scenario, {"prompt": numbered_text(self.size)})


@when("the same question is sent again")
@when('the question "{prompt:Text}" is sent with the same id')
class SendAgain(Action):
    prompt: str | None = None

    def perform(self, scenario: Scenario) -> None:
        submit(
            scenario,
            request_body(scenario.turn.run) | ({} if self.prompt is None else {"prompt": self.prompt}),
        )


@when('the caller tries to send back a result for the call "{call_id:Text}"')
class SendResultFor(Action):
    call_id: str

    def perform(self, scenario: Scenario) -> None:
        thread_id = scenario.settled_turn().asked.thread_id
        submit(scenario, {"threadId": thread_id, "toolOutputs": [{"callId": self.call_id, "output": "Done"}]})


@when("the reader tries to resume after the ending")
@when('the reader tries to resume after event "{cursor:Text}"')
class ResumeAfter(Action):
    cursor: str | None = None

    def perform(self, scenario: Scenario) -> None:
        cursor = scenario.settled_turn().view.cursor if self.cursor is None else self.cursor
        send(scenario, api_of(scenario).resume(scenario.turn.run, cursor))


@when('the reader tries to watch a turn called "{run_id:Text}"')
class WatchRun(Action):
    run_id: str

    def perform(self, scenario: Scenario) -> None:
        api = api_of(scenario)
        send(scenario, api.http.build_request("GET", api.path("stream", runId=self.run_id)))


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
