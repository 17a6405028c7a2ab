"""Requests that no working app would make, in whichever protocol the backend speaks."""

import re
from contextlib import suppress

import httpx

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness._transports import BrokeOff, Refused, stream_with_deadline
from turnspec.harness.actions.action import when
from turnspec.harness.drivers.custom.driver import CustomDriver
from turnspec.harness.drivers.driver import Run, defines, transport_of
from turnspec.harness.errors import BrokenPromise, NotChecked
from turnspec.harness.history.facts import Replied
from turnspec.protocol import SubmitRequest


@when("a question arrives with half of its JSON missing")
def send_half_a_request(scenario: Scenario) -> None:
    driver, run = scenario.backend.driver(), _unknown_run(scenario)
    whole: httpx.Request | None
    if scenario.offers("contract"):
        whole = driver.http.build_request("POST", driver.path("submit"), json={"prompt": "Is anybody"})
    elif isinstance(driver, CustomDriver):
        whole = driver.asking(run)
    else:
        whole = None if defines(driver, "submit") else driver.stream(run)
    if whole is None or not whole.read():
        raise NotChecked("The suite does not know which of this driver's requests holds the question.")
    del whole.headers["content-length"]
    half = whole.read()[: len(whole.read()) // 2]
    _record_reply(scenario, httpx.Request(whole.method, whole.url, headers=whole.headers, content=half))


@when("the reader tries to rejoin a conversation that never began")
def rejoin_unknown_conversation(scenario: Scenario) -> None:
    scenario.need("resume")
    _record_reply(scenario, scenario.backend.driver().resume(_unknown_run(scenario), ""))


def _unknown_run(scenario: Scenario) -> Run:
    """If the backend makes its own ids, this has one of their form: a real one with its end changed."""
    run, ids = (
        Run(request=SubmitRequest(prompt="Is anybody there?")),
        scenario.backend.driver().conversation_ids,
    )
    if (real := next(reversed(ids.values()), None)) is not None:
        head, tail = str(real)[:-6], str(real)[-6:]
        changed = head + re.sub(r"[^\W_]", lambda old: "8" if old[0] == "9" else "9", tail)
        run.thread_id = str(int(real) + 10**6).zfill(len(str(real))) if str(real).isdecimal() else changed
        ids[run.thread_id] = int(run.thread_id) if isinstance(real, int) else run.thread_id
        scenario.cleanups.callback(ids.pop, run.thread_id, None)
    return run


def _record_reply(scenario: Scenario, request: httpx.Request) -> None:
    """Any reply will do, even one that is no stream. Only one that never finishes breaks a promise."""
    driver, patience = scenario.backend.driver(), scenario.backend.patience
    if not transport_of(driver).is_http_body:
        raise NotChecked("A WebSocket may rightly stay open with nothing to say.")
    route = f"{request.method} {request.url.path}"
    said: list[str] = []
    try:
        with stream_with_deadline(driver, request, patience) as stream, suppress(BrokenPromise):
            try:
                stream.connect()
                said += (frame.data for chunk in stream for frame in chunk.frames)
            except Refused as refusal:
                said.append(refusal.body)
    except BrokeOff as error:
        raise BrokenPromise(f"The backend never finished its reply to {route}: {error}.") from error
    scenario.record(
        Replied(request=route, status=stream.status, body="\n".join(said), headers=stream.headers)
    )
