"""The contract's own routes."""

from typing import Any

import httpx

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.capabilities import why_not
from turnspec.harness.drivers.contract import ContractDriver
from turnspec.harness.drivers.driver import Run
from turnspec.harness.errors import NotChecked
from turnspec.harness.history.facts import Replied
from turnspec.protocol import Response


def api_of(scenario: Scenario) -> ContractDriver:
    driver = scenario.backend.driver()
    if not (isinstance(driver, ContractDriver) and scenario.offers("contract")):
        raise NotChecked(why_not("contract"))
    return driver


def send(scenario: Scenario, request: httpx.Request) -> Replied:
    """Records the reply in the History. A stream that opens is not read, since it may never end."""
    reply = api_of(scenario).http.send(request, stream=True)
    is_stream = reply.headers.get("content-type", "").startswith("text/event-stream")
    body = "" if is_stream else reply.read().decode(errors="replace")
    reply.close()
    route, origin = f"{request.method} {request.url.path}", request.headers.get("origin")
    fact = Replied(request=route, status=reply.status_code, body=body, headers=reply.headers, origin=origin)
    scenario.record(fact)
    return fact


def without_key(scenario: Scenario, method: str, url: httpx.URL | str, **options: Any) -> httpx.Request:
    request = api_of(scenario).http.build_request(method, url, **options)
    request.headers.pop("authorization", None)
    return request


def summary_of(scenario: Scenario, run: Run) -> Response:
    api = api_of(scenario)
    return api.body_of(api.http.get(api.path("run", run), params={"view": "summary"}), Response)
