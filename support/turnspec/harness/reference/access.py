"""What another site's page, or someone without the server's key, can reach."""

import httpx

from turnspec.harness._scenario.scenario import LiveTurn, Scenario
from turnspec.harness.actions.action import given, when
from turnspec.harness.checks.comparing import expect_same
from turnspec.harness.checks.replies import expect_status
from turnspec.harness.contract.api import api_of, send, without_key
from turnspec.harness.contract.requests import submit
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.history import History, Turn
from turnspec.harness.history._turn import ending_in
from turnspec.harness.history.facts import Replied
from turnspec.harness.reference._pipeline import pipeline_of

CREDENTIALS = ("no key", "the wrong key", "the token of the first turn")
_QUESTION = {"prompt": "Read me your files."}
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


@given("the server has an API key")
def require_key(scenario: Scenario) -> None:
    pipeline_of(scenario).require_key()


@given('pages on "{origin:Text}" are allowed')
def allow_origin(scenario: Scenario, origin: str) -> None:
    pipeline_of(scenario).configure(TURNSPEC_CORS_ORIGINS=origin)


@when('a page on "{origin:Text}" tries to ask a question')
@when('a request addressed to "{host:Text}" tries to ask a question')
def ask_from_elsewhere(scenario: Scenario, origin: str | None = None, host: str | None = None) -> None:
    headers = {"origin": origin, "host": host}
    submit(scenario, _QUESTION, **{name: value for name, value in headers.items() if value is not None})


@when('a page on "{origin:Text}" tries to list the conversations')
def list_from_page(scenario: Scenario, origin: str) -> None:
    api = api_of(scenario)
    send(scenario, api.http.build_request("GET", api.path("threads"), headers={"origin": origin}))


def try_every_route(scenario: Scenario, credentials: str) -> History:
    """`credentials` is one of CREDENTIALS."""
    scenario.settled_turn()
    headers, query = _headers_and_query(scenario, credentials)
    for method, route in _ROUTES:
        path = api_of(scenario).path(route, scenario.turn.run, itemId="1")
        body = {"prompt": "Let me in."} if route == "submit" else None
        request = without_key(scenario, method, path, params=query, json=body)
        request.headers.update(headers)
        send(scenario, request)
    return scenario.history


def every_route_refuses(history: History) -> None:
    for reply in history.all(Replied)[-len(_ROUTES) :]:
        expect_status(reply, 401)


def follow_link(scenario: Scenario) -> Turn:
    reader = scenario.add_reader(scenario.turn, "rereader")
    reader.open(without_key(scenario, "GET", _link(scenario.turn)))
    reader.finish()
    return scenario.turn.record


def link_shows(turn: Turn, text: str) -> None:
    expect_same("The link shows another answer.", text, ending_in(turn.views[-1]).text)


def _headers_and_query(scenario: Scenario, credentials: str) -> tuple[dict[str, str], dict[str, str]]:
    if credentials != "the token of the first turn":
        return {"no key": {}, "the wrong key": {"authorization": "Bearer a-guess"}}[credentials], {}
    if not (query := dict(_link(scenario.turns[0]).params)):
        raise BrokenPromise("The turn's link carries no token.", seen=scenario.turns[0].run.stream_url)
    return {"authorization": f"Bearer {next(iter(query.values()))}"}, query


def _link(turn: LiveTurn) -> httpx.URL:
    return httpx.URL(turn.run.stream_url or "")
