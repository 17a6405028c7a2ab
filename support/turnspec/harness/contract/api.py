"""The contract's own routes."""

import httpx

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.capabilities import why_not
from turnspec.harness.drivers.contract import ContractDriver
from turnspec.harness.errors import NotChecked
from turnspec.harness.history.facts import Replied


def api_of(scenario: Scenario) -> ContractDriver:
    driver = scenario.backend.driver()
    if not (isinstance(driver, ContractDriver) and scenario.offers("contract")):
        raise NotChecked(why_not("contract"))
    return driver


def send(scenario: Scenario, request: httpx.Request) -> httpx.Response:
    """Records the reply in the History. A stream that opens is not read, since it may never end."""
    reply = api_of(scenario).http.send(request, stream=True)
    is_stream = reply.headers.get("content-type", "").startswith("text/event-stream")
    body = "" if is_stream else reply.read().decode(errors="replace")
    reply.close()
    route, origin = f"{request.method} {request.url.path}", request.headers.get("origin")
    scenario.record(
        Replied(request=route, status=reply.status_code, body=body, headers=reply.headers, origin=origin)
    )
    return reply
