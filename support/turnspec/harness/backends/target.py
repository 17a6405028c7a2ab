"""Someone else's backend: where it is, how to speak to it, and what it claims."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from turnspec.harness.capabilities import CAPABILITIES, with_implied
from turnspec.harness.drivers.contract import ContractDriver
from turnspec.harness.drivers.custom.description import Setup
from turnspec.harness.drivers.driver import Driver

_CREDENTIAL = re.compile("auth|cookie|key|secret|token|passw", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class FirstRequest:
    """A request to make before others: a login, or the opening of a conversation."""

    route: str  # a path or a URL, after its method unless that is POST
    body: Mapping[str, Any] | None = field(default=None, repr=False)
    form: Mapping[str, Any] | None = field(default=None, repr=False)
    find: str | None = None  # where the token or the id is in the reply, as JMESPath


@dataclass(frozen=True, kw_only=True)
class OtherUser:
    """What a second person sends in place of the reader's own headers, and of the fields of the login."""

    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    login: Mapping[str, Any] = field(default_factory=dict, repr=False)


@dataclass(frozen=True, kw_only=True)
class Target:
    """The backend must send its model calls to the scripted provider, on loopback at `provider_port`.

    With a `command`, the suite starts the backend in `folder` and tells it that address itself. Then
    `{port}` in `url` is a free port, and the command and its environment may hold `{port}` and `{provider}`.
    """

    url: str
    provider_port: int = 0
    name: str | None = None
    driver: type[Driver] = ContractDriver
    routes: Mapping[str, str] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    body: Mapping[str, Any] = field(default_factory=dict, repr=False)  # added to each question's request
    secrets: Sequence[str] = field(default=(), repr=False)  # values that no report may show
    capabilities: frozenset[str] | None = None  # None claims what the driver does
    tool: str | None = None  # a harmless tool of the backend's, for the model to call
    tool_arguments: Mapping[str, Any] = field(default_factory=dict)
    workspace: Path | None = None  # where the backend's `readFile` looks
    command: Sequence[str] = ()
    replicas: int = 1  # copies of the command, each on a port of its own, behind the `url`
    debug: bool = False  # whether the command has the terminal, and the suite waits for as long as it takes
    folder: Path | None = None
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)
    allow_hosts: Sequence[str] = ()  # those that the command may really reach; `*` stands for anything
    redis: bool = False  # whether the command gets a private Redis, as REDIS_URL
    ready: str | None = None  # a path that succeeds once the backend is ready; by default, any reply will do
    start_seconds: float = 300
    patience_seconds: float = 10
    expected_failures: Mapping[str, str] = field(default_factory=dict)  # a scenario's name, and the reason
    side_by_side: bool = True  # whether scenarios may share it
    edition: int | None = None  # the promises of later ones are left out
    proxy_idle_seconds: float | None = None
    provider_silence_seconds: float | None = None  # after which the backend gives up on its provider
    dialects_model: str | None = None  # a model that it calls through Chat Completions
    provider_host: str = "127.0.0.1"
    login: FirstRequest | None = None
    setup: Sequence[Setup] = field(default=(), repr=False)
    conversation: FirstRequest | None = None
    side_calls: Mapping[str, str] = field(default_factory=dict)  # words that such a call holds, and its reply
    models: Mapping[str, str] = field(default_factory=dict)  # a name for a kind of call, and words it holds
    via: Mapping[str, Sequence[str]] = field(default_factory=dict)  # a tool, and the calls that lead to it
    other_user: OtherUser | None = None
    approval_tool: str | None = None  # a harmless tool whose calls the backend holds for approval
    approval_arguments: Mapping[str, Any] = field(default_factory=dict)
    tools_port: int = 0  # where the suite serves its tools; a free one if the command is told of them

    @property
    def serves_tools(self) -> bool:
        told = " ".join([*self.command, *self.environment.values()])
        return bool(self.tools_port) or "{tools}" in told or "{mcp}" in told

    @property
    def is_a_page(self) -> bool:
        return self.driver.transport == "page"

    def offers(self) -> frozenset[str]:
        """All that a scenario's `@needs` tags may ask of it."""
        return self.claims() | ({"page"} if self.is_a_page else set())

    def claims(self) -> frozenset[str]:
        is_listed = self.capabilities is not None
        keys = {name: row.key for name, row in CAPABILITIES.items() if row.key and row.key.is_in(self)}
        by_key = {name for name, key in keys.items() if not (is_listed and key.has_other_uses)}
        return with_implied(
            by_key | (self.driver.capabilities if self.capabilities is None else self.capabilities)
        )

    def hidden(self) -> list[str]:
        """The secrets, and whatever else looks like one: a password in the URL, a header that holds a key."""
        login = {**(self.login.body or {}), **(self.login.form or {})} if self.login else {}
        keys = [value.split(" ")[-1] for name, value in self.headers.items() if _CREDENTIAL.search(name)]
        keys += (str(value) for name, value in login.items() if _CREDENTIAL.search(name))
        keys += as_other_user(self).hidden() if self.other_user else ()
        return [*self.secrets, *keys, unquote(urlsplit(self.url).password or "")]


def as_other_user(target: Target) -> Target:
    other, login = target.other_user or OtherUser(), target.login
    if login and login.form is not None:
        login = replace(login, form={**login.form, **other.login})
    elif login and other.login:
        login = replace(login, body={**(login.body or {}), **other.login})
    headers, setup = _shared_headers(target) | dict(other.headers), [it for it in target.setup if it.keep]
    return replace(target, headers=headers, login=login, setup=setup, other_user=None)


def as_signed_out(target: Target) -> Target:
    return replace(target, headers=_shared_headers(target), login=None)


def _shared_headers(target: Target) -> dict[str, str]:
    personal = {name.lower() for name in target.other_user.headers} if target.other_user else set()
    return {name: text for name, text in target.headers.items() if name.lower() not in personal}
