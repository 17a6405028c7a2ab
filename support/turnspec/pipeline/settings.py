"""Every setting and limit, read once from the environment, `.env` and `.env.local`."""

import json
import logging
import os
import re
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal

from platformdirs import user_data_path
from pydantic import (
    AfterValidator,
    AliasChoices,
    BeforeValidator,
    DirectoryPath,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from turnspec.common.env_files import CURLY_ADVICE, ENV_FILES, check_env_files, has_curly_quotes
from turnspec.common.errors import UsageError
from turnspec.common.validation import problem_of

logger = logging.getLogger("turnspec")


def _runnable(command: list[str]) -> list[str]:
    if not command[0] or "\0" in "".join(command):
        raise ValueError("a command starts with a program, and holds no NUL")
    return command


def _in_full(path: str | Path) -> Path:
    try:
        return Path(path).expanduser().absolute()
    except RuntimeError as error:
        raise ValueError(f"the ~ in {path} names no home folder") from error


def _from_json(value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        if has_curly_quotes(value):
            raise ValueError(f"it {CURLY_ADVICE}") from None
        raise


def _plain_number(name: str, text: str) -> str:
    """Reads 10,000 and 4 MiB, as the manual prints them. 1,5 and 4 MB could mean two things, and are left."""
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?", text):
        return text.replace(",", "")
    if name.endswith("_bytes") and (size := re.fullmatch(r"(\d{1,9}) ?([kmg])ib", text.lower())):
        return str(int(size[1]) * {"k": _KIB, "m": _MIB, "g": _KIB * _MIB}[size[2]])
    return text


_PREFIX = "TURNSPEC_"
_READ_ELSEWHERE = frozenset({"TURNSPEC_RECORDINGS"})
_KIB, _MIB = 1024, 1024 * 1024
_HTTP = r"^https?://\S+$"
_Agents = Annotated[
    dict[str, Annotated[list[str], Field(min_length=1), AfterValidator(_runnable)]],
    NoDecode,
    BeforeValidator(_from_json),
]
_ProviderId = Annotated[
    Literal["openai", "openai-chat", "anthropic", "agent"], BeforeValidator(lambda name: str(name).lower())
]
_Names = Annotated[
    list[Annotated[str, Field(pattern=r"^\w+$")]],
    NoDecode,
    BeforeValidator(lambda value: value.replace(",", " ").split() if isinstance(value, str) else value),
]
_Origins = Annotated[
    list[Annotated[str, AfterValidator(lambda origin: origin.rstrip("/"))]],
    NoDecode,
    BeforeValidator(
        lambda value: value.lower().replace(",", " ").split() if isinstance(value, str) else value
    ),
]


def _named(*variables: str, pattern: str | None = None) -> Any:
    return Field(default=None, validation_alias=AliasChoices(*variables), pattern=pattern)


class Settings(BaseSettings):
    """A field is set by `TURNSPEC_` and its name in capitals, unless it names its own variables."""

    model_config = SettingsConfigDict(
        env_prefix=_PREFIX,
        env_file=ENV_FILES,
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
        frozen=True,
        allow_inf_nan=False,
    )

    redis_url: SecretStr | None = _named("redis_url")
    convex_url: str | None = _named("convex_url", "convex_self_hosted_url", pattern=_HTTP)
    convex_deploy_key: SecretStr | None = _named("convex_deploy_key", "convex_self_hosted_admin_key")
    openai_api_key: SecretStr | None = _named("openai_api_key")
    openai_base_url: str | None = _named("openai_base_url", pattern=_HTTP)
    anthropic_api_key: SecretStr | None = _named("anthropic_api_key")
    anthropic_base_url: str | None = _named("anthropic_base_url", pattern=_HTTP)

    data_dir: Annotated[Path, BeforeValidator(_in_full)] = Field(
        default_factory=lambda: user_data_path("turnspec")
    )
    workspace: Annotated[DirectoryPath, BeforeValidator(_in_full)] | None = None
    api_key: SecretStr | None = None
    cors_origins: _Origins = []
    key_prefix: str = "codex"
    agents: _Agents = {}
    agent_env: _Names = []
    tools: str | None = None
    model_factory: str | None = None
    instructions: str | None = None
    default_model: str = "claude-haiku-4.5"
    default_provider: _ProviderId | None = None

    max_body_bytes: PositiveInt = 4 * _MIB
    max_attachment_bytes: PositiveInt = 3_000_000  # as base64, it fits in a body
    max_item_bytes: PositiveInt = 16 * _MIB
    max_frame_bytes: PositiveInt = 16 * _MIB
    max_line_bytes: Annotated[int, Field(ge=1024)] = 16 * _MIB
    max_tool_output_bytes: Annotated[int, Field(ge=256)] = 64 * _KIB
    max_history_bytes: PositiveInt = 512 * _KIB
    max_model_calls: PositiveInt = 50
    max_retries: Annotated[int, Field(ge=0)] = 2
    max_running: PositiveInt = 256
    max_waiting: PositiveInt = 10_000
    tool_seconds: PositiveFloat = 30
    agent_seconds: PositiveFloat = 600
    agent_grace_seconds: Annotated[float, Field(gt=0, le=2)] = 1  # a draining worker waits 3 s for endings
    silence_seconds: PositiveFloat = 120
    lease_seconds: PositiveFloat = 10
    log_seconds: PositiveFloat = 3600
    drain_seconds: PositiveFloat = 25
    keep_alive_seconds: PositiveFloat = 15

    @model_validator(mode="before")
    @classmethod
    def _as_people_type_them(cls, values: dict[str, Any]) -> dict[str, Any]:
        trimmed = {name: value.strip() if isinstance(value, str) else value for name, value in values.items()}
        for name, field in cls.model_fields.items():
            if field.annotation in {int, float} and isinstance(trimmed.get(name), str):
                trimmed[name] = _plain_number(name, trimmed[name])
        return {name: value for name, value in trimmed.items() if value != ""}

    def secrets(self) -> list[str]:
        return [value.get_secret_value() for _, value in self if isinstance(value, SecretStr)]


def reveal(secret: SecretStr | None) -> str | None:
    return secret.get_secret_value() if secret else None


def load_settings() -> Settings:
    known = _variables()
    given = check_env_files(Path(), lambda name: name in known or name.startswith(_PREFIX))
    given |= {name.upper() for name, value in os.environ.items() if value}
    settings = _validated()
    for name in sorted(given - known - _READ_ELSEWHERE):
        if name.startswith(_PREFIX):
            _report_unknown(name, known, settings)
    return settings


def _variables() -> set[str]:
    names: set[str] = set()
    for name, field in Settings.model_fields.items():
        alias = field.validation_alias
        names.update(map(str, alias.choices) if isinstance(alias, AliasChoices) else [_PREFIX + name])
    return {name.upper() for name in names}


def _report_unknown(name: str, known: set[str], settings: Settings) -> None:
    """Only a warning, since the user's own tools, and Kubernetes, also set names that begin with ours."""
    by_ending = {each.removeprefix(_PREFIX): each for each in known}
    ending = name.removeprefix(_PREFIX)
    if settings.api_key is None and get_close_matches(ending, ["API_KEY"], cutoff=0.85):
        raise UsageError(f"{name} is not a setting, so there would be no key. Did you mean {_PREFIX}API_KEY?")
    nearest = "".join(f" Did you mean {by_ending[it]}?" for it in get_close_matches(ending, by_ending, n=1))
    logger.warning("%s is not a setting, and is ignored.%s", name, nearest)


def _validated() -> Settings:
    try:
        return Settings()
    except ValidationError as invalid:
        problem = invalid.errors()[0]
        name = str(problem["loc"][0])
        field = Settings.model_fields.get(name)
        variable = f"TURNSPEC_{name}" if field and not field.validation_alias else name
        why = problem_of(problem).why
        if problem["type"] == "int_parsing" and name.endswith("_bytes"):
            why = "give a number of bytes, or of KiB, MiB or GiB"
        raise UsageError(f"{variable.upper()} is not valid: {why}") from None
