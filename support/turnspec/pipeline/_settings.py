"""Every setting and limit, read once from the environment, `.env` and `.env.local`."""

import json
from pathlib import Path
from typing import Annotated, Any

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

from turnspec._errors import UsageError


def _runnable(command: list[str]) -> list[str]:
    if not command[0] or "\0" in "".join(command):
        raise ValueError("a command starts with a program, and holds no NUL")
    return command


def _in_full(path: str | Path) -> Path:
    try:
        return Path(path).expanduser().absolute()
    except RuntimeError as error:
        raise ValueError(f"the ~ in {path} names no home folder") from error


_KIB, _MIB = 1024, 1024 * 1024
_HTTP = r"^https?://\S+$"
_Agents = Annotated[
    dict[str, Annotated[list[str], Field(min_length=1), AfterValidator(_runnable)]],
    NoDecode,
    BeforeValidator(lambda value: json.loads(value) if isinstance(value, str) else value),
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
        env_prefix="TURNSPEC_",
        env_file=(".env", ".env.local"),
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

    max_body_bytes: PositiveInt = 4 * _MIB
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
    def _without_stray_spaces(cls, values: dict[str, Any]) -> dict[str, Any]:
        trimmed = {name: value.strip() if isinstance(value, str) else value for name, value in values.items()}
        return {name: value for name, value in trimmed.items() if value != ""}

    def secrets(self) -> list[str]:
        return [value.get_secret_value() for _, value in self if isinstance(value, SecretStr)]


def reveal(secret: SecretStr | None) -> str | None:
    return secret.get_secret_value() if secret else None


def load_settings() -> Settings:
    try:
        return Settings()
    except UnicodeDecodeError as error:
        raise UsageError(".env or .env.local is not UTF-8 text: save it as UTF-8") from error
    except ValidationError as invalid:
        problem = invalid.errors()[0]
        name = str(problem["loc"][0])
        field = Settings.model_fields.get(name)
        variable = f"TURNSPEC_{name}" if field and not field.validation_alias else name
        why = problem["msg"].removeprefix("Value error, ")
        raise UsageError(f"{variable.upper()} is not valid: {why}") from None
