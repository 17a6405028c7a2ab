"""What someone without the server's key can reach."""

from collections.abc import Callable
from typing import Any

import httpx

from turnspec.harness._acts.requests import send
from turnspec.harness._checks.comparing import expect_same
from turnspec.harness._checks.replies import expect_status
from turnspec.harness._errors import BrokenPromise
from turnspec.harness._reader import Reader
from turnspec.harness._stage import Stage, Turn

Credentials = Callable[[Stage], tuple[dict[str, str], dict[str, str]]]  # headers and query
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


def no_key(_: Stage) -> tuple[dict[str, str], dict[str, str]]:
    return {}, {}


def wrong_key(_: Stage) -> tuple[dict[str, str], dict[str, str]]:
    return {"authorization": "Bearer a-guess"}, {}


def first_token(stage: Stage) -> tuple[dict[str, str], dict[str, str]]:
    query = dict(_link(stage.turns[0]).params)
    if not query:
        raise BrokenPromise("The turn's link carries no token.", seen=stage.turns[0].run.stream_url)
    return {"authorization": f"Bearer {next(iter(query.values()))}"}, query


def expect_every_route_refuses(stage: Stage, credentials: Credentials) -> None:
    stage.finished()
    headers, query = credentials(stage)
    for method, route in _ROUTES:
        path = stage.api.path(route, stage.turn.run, itemId="1")
        body = {"prompt": "Let me in."} if route == "submit" else None
        request = _keyless(stage, method, path, params=query, json=body)
        request.headers.update(headers)
        expect_status(send(stage, request), 401)


def expect_link_shows(stage: Stage, text: str) -> None:
    reader = Reader(stage.backend, stage.turn.run)
    stage.cleanups.callback(reader.leave)
    reader.open(_keyless(stage, "GET", _link(stage.turn)))
    expect_same("The link shows another answer.", text, reader.finish().text)


def _link(turn: Turn) -> httpx.URL:
    return httpx.URL(turn.run.stream_url or "")


def _keyless(stage: Stage, method: str, url: httpx.URL | str, **options: Any) -> httpx.Request:
    request = stage.api.http.build_request(method, url, **options)
    request.headers.pop("authorization", None)
    return request
