"""Reading turnspec.toml."""

import inspect
import json
import os
import re
import tomllib
from pathlib import Path
from typing import Any

from dotenv import dotenv_values

from turnspec._errors import UsageError
from turnspec._loading import load_object
from turnspec._urls import is_web_address
from turnspec.harness._backends.target import Target
from turnspec.harness._backends.target_schema import Mistake, TargetFile, unknown
from turnspec.harness._capabilities import CLAIMABLE
from turnspec.harness._drivers.driver import Driver
from turnspec.harness._drivers.protocols import PROTOCOLS

FILE_NAME = "turnspec.toml"
PROVIDER_PORT = 4020  # as for `turnspec provider`, so that one setting in the backend serves both
_VARIABLE = re.compile(r"\$\{(\w+)\}")


def load_target(path: str | Path) -> Target:
    """Raises UsageError, naming the key at fault. Paths and modules in the file are found beside it."""
    path = Path(path)
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return _target(TargetFile.read(table), path.resolve().parent)
    except OSError as error:
        raise UsageError(
            f"{error.filename}: {error.strerror}. `turnspec init` writes a first one."
        ) from error
    except UnicodeDecodeError as error:
        raise UsageError(
            f"{path}: it is not UTF-8 text, or its .env file is not. Save it as UTF-8."
        ) from error
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}: it is not valid TOML: {error}") from error
    except (Mistake, UsageError) as error:
        raise UsageError(f"{path}: {error}") from error


class _Secrets:
    """Fills in `${NAME}`, and remembers what it put there."""

    def __init__(self, folder: Path) -> None:
        files = [dotenv_values(folder / name, encoding="utf-8-sig") for name in (".env", ".env.local")]
        self._variables = {**files[0], **files[1], **os.environ}
        self.used: list[str] = []

    def fill(self, key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: self.fill(f"{key}.{name}", inner) for name, inner in value.items()}
        if isinstance(value, list):
            return [self.fill(key, inner) for inner in value]
        return (
            _VARIABLE.sub(lambda found: self._value(key, found[1]), value)
            if isinstance(value, str)
            else value
        )

    def _value(self, key: str, name: str) -> str:
        if not (value := (self._variables.get(name) or "").strip()):
            raise Mistake(key, f"the environment variable {name} is not set.")
        self.used.append(value)
        return value


def _target(file: TargetFile, folder: Path) -> Target:
    driver, secrets = _driver(file, folder), _Secrets(folder)
    target = Target(
        url=secrets.fill("url", file.url),
        provider_port=file.provider_port or (0 if file.command else PROVIDER_PORT),
        name=file.name,
        driver=driver,
        routes=file.routes,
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
        redis=file.redis,
        ready=file.ready,
        start_seconds=file.start_seconds,
        patience_seconds=file.patience_seconds,
        expected_failures=file.expected_failures,
        edition=file.edition,
    )
    _check_requests(target)
    _check_routes(target)
    _check_surroundings(target)
    _check_claims(target)
    return target


def _driver(file: TargetFile, folder: Path) -> type[Driver]:
    if file.driver is None:
        if (protocol := (file.protocol or "turnspec").lower()) not in PROTOCOLS:
            raise unknown("protocol", "protocol", protocol, PROTOCOLS)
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
    for key, fields in {"body": target.body, "tool.arguments": target.tool_arguments}.items():
        try:
            json.dumps(fields, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise Mistake(key, "JSON has no dates, times or infinities. Put the value in quotes.") from error


def _check_routes(target: Target) -> None:
    for route in target.routes:
        if route not in target.driver.routes:
            raise unknown(f"routes.{route}", "route", route, target.driver.routes)
        own = re.findall(r"\{(\w+)\}", target.driver.routes[route])
        for name in re.findall(r"\{(\w+)\}", target.routes[route]):
            if name not in (valid := {"runId", "threadId", *own}):
                raise unknown(f"routes.{route}", "placeholder", name, valid)


def _check_surroundings(target: Target) -> None:
    for_a_command = {"url": "{port}" in target.url, "redis": target.redis, "environment": target.environment}
    for key, given in for_a_command.items():
        if given and not target.command:
            raise Mistake(key, f"{'{port}' if key == 'url' else 'this'} is for a backend that has a command.")
    if target.workspace and not target.workspace.is_dir():
        raise Mistake("workspace", f"{target.workspace} is not a folder.")


def _check_claims(target: Target) -> None:
    """A claim that nothing could put to the test would otherwise be reported as unsupported."""
    needs = {
        "tools": (target.tool or target.workspace, "a [tool] table or a workspace"),
        "workspace": (target.workspace, "a workspace"),
        "restart": (target.command, "a command"),
    }
    for claim in sorted(target.claims()):
        if claim not in CLAIMABLE:
            raise unknown("capabilities", "capability", claim, CLAIMABLE)
        if not target.driver.can_check(claim):
            raise Mistake("capabilities", f'{target.driver.__name__} has no way to check "{claim}".')
        given, needed = needs.get(claim, (True, ""))
        if not given:
            raise Mistake("capabilities", f'"{claim}" needs {needed}.')
