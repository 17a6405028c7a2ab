"""The parts of turnspec.toml that describe requests and frames: placeholders and JMESPath."""

from turnspec.harness.backends.target import Target
from turnspec.harness.backends.target_schema import Mistake, TargetFile, unknown
from turnspec.harness.drivers.custom import (
    FRAME_KEYS,
    QUESTION_PLACEHOLDERS,
    CustomDriver,
    Frames,
    described_driver,
)
from turnspec.harness.drivers.driver import Driver
from turnspec.harness.drivers.placeholders import placeholders_in
from turnspec.harness.drivers.transports import TRANSPORTS

_IN_PATHS = {"runId", "threadId", "prompt", "model", "token"}
_IN_BODIES = {*_IN_PATHS, "messages", "history"}


def custom_driver(file: TargetFile) -> type[CustomDriver]:
    usual = "websocket" if file.url.lower().startswith("ws") else "sse"
    if (transport := (file.transport or usual).lower()) not in (known := TRANSPORTS.keys() - {"page"}):
        raise unknown("transport", "transport", transport, known)
    frames = ({} if TRANSPORTS[transport].has_frames else {"text": "raw"}) | file.frames
    frames.pop("shows", None)
    for key, expression in frames.items():
        if key not in FRAME_KEYS:
            raise unknown(f"frames.{key}", "key", key, (*FRAME_KEYS, "shows"))
        check_expression(f"frames.{key}", expression)
    if not frames.keys() & {"text", "text_so_far"}:
        raise Mistake("frames.text", "this key is required: it says where the answer's words are.")
    sends_history = bool({"history", "messages"} & {*placeholders_in(file.body)})
    return described_driver(transport, Frames(**frames), frozenset(file.routes), sends_history=sends_history)


def with_shows(driver: type[Driver], file: TargetFile) -> type[Driver]:
    if not isinstance(shows := file.frames.get("shows", {}), dict):
        raise Mistake("frames.shows", "this should be a table, headed [frames.shows].")
    for name, expression in shows.items():
        if name in FRAME_KEYS:
            raise Mistake(f"frames.shows.{name}", "this key belongs above [frames.shows].")
        check_expression(f"frames.shows.{name}", expression)
    return type(driver.__name__, (driver,), {"shows": shows, "__module__": __name__}) if shows else driver


def check_expression(key: str, expression: object) -> None:
    import jmespath  # noqa: PLC0415 - only a described backend needs it

    if not (isinstance(expression, str) and expression.strip()):
        raise Mistake(key, "this should be JMESPath, in quotes.")
    try:
        jmespath.search(expression, {"event": "", "data": {}, "raw": ""})
    except jmespath.exceptions.JMESPathTypeError:
        pass
    except jmespath.exceptions.JMESPathError as error:
        problem = str(error).splitlines()[0].removesuffix(", for expression:").removesuffix(":")
        raise Mistake(key, f"this is not JMESPath: {problem}.") from error


def check_routes_and_placeholders(target: Target) -> None:
    used = {f"routes.{route}": placeholders_in(path) for route, path in target.routes.items()}
    for route, path in target.routes.items():
        if route not in target.driver.routes:
            raise unknown(f"routes.{route}", "route", route, target.driver.routes)
        valid = _IN_PATHS | placeholders_in(target.driver.routes[route])
        for name in sorted(placeholders_in(path) - valid):
            raise unknown(f"routes.{route}", "placeholder", name, valid)
    if issubclass(target.driver, CustomDriver):
        used["body"] = placeholders_in(target.body)
        for name in sorted(used["body"] - _IN_BODIES):
            raise unknown("body", "placeholder", name, _IN_BODIES)
        if not QUESTION_PLACEHOLDERS & (used["body"] | used.get("routes.ask", set())):
            raise Mistake(
                "body", 'nothing here holds the question. Add a field such as message = "{prompt}".'
            )
    used["headers"] = placeholders_in(target.headers)
    for key, names in used.items():
        if "token" in names and not (target.login and target.login.find):
            raise Mistake(key, "{token} needs a [login] table that says where the token is.")
