"""What someone without the server's key can reach."""

from typing import Any

import httpx

from turnspec.harness import checks
from turnspec.harness._scenario.scenario import LiveTurn, Scenario
from turnspec.harness.checks.comparing import expect_same
from turnspec.harness.contract.api import api_of, send
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.history._turn import ending_in

CREDENTIALS = ("no key", "the wrong key", "the token of the first turn")
_ROUTES = (
    ("POST", "submit"),
    ("GET", "stream"),
    ("GET", "run"),
    ("GET", "item"),
    ("POST", "cancel"),
    ("GET", "threads"),
    ("GET", "thread"),
    ("DELETE", "thread"),
)


def expect_every_route_refuses(scenario: Scenario, credentials: str) -> None:
    """`credentials` is one of CREDENTIALS."""
    scenario.settled_turn()
    headers, query = _headers_and_query(scenario, credentials)
    for method, route in _ROUTES:
        path = api_of(scenario).path(route, scenario.turn.run, itemId="1")
        body = {"prompt": "Let me in."} if route == "submit" else None
        request = _keyless(scenario, method, path, params=query, json=body)
        request.headers.update(headers)
        send(scenario, request)
        checks.reply_has_status(scenario.history, 401)


def expect_link_shows(scenario: Scenario, text: str) -> None:
    reader = scenario.add_reader(scenario.turn, "rereader")
    reader.open(_keyless(scenario, "GET", _link(scenario.turn)))
    reader.finish()
    expect_same("The link shows another answer.", text, ending_in(reader.view).text)


def _headers_and_query(scenario: Scenario, credentials: str) -> tuple[dict[str, str], dict[str, str]]:
    if credentials != "the token of the first turn":
        return {"no key": {}, "the wrong key": {"authorization": "Bearer a-guess"}}[credentials], {}
    if not (query := dict(_link(scenario.turns[0]).params)):
        raise BrokenPromise("The turn's link carries no token.", seen=scenario.turns[0].run.stream_url)
    return {"authorization": f"Bearer {next(iter(query.values()))}"}, query


def _link(turn: LiveTurn) -> httpx.URL:
    return httpx.URL(turn.run.stream_url or "")


def _keyless(scenario: Scenario, method: str, url: httpx.URL | str, **options: Any) -> httpx.Request:
    request = api_of(scenario).http.build_request(method, url, **options)
    request.headers.pop("authorization", None)
    return request
