"""The parts of turnspec.toml that describe requests and frames: placeholders and JMESPath."""

import tomllib
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from turnspec.harness.backends.target import Target
from turnspec.harness.backends.target_schema import Mistake, TargetFile, unknown
from turnspec.harness.drivers.custom.description import (
    IN_PLACE_OF_ASK,
    QUESTION_PLACEHOLDERS,
    USUAL_METHODS,
    Description,
    Frames,
    Request,
    Store,
    TurnRequest,
)
from turnspec.harness.drivers.custom.driver import CustomDriver, described_driver
from turnspec.harness.drivers.driver import Driver, configured
from turnspec.harness.drivers.placeholders import merged, method_and_path, placeholders_in
from turnspec.harness.drivers.protocols import DESCRIBED
from turnspec.harness.drivers.searching import search
from turnspec.harness.drivers.transports import TRANSPORTS

_IN_PATHS = {"runId", "threadId", "prompt", "model", "token"}
_OF_A_TURN = {*_IN_PATHS, "messages", "history", "attachments", "null"}
_OF_AN_IMAGE = {f"image.{name}" for name in ("name", "type", "data", "url", "bytes")}
_ONLY_IN = {
    "requests.resume": {"cursor"},
    "requests.decide": {"callId", "decision", "decisions"},
    "requests.upload": _OF_AN_IMAGE,
    "shapes.attachment": _OF_AN_IMAGE,
    "shapes.answer": {"answer"},
    "shapes.allow": {"callId"},
    "shapes.deny": {"callId"},
}
_FIELDS = {
    **dict.fromkeys(("frames.tool_call", "frames.approval", "store.tool_call"), ("id", "name", "arguments")),
    **dict.fromkeys(("frames.tool_result", "store.tool_result"), ("id", "output")),
}
_IN_SETUP = {"token", "null", "port", "provider", "providerPort", "providerKey", "tools", "mcp", "scratch"}


def with_packaged_description(table: dict[str, Any]) -> dict[str, Any]:
    """A protocol that is itself a description lies beneath the file, which may change any part of it."""
    path = DESCRIBED.get(str(table.get("protocol")).strip().lower())
    if path is None or "driver" in table:
        return table
    whole: dict[str, Any] = merged(tomllib.loads(path.read_text(encoding="utf-8")), table)
    return whole | {"protocol": "custom"}


def custom_driver(file: TargetFile, fill: Callable[[str, Any], Any]) -> type[CustomDriver]:
    """`fill` puts in the secrets."""
    usual = "websocket" if file.url.lower().startswith("ws") else "sse"
    transport = _transport("transport", file.transport or usual)
    requests = dict(_requests(file, fill, transport))
    store = None
    if file.store:
        store = _placed("store", Store(**fill("store", file.store.model_dump())), requests["ask"])
        store.route = fill("routes", file.routes).get("store", store.route)
        for key, expression in store.model_dump(exclude=set(Request.model_fields), exclude_none=True).items():
            check_expression(f"store.{key}", expression)
        if store.parent and not store.id:
            raise Mistake("store.id", "this key is required beside `parent`.")
    return described_driver(transport, Description(_frames(file, transport), requests, file.shapes, store))


def _transport(key: str, name: str) -> str:
    if name.lower() not in (known := TRANSPORTS.keys() - {"page"}):
        raise unknown(key, "transport", name.lower(), known)
    return name.lower()


def _frames(file: TargetFile, transport: str) -> Frames:
    frames = ({} if TRANSPORTS[transport].has_frames else {"text": "raw"}) | file.frames
    frames.pop("shows", None)
    for key, expression in frames.items():
        if key not in Frames.model_fields:
            raise unknown(f"frames.{key}", "key", key, (*Frames.model_fields, "shows"))
        (_check_kept if key == "keep" else check_expression)(f"frames.{key}", expression)
    if not frames.keys() & {"text", "text_so_far"}:
        raise Mistake("frames.text", "this key is required: it says where the answer's words are.")
    return Frames.model_validate(frames)


def _requests(
    file: TargetFile, fill: Callable[[str, Any], Any], transport: str
) -> Iterator[tuple[str, TurnRequest]]:
    """Each is made whole, from [routes], [body] and what it has of `ask`."""
    given = {name: each.model_dump(exclude_unset=True) for name, each in file.requests.items()}
    for name in sorted(given.keys() - (names := USUAL_METHODS.keys() - {"store"})):
        raise unknown(f"requests.{name}", "request", name, names)
    short = {name: {"route": route} for name, route in file.routes.items() if name in names}
    given = merged(merged({"ask": {"route": "/"}}, fill("requests", given)), fill("routes", short))
    if file.body:
        given["ask"] = merged(given["ask"], {"body": fill("body", file.body)})
    if given.keys() >= {"subscribe", "listen"}:
        raise Mistake("requests.listen", "give either `subscribe` or `listen`, not both.")
    is_plain = bool(given.keys() & {"subscribe", "listen"})  # whether the reply to `ask` is no stream
    ask = TurnRequest(**given["ask"])
    for name, table in given.items():
        key, is_like_ask = f"requests.{name}", name in IN_PLACE_OF_ASK and "route" not in table
        request = TurnRequest(**(merged(given["ask"], table) if is_like_ask else table))
        request.transport = request.transport and _transport(f"{key}.transport", request.transport)
        if request.transport and (request.transport == "websocket") != (transport == "websocket"):
            raise Mistake(f"{key}.transport", "either every stream is a websocket, or none is.")
        if request.stays_open and transport != "websocket":
            raise Mistake(f"{key}.stays_open", 'this is for transport = "websocket".')
        asks = name in {"ask", *IN_PLACE_OF_ASK}
        if request.late and (request.keep or not ("listen" in given and (asks or name == "listen"))):
            raise Mistake(f"{key}.late", "this is for `listen`, or a question beside it that keeps nothing.")
        if request.keep and not (name in {"prepare", "upload"} or (asks and is_plain)):
            raise Mistake(f"{key}.keep", "nothing is kept from this reply. For a stream, use [frames.keep].")
        is_message = name == "stop" and transport == "websocket" and not request.route
        yield name, request if is_message else _placed(key, request, ask)


def _placed(key: str, request: Any, ask: Request) -> Any:
    """A request with no route of its own goes where the question does."""
    check_request(key, request)
    request.route = request.route or " ".join(method_and_path(ask.route))
    return request


def check_request(key: str, request: Request) -> None:
    if sum(each is not None for each in (request.body, request.form, request.multipart)) > 1:
        raise Mistake(key, "give only one of a body, a form and multipart. [body] is the body of `ask`.")
    if request.refused is not None:
        check_expression(f"{key}.refused", request.refused)
    _check_kept(f"{key}.keep", request.keep)


def _check_kept(key: str, places: object) -> None:
    if not isinstance(places, dict):
        raise Mistake(key, f"this should be a table, headed [{key}].")
    taken = _OF_A_TURN.union(_IN_SETUP, *_ONLY_IN.values()) - {"threadId"}
    for name, expression in places.items():
        if name in taken or not name.isidentifier():
            raise Mistake(f"{key}.{name}", "choose a name of one word, that no placeholder has.")
        check_expression(f"{key}.{name}", expression)


def described_requests(target: Target) -> dict[str, Request]:
    """Each by its key in the file."""
    if not issubclass(target.driver, CustomDriver):
        return {}
    _, requests, _, store = target.driver.description
    return {f"requests.{name}": each for name, each in requests.items()} | ({"store": store} if store else {})


def with_shows(driver: type[Driver], file: TargetFile) -> type[Driver]:
    if not isinstance(shows := file.frames.get("shows", {}), dict):
        raise Mistake("frames.shows", "this should be a table, headed [frames.shows].")
    for name, expression in shows.items():
        if name in Frames.model_fields:
            raise Mistake(f"frames.shows.{name}", "this key belongs above [frames.shows].")
        check_expression(f"frames.shows.{name}", expression)
    return configured(driver, shows=shows) if shows else driver


def check_expression(key: str, expression: object) -> None:
    import jmespath  # noqa: PLC0415 - only a described backend needs it

    if not (isinstance(expression, str) and expression.strip()):
        raise Mistake(key, "this should be JMESPath, in quotes.")
    try:
        nodes = [*_nodes_in(jmespath.compile(expression).parsed)]
        for call in (each for each in nodes if each["type"] == "function_expression"):
            search(f"{call['value']}({', '.join('@' * len(call['children']))})", {})  # its name and arity
    except jmespath.exceptions.JMESPathError as error:
        problem = str(error).splitlines()[0].removesuffix(", for expression:").removesuffix(":")
        raise Mistake(key, f"this is not JMESPath: {problem}.") from error
    named = {each["value"] for each in nodes if each["type"] == "key_val_pair"}
    is_whole = named and not any(each.get("value") == "merge" for each in nodes)
    if is_whole and not named >= {*(fields := _FIELDS.get(key, ()))}:
        raise Mistake(key, f"this should give {{{', '.join(fields)}}}.")


def _nodes_in(tree: Any) -> Iterator[Any]:
    yield tree
    for child in (each for each in tree["children"] if isinstance(each, dict)):
        yield from _nodes_in(child)


def check_routes_and_placeholders(target: Target) -> None:
    set_up: set[str] = set()
    used: dict[str, set[str]] = {}
    for number, request in enumerate(target.setup, 1):
        check_request(key := f"setup.{number}", request)
        used[key] = _only(key, request.placeholders, _IN_SETUP | set_up)
        set_up |= request.keep.keys()
    for route, path in target.routes.items():
        if route not in target.driver.routes:
            raise unknown(f"routes.{route}", "route", route, target.driver.routes)
        if not issubclass(target.driver, CustomDriver):
            valid = _IN_PATHS | set_up | placeholders_in(target.driver.routes[route])
            used[f"routes.{route}"] = _only(f"routes.{route}", placeholders_in(path), valid)
    if issubclass(target.driver, CustomDriver):
        used |= _placeholders_of(target.driver.description, target, set_up)
    in_headers = placeholders_in(target.headers) - placeholders_in([*target.secrets])
    used["headers"] = _only("headers", in_headers, {"token", "port", *set_up})
    for key, names in used.items():
        if "token" in names and not (target.login and target.login.find):
            raise Mistake(key, "{token} needs a [login] table that says where the token is.")


def _placeholders_of(description: Description, target: Target, set_up: set[str]) -> Mapping[str, set[str]]:
    of_others = {
        f"{role}.{name}" for role in ("previous", "replaced") for name in (*description.kept, "runId")
    }
    valid = _OF_A_TURN | set_up | description.kept | of_others
    used = {"body": placeholders_in(target.body)}
    used |= {f"routes.{name}": placeholders_in(path) for name, path in target.routes.items()}
    used |= {key: request.placeholders for key, request in described_requests(target).items()}
    used |= {f"shapes.{name}": placeholders_in(shape) for name, shape in description.shapes}
    given = {key: request.model_dump() for key, request in described_requests(target).items()}
    for key, value in (given | {"shapes.attachment": description.shapes.attachment}).items():
        if "image.bytes" in placeholders_in(_without_files(value)):
            raise Mistake(
                key, "{image.bytes} can only be the `content` beside a `filename`. Use {image.data}."
            )
    for key, names in used.items():
        _only(key, names, valid | _ONLY_IN.get(key.replace("routes.", "requests."), set()))
    if not QUESTION_PLACEHOLDERS & used["requests.ask"]:
        raise Mistake("body", 'nothing here holds the question. Add a field such as message = "{prompt}".')
    return used


def _without_files(value: Any) -> Any:
    if isinstance(value, dict):
        is_file = "filename" in value and value.get("content") == "{image.bytes}"
        return [_without_files(each) for name, each in value.items() if not (is_file and name == "content")]
    return [*map(_without_files, value)] if isinstance(value, list) else value


def _only(key: str, names: set[str], valid: Collection[str]) -> set[str]:
    for name in sorted(names - {*valid}):
        raise unknown(key, "placeholder", name, valid)
    return names
