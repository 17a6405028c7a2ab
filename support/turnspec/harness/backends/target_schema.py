"""The keys of turnspec.toml, and how a mistake in one is put into words."""

from collections.abc import Collection, Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from turnspec.harness.drivers.custom.description import Setup, Shapes, Store, TurnRequest
from turnspec.harness.page.controls import Controls

FORMAT = 1
LATEST_EDITION = 3
_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Mistake(Exception):
    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{key}: {problem}")


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)


class Tool(_Table):
    name: _Text
    arguments: dict[str, Any] = {}
    via: list[_Text] = []


class _FirstRequest(_Table):
    route: _Text
    body: dict[str, Any] | None = None
    form: dict[str, str | int] | None = None


class Login(_FirstRequest):
    token: _Text | None = None


class Conversation(_FirstRequest):
    id: _Text


class OtherUser(_Table):
    """Its other keys are fields of the login."""

    model_config = ConfigDict(extra="allow")

    guest: bool = False  # whether the backend takes each new visitor for a new user
    headers: dict[str, _Text] = {}
    body: dict[str, Any] = {}
    form: dict[str, str | int] = {}


_TABLES: dict[str, type[BaseModel]] = {
    "page": Controls,
    "approval_tool": Tool,
    "tool": Tool,
    "login": Login,
    "conversation": Conversation,
    "setup": Setup,
    "requests": TurnRequest,
    "store": Store,
    "shapes": Shapes,
}
_NEVER_STRAY = {"setup", "requests", "store", "shapes"}  # tables, whose names a route or a header may have


class TargetFile(_Table):
    format: Annotated[int, Field(ge=1)] = FORMAT
    edition: Annotated[int, Field(ge=1)] | None = None
    name: _Text | None = None
    url: _Text
    protocol: _Text | None = None
    driver: _Text | None = None
    transport: _Text | None = None
    sends: _Text | None = None
    provider_host: _Text = "127.0.0.1"
    tools_port: Annotated[int, Field(ge=1, le=65535)] | None = None
    provider_port: Annotated[int, Field(ge=1, le=65535)] | None = None
    command: _Text | Annotated[list[str], Field(min_length=1)] | None = None
    replicas: Annotated[int, Field(ge=1, le=8)] = 1
    allow_hosts: list[_Text] = []
    redis: bool = False
    ready: _Text | None = None
    start_seconds: _Seconds = 300
    patience_seconds: _Seconds = 10
    side_by_side: bool = True
    proxy_idle_seconds: _Seconds | None = None
    provider_silence_seconds: _Seconds | None = None
    dialects_model: _Text | None = None
    capabilities: list[_Text] | None = None
    workspace: _Text | None = None
    tool: Tool | None = None
    approval_tool: Tool | None = None
    other_user: OtherUser | None = None
    login: Login | None = None
    conversation: Conversation | None = None
    page: Controls | None = None
    setup: list[Setup] = []
    requests: dict[str, TurnRequest] = {}
    store: Store | None = None
    shapes: Shapes = Field(default_factory=Shapes)
    models: dict[_Text, _Text] = {}
    frames: dict[str, Any] = {}  # each is checked as JMESPath
    side_calls: dict[_Text, str | dict[str, Any]] = {}
    routes: dict[str, _Text] = {}
    headers: dict[str, _Text] = {}
    body: dict[str, Any] = {}
    environment: dict[str, str | int] = {}
    expected_failures: dict[_Text, _Text] = {}

    @classmethod
    def read(cls, table: Mapping[str, Any]) -> Self:
        if isinstance(found := table.get("format"), int) and found > FORMAT:
            raise Mistake("format", f"this turnspec reads format {FORMAT}, not {found}. Upgrade turnspec.")
        if isinstance(found := table.get("edition"), int) and found > LATEST_EDITION:
            raise Mistake(
                "edition",
                f"this turnspec knows editions up to {LATEST_EDITION}, not {found}. Upgrade turnspec.",
            )
        _refuse_strays(table)
        try:
            return cls.model_validate(table)
        except ValidationError as invalid:
            # A misspelt key also shows as a missing one. The misspelling is the more useful to report.
            problem = min(invalid.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        place = [str(name + 1 if isinstance(name, int) else name) for name in problem["loc"]]
        key = ".".join(place[: {"command": 1, "requests": 4, "setup": 4, "store": 3}.get(place[0], 2)])
        if key == "setup":
            raise Mistake(key, "each request is a table, headed [[setup]].")
        if problem["type"] == "extra_forbidden":
            raise unknown(key, "key", place[-1], (_TABLES[place[0]] if len(place) > 1 else cls).model_fields)
        if problem["type"] == "missing":
            raise Mistake(key, "this key is required.")
        if problem["type"] in {"model_type", "dict_type"}:
            raise Mistake(key, f"this should be a table, headed [{key}].")
        raise Mistake(key, f"{problem['msg'].replace('Input', 'this').replace('String', 'this')}.")


def unknown(key: str, kind: str, name: str, valid: Collection[str]) -> Mistake:
    nearest = "".join(f' The nearest is "{near}".' for near in get_close_matches(name.lower(), valid, 1, 0))
    return Mistake(key, f'there is no {kind} "{name}".{nearest}')


def _refuse_strays(table: Mapping[str, Any]) -> None:
    """Catches a top-level key that was added at the end of the file, where TOML puts it in the last table."""
    own_keys = {name: set(shape.model_fields) for name, shape in _TABLES.items()}
    own_keys |= {"frames": {"conversation"}, "routes": {"login", "conversation"}}  # a driver's own routes
    for name in (*own_keys, "headers", "environment", "expected_failures", "models"):
        inner = table.get(name)
        for key in inner if isinstance(inner, dict) else ():
            if key in TargetFile.model_fields.keys() - _NEVER_STRAY and key not in own_keys.get(name, ()):
                raise Mistake(f"{name}.{key}", "this key belongs above the first [table] in the file.")
