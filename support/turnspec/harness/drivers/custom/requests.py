"""Making a described request, and keeping values from its reply."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import httpx

from turnspec.harness.drivers.custom.description import Request
from turnspec.harness.drivers.driver import RefusedRequest
from turnspec.harness.drivers.json_events import as_text
from turnspec.harness.drivers.narrator import well_formed
from turnspec.harness.drivers.placeholders import fill_json, fill_path, method_and_path, placeholders_in
from turnspec.harness.drivers.searching import search, searchable_reply
from turnspec.harness.errors import BrokenPromise


def build(http: httpx.Client, request: Request, known: Mapping[str, Any], usual: str) -> httpx.Request:
    method, path = method_and_path(request.route, usual)
    headers, form = (fill_json(table or {}, known).items() for table in (request.headers, request.form))
    built = http.build_request(
        method,
        _address(http, path, known),
        headers={name: as_text(value).encode() for name, value in headers},
        json=fill_json(request.body, known),
        data={name: as_text(value) for name, value in form},
        files=[*_parts(request.multipart or {}, known)],
    )
    built.read()
    return built


def accepted(request: Request, reply: httpx.Response, cookies: httpx.Cookies) -> dict[str, Any]:
    """The reply as JMESPath sees it, unless it is a refusal."""
    document = searchable_reply(reply, cookies)
    # A page that gives out a cookie often redirects too.
    gives_a_cookie = reply.is_redirect and any("cookies" in each for each in request.keep.values())
    if not (reply.is_success or gives_a_cookie) or search(request.refused, document):
        raise RefusedRequest(reply)
    return document


def values_in(document: Any, places: Mapping[str, str]) -> dict[str, Any]:
    found = {name: search(expression, document) for name, expression in places.items()}
    return {name: _sendable(value) for name, value in found.items() if value not in (None, "", [], {})}


def _sendable(value: Any) -> Any:
    text = well_formed(as_text(value))
    return text if isinstance(value, str) else json.loads(text, parse_constant=str)


def required_values(key: str, request: Request, document: Mapping[str, Any]) -> dict[str, Any]:
    found = values_in(document, request.keep)
    for name in sorted(request.keep.keys() - found):
        problem = f"`{request.keep[name]}` finds nothing in the reply to {request.route}"
        if "headers" in request.keep[name]:
            problem += f", whose headers are {', '.join(document['headers'])}"
        raise BrokenPromise(f"{key}.keep.{name}: {problem}.", event=document["raw"])
    return found


def _address(http: httpx.Client, path: str, known: Mapping[str, Any]) -> httpx.URL | str:
    """An address that the backend gave is asked of the backend, whichever host it names."""
    if not (path.startswith("{") and (given := known.get(name := path[1:].partition("}")[0]))):
        return fill_path(path, known)
    try:
        whole = http.base_url.join(f"{given}{fill_path(path[len(name) + 2 :], known)}")
        return http.base_url.copy_with(raw_path=whole.raw_path)
    except (httpx.InvalidURL, ValueError) as error:
        raise BrokenPromise(f"{{{name}}} is not an address.", seen=str(given)) from error


def _parts(fields: Mapping[str, Any], known: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """A table with a `filename` is a file, and a list of those is a part for each."""
    for name, value in fill_json(fields, known).items():
        files = value if isinstance(value, list) else [value]
        may_be_files = files or "attachments" in placeholders_in(fields[name])
        if may_be_files and all(isinstance(each, dict) and "filename" in each for each in files):
            yield from (
                (name, (each["filename"], each.get("content", ""), each.get("type"))) for each in files
            )
        else:
            yield name, (None, as_text(value))
