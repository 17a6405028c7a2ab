"""Finds a custom protocol's other routes: its stream, its Stop and its stored conversation.

It sends only GET, but for a route that is named for stopping. Each request names a conversation or a turn
that `init` has just made, and a route that would need anything else is never tried.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import httpx

from turnspec.harness._waiting import until
from turnspec.harness.backends.session import json_of
from turnspec.harness.checks.comparing import as_json
from turnspec.harness.discovery.probe import Probe
from turnspec.harness.drivers.custom.description import Request
from turnspec.harness.drivers.custom.requests import build
from turnspec.harness.drivers.placeholders import merged, method_and_path
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.learning import fields
from turnspec.harness.learning.guesses import Table
from turnspec.harness.learning.questions import ANSWER, PLAIN, STORE_SECONDS, Trials

_CONVERSATION = re.compile("conversation|conv|session|thread|chat")
_TURN = re.compile("task|job|run|turn|generation|stream|request|response|message")
_OURS = re.compile(  # what an id may be named for
    f"({_CONVERSATION.pattern}|{_TURN.pattern}|data|event|prompt|query|question|answer|completion|result"
    "|execution|operation|prediction|invocation|generating|streaming|uu)s?$"
)
_STOPS = re.compile(r"(?i)(?:^|[/_-])(?:stop|cancel|abort|interrupt)([\w-]*)(?:/\{\w+\})*/?$")
ACTS = re.compile(  # words of an address that may change something, even when it is only fetched
    r"(?i)stop|cancel|abort|interrupt|delete|remove|clear|reset|share|close|archive|unsub|(log|sign)[_-]?out"
)
_STREAMS = re.compile(r"(?i)stream|(^|[/_-])(events?|subscribe|sse|tokens|output)($|[/._-])")
_USUAL_STREAMS = ("{ask}/{id}/stream", "{ask}/{id}/events", "{ask}/stream/{id}", "/stream/{id}", "{ask}/{id}")
_BLANK = re.compile(r"\{(\w+)\}")


def subscriptions(guess: Table, first: Probe) -> Iterator[Table]:
    """The guess with the route of its stream, if the first reply holds that or an id that leads to it."""
    http, ask = first.session.driver.http, method_and_path(guess["routes"]["ask"])[1].partition("?")[0]
    found = {path: value for path, value in fields.leaves(as_json(first.raw), "data") if value}
    named = (path for path in found if re.search(r"(id|ID|Id|^data)\W?$", path))
    ids = {path: found[path] for path in named if _OURS.search(_word(path.removesuffix(".id")))}
    routes = [_BLANK.sub("{job}", path) for path, _, _ in _operations(http, "get") if path.count("{") == 1]
    routes = [each for each in routes if _STREAMS.search(each)]
    routes += [each.format(ask=ask.rstrip("/"), id="{job}") for each in _USUAL_STREAMS]
    links = (path for path, value in found.items() if re.match("/|https?://", str(value)))
    # An id comes first, since it serves for Stop as well.
    tries = [(route, "job", it) for route in dict.fromkeys(routes) for it in ids if not ACTS.search(route)]
    tries += [("{link}", "link", path) for path in links if not ACTS.search(f"{path} {found[path]}")]
    for route, name, path in tries:
        known = {name: found[path], "threadId": first.run.thread_id}
        with suppress(httpx.HTTPError, BrokenPromise):
            (reply := http.send(build(http, Request(route=route), known, "GET"), stream=True)).close()
            kind = reply.headers.get("content-type", "").partition(";")[0]
            if reply.is_success and kind not in {"application/json", "text/html"}:
                chosen = (it for it in ids if _is_conversation(it) and ids[it] != first.run.thread_id)
                keep = {name: path} | dict(zip(["threadId"], chosen, strict=False))
                routed = guess["routes"] | {"subscribe": route}
                yield guess | {"routes": routed, "requests": {"ask": {"keep": keep}}}


def with_other_routes(table: Table, trials_of: Callable[[Table], Trials]) -> Table:
    if route := table["routes"].get("subscribe"):
        table = merged(table, {"routes": {"resume": route}})
    with trials_of(table) as trials:
        first = trials.ask(PLAIN)
        second = trials.ask(PLAIN, after=[first])
        table = table | _store(trials, first, second)
        stops = [*_stops(trials, table, second)]
    for stop in stops:
        with trials_of(trying := merged(table, stop)) as trials:
            probe, release = trials.halfway()
            with suppress(BrokenPromise, httpx.HTTPError):
                trials.driver.cancel(probe.run)
                table = trying
            release()
            probe.finish(STORE_SECONDS)
        if table is trying:
            break
    return table


def _store(trials: Trials, first: Probe, second: Probe) -> Table:
    driver, prompts = trials.driver, [str(each.run.request.prompt) for each in (first, second)]
    known = {"threadId": driver.conversation_ids.get(first.run.thread_id, first.run.thread_id)}
    routes = [
        route
        for path, query, _ in _operations(driver.http, "get")
        if (route := _ours(path, query, lambda name: "threadId" * _is_conversation(name)))
        and "{threadId}" in route
        and not (ACTS.search(path) or _STREAMS.search(path))
    ]

    def look() -> Table:
        for route in routes:
            with suppress(httpx.HTTPError):
                reply = driver.http.send(build(driver.http, Request(route=route), known, "GET"))
                if places := fields.find_messages(json_of(reply), prompts, ANSWER):
                    return {"store": {"route": route, **places}}
        return {}

    return until(look, STORE_SECONDS) if routes else {}


def _stops(trials: Trials, table: Table, asked: Probe) -> Iterator[Table]:
    """An id is ours if it is named as a conversation is, as the stream's is, or as one in a frame is."""
    kept = table.get("requests", {}).get("ask", {}).get("keep", {})
    stream = table["routes"].get("subscribe", "")
    of_the_job = {_word(kept.get("job", "")), *map(_word, re.findall(r"(\w+)/\{job\}", stream))} - {""}
    in_frames = {
        _word(path): path
        for frame in asked.frames[:1]
        for path, _ in fields.leaves(as_json(frame.data), "data")
        if path.lower().endswith("id") and _TURN.fullmatch(_word(path))
    }

    def ours(name: str) -> str:
        if _word(name) in of_the_job:
            return "job"
        return "threadId" if _is_conversation(name) else _word(name) * (_word(name) in in_frames)

    for path, query, required in _operations(trials.driver.http, "post"):
        route, body = _ours(path, query, ours), {name: ours(name) for name in required}
        stops_ours = (stopped := _STOPS.search(path)) and _OURS.search(stopped[1].lower() or "run")
        if stops_ours and route and all(body.values()) and (body or "{" in route):
            names = [*_names_in(path), *query, *body]
            keep = {it: in_frames[it] for it in map(ours, names) if it in in_frames}
            stop: Table = {"route": route} | (
                {"body": {it: f"{{{body[it]}}}" for it in body}} if body else {}
            )
            yield {"requests": {"stop": stop}} | ({"frames": {"keep": keep}} if keep else {})


def _ours(path: str, query: list[str], placeholder: Callable[[str], str]) -> str | None:
    """The route with our placeholders for its parameters, if there is one for each."""
    if not all(filled := [*map(placeholder, [*_names_in(path), *query])]):
        return None
    blanks = (f"{{{each}}}" for each in filled)
    route = _BLANK.sub(lambda _: next(blanks), path)
    return f"{route}?{'&'.join(f'{name}={next(blanks)}' for name in query)}".removesuffix("?")


def _names_in(path: str) -> list[str]:
    """A parameter that is only called `id` is named by what comes before it."""
    return [name if name != "id" else before for before, name in re.findall(r"(?:(\w+)/)?\{(\w+)\}", path)]


def _word(name: str) -> str:
    return re.sub(r"[\W_]|_?id$|s$", "", name.rpartition(".")[2].lower())


def _is_conversation(name: str) -> bool:
    return bool(_CONVERSATION.fullmatch(_word(name)))


def _operations(http: httpx.Client, method: str) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each of that method in the backend's OpenAPI document, with what its query and its body require."""
    with suppress(httpx.HTTPError, AttributeError, LookupError, TypeError, ValueError):
        document: Any = http.get("/openapi.json").json()
        for path, item in document["paths"].items():
            if (operation := item.get(method)) is not None and path.startswith("/"):
                given = [*item.get("parameters", ()), *operation.get("parameters", ())]
                query = [each["name"] for each in given if each.get("in") == "query" and each.get("required")]
                content = operation.get("requestBody", {}).get("content", {})
                schema = content.get("application/json", {}).get("schema", {})
                if "$ref" in schema:
                    schema = document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
                yield path, query, schema.get("required", [])
