"""Reading turnspec.toml."""

import inspect
import json
import os
import re
import tomllib
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx
from dotenv import dotenv_values

from turnspec.common.env_files import CURLY_ADVICE, ENV_FILES, check_env_files, has_curly_quotes
from turnspec.common.errors import UsageError
from turnspec.common.loading import load_object
from turnspec.common.loopback import is_loopback
from turnspec.common.urls import is_web_address
from turnspec.harness.backends.isolation.hosts import HostPolicy
from turnspec.harness.backends.target import FirstRequest, OtherUser, Target, as_other_user
from turnspec.harness.backends.target_custom import (
    check_expression,
    check_routes_and_placeholders,
    custom_driver,
    described_requests,
    with_packaged_description,
    with_shows,
)
from turnspec.harness.backends.target_schema import Conversation, Login, Mistake, TargetFile, unknown
from turnspec.harness.capabilities import CAPABILITIES
from turnspec.harness.drivers.ai_sdk.driver import AiSdkDriver
from turnspec.harness.drivers.custom.description import Setup
from turnspec.harness.drivers.custom.driver import CustomDriver
from turnspec.harness.drivers.driver import Driver, configured
from turnspec.harness.drivers.protocols import DESCRIBED, PROTOCOLS
from turnspec.harness.page.driver import PageDriver
from turnspec.replay import known_provider

FILE_NAME = "turnspec.toml"
PROVIDER_PORT = 4020  # as for `turnspec provider`, so that one setting in the backend serves both
_AS_WRITTEN = {
    *("name", "edition", "redis", "ready", "provider_host", "models", "dialects_model", "expected_failures"),
    *("side_by_side", "start_seconds", "patience_seconds", "proxy_idle_seconds", "provider_silence_seconds"),
    "replicas",
}
SENDS = ("both", "last", "history")
_VARIABLE = re.compile(r"\$\{(\w+)\}")


def load_target(path: str | Path) -> Target:
    """Raises UsageError, naming the key at fault. Paths and modules in the file are found beside it."""
    path = Path(path)
    try:
        return target_of(_parsed(path.read_text(encoding="utf-8-sig")), path.resolve().parent)
    except OSError as error:
        raise UsageError(
            f"{error.filename}: {error.strerror}. `turnspec init` writes a first one."
        ) from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{path}: it is not UTF-8 text. Save it as UTF-8.") from error
    except (Mistake, UsageError) as error:
        raise UsageError(f"{path}: {error}") from error


def _parsed(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        # A string that is closed with a curly quote is noticed only at the end of its line, or of the file.
        place = re.search(r"at line (\d+)", str(error))
        number = int(place[1]) if place else text.rstrip().count("\n") + 1
        if has_curly_quotes(text.split("\n")[number - 1]):
            raise UsageError(f"line {number} {CURLY_ADVICE}") from error
        raise UsageError(f"it is not valid TOML: {error}") from error


class _Secrets:
    """Fills in `${NAME}`, and remembers what it put there."""

    def __init__(self, folder: Path, file: TargetFile) -> None:
        wanted = {name.upper() for name in _VARIABLE.findall(repr(file)) if name not in os.environ}
        check_env_files(folder, wanted.__contains__)
        files = [dotenv_values(folder / name, encoding="utf-8-sig") for name in ENV_FILES]
        self._variables = {**files[0], **files[1], **os.environ}
        self.used: list[str] = []

    def fill(self, key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: self.fill(f"{key}.{name}", inner) for name, inner in value.items()}
        if isinstance(value, list):
            return [self.fill(key, inner) for inner in value]
        return _VARIABLE.sub(partial(self._value, key), value) if isinstance(value, str) else value

    def _value(self, key: str, found: re.Match[str]) -> str:
        if not (value := (self._variables.get(found[1]) or "").strip()):
            raise Mistake(key, f"the environment variable {found[1]} is not set.")
        self.used.append(value)
        is_in_a_query = "route" in key and re.search(r"[?&][\w.-]+=$", found.string[: found.start()])
        return quote(value, safe="%") if is_in_a_query else value


def target_of(table: dict[str, Any], folder: Path) -> Target:
    """Raises Mistake."""
    file = TargetFile.read(with_packaged_description(table))
    secrets = _Secrets(folder, file)
    driver = _sending(
        file.sends, _page_driver(file, secrets) or with_shows(_driver(file, folder, secrets), file)
    )
    target = Target(
        **file.model_dump(include=_AS_WRITTEN),
        url=re.sub(r"(?i)^ws", "http", secrets.fill("url", file.url)),
        tools_port=file.tools_port or 0,
        provider_port=file.provider_port or (0 if file.command else PROVIDER_PORT),
        driver=driver,
        routes=secrets.fill("routes", file.routes),
        headers=secrets.fill("headers", file.headers),
        body=secrets.fill("body", file.body),
        secrets=secrets.used,
        capabilities=None if file.capabilities is None else frozenset(map(str.lower, file.capabilities)),
        tool=file.tool.name if file.tool else None,
        tool_arguments=file.tool.arguments if file.tool else {},
        workspace=folder / Path(file.workspace).expanduser() if file.workspace else None,
        command=["/bin/sh", "-c", file.command] if isinstance(file.command, str) else file.command or (),
        folder=folder,
        environment=secrets.fill("environment", {name: str(text) for name, text in file.environment.items()}),
        allow_hosts=[*map(_allowed_host, file.allow_hosts)],
        other_user=_other_user(file, secrets),
        approval_tool=file.approval_tool.name if file.approval_tool else None,
        approval_arguments=file.approval_tool.arguments if file.approval_tool else {},
        login=_first_request("login", file.login, secrets),
        setup=[Setup(**secrets.fill("setup", each.model_dump())) for each in file.setup],
        conversation=_first_request("conversation", file.conversation, secrets),
        via={tool.name: tool.via for tool in (file.tool, file.approval_tool) if tool and tool.via},
        side_calls={
            words: reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False, default=str)
            for words, reply in file.side_calls.items()
        },
    )
    _check_requests(target)
    _check_other_user(target, is_guest=bool(file.other_user and file.other_user.guest))
    check_routes_and_placeholders(target)
    _check_command_and_workspace(target)
    _check_claims(target)
    return target


def _allowed_host(host: str) -> str:
    if not (re.fullmatch(r"[\w*.-]+", host, re.ASCII) or re.fullmatch(r"(?i)([\da-f]*:){2}[\da-f:.]*", host)):
        raise Mistake("allow_hosts", 'give each host alone, as "search.example.com" or "*.example.com".')
    if provider := known_provider(host):
        raise Mistake("allow_hosts", f"{host} is {provider.name}'s, and no call is passed on to a provider.")
    return host


def _first_request(key: str, table: Login | Conversation | None, secrets: _Secrets) -> FirstRequest | None:
    if table is None:
        return None
    if table.body is not None and table.form is not None:
        raise Mistake(key, "give either a body or a form, not both.")
    name, find = ("token", table.token) if isinstance(table, Login) else ("id", table.id)
    if find:
        check_expression(f"{key}.{name}", find)
    return FirstRequest(**secrets.fill(key, table.model_dump(include={"route", "body", "form"})), find=find)


def _other_user(file: TargetFile, secrets: _Secrets) -> OtherUser | None:
    if (table := file.other_user) is None:
        return None
    login = {**(table.model_extra or {}), **table.body, **table.form}
    return OtherUser(
        headers=secrets.fill("other_user.headers", table.headers), login=secrets.fill("other_user", login)
    )


def _check_other_user(target: Target, *, is_guest: bool) -> None:
    """The other user must differ from the reader, or the backend would be blamed for trusting them."""
    if target.other_user is None:
        return
    fields = {**(target.login.body or {}), **(target.login.form or {})} if target.login else {}
    for name in target.other_user.login:
        if name in TargetFile.model_fields and name not in fields:
            raise Mistake(f"other_user.{name}", "this key belongs above the first [table] in the file.")
        if not target.login:
            raise Mistake(f"other_user.{name}", "there is no [login]. A header goes in [other_user.headers].")
        if name not in fields:
            raise unknown(f"other_user.{name}", "field of the login called", name, fields)
    for key, request in described_requests(target).items():
        for name in (each for each in request.headers if each in httpx.Headers(target.other_user.headers)):
            raise Mistake(f"{key}.headers.{name}", "this differs by user, so it belongs in [headers].")
    other = as_other_user(target)
    try:
        _check_requests(other)
    except Mistake as mistake:
        raise Mistake("other_user", str(mistake)) from mistake
    is_alike = httpx.Headers(other.headers) == httpx.Headers(target.headers) and other.login == target.login
    if is_alike and not is_guest:
        mend = "Give other headers or values for [login], or guest = true if each visitor is a new user."
        raise Mistake("other_user", f"this is the reader again. {mend}")


def _page_driver(file: TargetFile, secrets: _Secrets) -> type[Driver] | None:
    if (file.protocol or "").lower() != "page":
        if file.page:
            raise Mistake("page", 'this is for protocol = "page".')
        return None
    if file.page is None:
        raise Mistake("page", "this table is required. `turnspec init --page URL` writes it.")
    for key in ("driver", "transport", "frames", "body", "requests", "store", "conversation", "other_user"):
        if getattr(file, key):
            raise Mistake(key, "a page has no use for this.")
    controls = secrets.fill("page", file.page.model_dump(exclude_none=True))
    secrets.used += controls["sign_in"][-1:]  # the password
    policy = HostPolicy([*map(_allowed_host, file.allow_hosts)])  # the page may reach what its backend may
    policy.is_ready = True
    reopens = "store" in map(str.lower, file.capabilities or ())
    return configured(PageDriver, controls=controls, permits=policy.permits, reopens=reopens)


def _sending(sends: str | None, driver: type[Driver]) -> type[Driver]:
    if sends is None:
        return driver
    if not issubclass(driver, AiSdkDriver):
        raise Mistake("sends", 'this is for protocol = "ai-sdk".')
    if sends.lower() not in SENDS:
        raise Mistake("sends", f"this is one of {', '.join(SENDS)}.")
    return configured(driver, sends=sends.lower())


def _driver(file: TargetFile, folder: Path, secrets: _Secrets) -> type[Driver]:
    if (file.protocol or "").lower() == "custom" and not file.driver:
        return custom_driver(file, secrets.fill)
    described = file.model_fields_set & {"transport", "requests", "store", "shapes"}
    for key in sorted(described | ({"frames"} if file.frames.keys() - {"shows"} else set())):
        raise Mistake(key, 'this is for protocol = "custom".')
    if file.driver is None:
        if (protocol := (file.protocol or "turnspec").lower()) not in PROTOCOLS:
            raise unknown("protocol", "protocol", protocol, [*PROTOCOLS, *DESCRIBED, "page"])
        return PROTOCOLS[protocol]
    if file.protocol:
        raise Mistake("driver", "give either a driver or a protocol, not both.")
    driver = load_object(file.driver, setting="driver", folder=folder)
    if not (isinstance(driver, type) and issubclass(driver, Driver)):
        raise Mistake("driver", f"{file.driver} is not a subclass of turnspec.harness.Driver.")
    if inspect.isabstract(driver):
        raise Mistake(
            "driver", f"{file.driver} must define {' and '.join(sorted(driver.__abstractmethods__))}."
        )
    return driver


def _check_requests(target: Target) -> None:
    if not is_web_address(target.url.replace("{port}", "1")):
        raise Mistake("url", "this should look like http://127.0.0.1:3000.")
    for name, value in target.headers.items():
        if not (re.fullmatch(r"[\w-]+", name, re.ASCII) and value.isascii() and value.isprintable()):
            raise Mistake(f"headers.{name}", "a header's name is one word, and its value one line, in ASCII.")
    first = {"login": target.login, "conversation": target.conversation}
    bodies: dict[str, Any] = {f"{key}.body": request.body for key, request in first.items() if request}
    bodies |= {f"setup.{n}": [it.body, it.form, it.multipart] for n, it in enumerate(target.setup, 1)}
    if issubclass(target.driver, CustomDriver):
        _, requests, shapes, store = target.driver.description
        bodies |= {f"requests.{name}": each.model_dump() for name, each in requests.items()}
        bodies |= {"shapes": shapes.model_dump(), "store": store and store.model_dump()}
    for key, fields in {
        "body": target.body,
        "tool.arguments": target.tool_arguments,
        "approval_tool.arguments": target.approval_arguments,
        **bodies,
    }.items():
        try:
            json.dumps(fields, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise Mistake(key, "JSON has no dates, times or infinities. Put the value in quotes.") from error


def _check_command_and_workspace(target: Target) -> None:
    for_a_command = {"url": "{port}" in target.url, "redis": target.redis, "environment": target.environment}
    for_a_command["allow_hosts"] = bool(target.allow_hosts) and not target.is_a_page
    for key, given in for_a_command.items():
        if given and not target.command:
            raise Mistake(key, f"{'{port}' if key == 'url' else 'this'} is for a backend that has a command.")
    if target.replicas > 1 and not re.match(r"(?i)http://(127\.0\.0\.1|localhost):\{port\}", target.url):
        raise Mistake("replicas", "this needs a command, and a url that begins http://127.0.0.1:{port}.")
    if not (target.command or is_loopback(target.provider_host)):
        raise Mistake(
            "provider_host", "this needs a command, which is how the backend is given the run's key."
        )
    if target.workspace and not target.workspace.is_dir():
        raise Mistake("workspace", f"{target.workspace} is not a folder.")


def _check_claims(target: Target) -> None:
    """A claim that nothing could put to the test would otherwise be reported as unsupported."""
    for claim in sorted(target.claims()):
        if claim not in CAPABILITIES:
            raise unknown("capabilities", "capability", claim, CAPABILITIES)
        if not target.driver.can_check(claim):
            raise Mistake("capabilities", f'{target.driver.__name__} has no way to check "{claim}".')
        if (key := CAPABILITIES[claim].key) and key.required and not key.is_in(target):
            raise Mistake("capabilities", f'"{claim}" needs {key.required}.')
