"""Fixture files: what a model said, in its provider's own frames, and the Response that should come of it."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, takewhile
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, cast

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from turnspec.common.errors import UsageError
from turnspec.common.validation import first_problem
from turnspec.providers import Part
from turnspec.providers.catalogue import PROVIDERS
from turnspec.providers.models import api_id
from turnspec.replay._earlier_fixtures import reduce_events
from turnspec.replay._fixture_call import BrokenChunk, FixtureCall, ProviderId, calls_in

FORMAT = 1

_OUR_FIRST_EVENT = re.compile(r'"type":\s*"response_start"')


class FixtureError(UsageError, ValueError):
    """A fixture cannot be read. The message names the file and, where it can, the chunk."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Fixture:
    description: str
    provider: str
    model: str
    prompt: str | None
    expected_response: dict[str, Any]
    calls: list[FixtureCall]
    # A fixture for older servers holds our own events in place of model calls.
    event_chunks: list[str] = field(default_factory=list)


class _StreamConfig(BaseModel, defer_build=True):
    event_delay_ms: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0


class _File(BaseModel, defer_build=True):
    format: Annotated[int, Field(ge=1)] = FORMAT
    description: str = ""
    provider: Annotated[str, BeforeValidator(lambda name: str(name).strip().lower())]
    model: Annotated[str, Field(min_length=1)]
    prompt: str | None = None
    chunks: Annotated[list[Any], Field(min_length=1)]
    expected_response: dict[str, Any]
    stream_config: _StreamConfig | None = None


def load_fixture(path: str | PathLike[str]) -> Fixture:
    try:
        return fixture_from(json.loads(Path(path).read_bytes()))
    except OSError as error:
        raise FixtureError(f"{path}: {error.strerror}") from error
    except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
        raise FixtureError(f"{path}: not JSON in UTF-8: {error}") from error
    except ValueError as error:
        raise FixtureError(f"{path}: {error}") from error


def load_fixtures(folder: str | PathLike[str]) -> list[Fixture]:
    return [load_fixture(path) for path in fixture_paths(folder)]


def fixture_paths(folder: str | PathLike[str]) -> list[Path]:
    if not Path(folder).is_dir():
        raise FixtureError(f"{folder}: not a folder")
    paths = sorted(path for path in Path(folder).rglob("[!.]*") if path.suffix.lower() == ".json")
    if not paths:
        raise FixtureError(f"{folder}: no fixtures (*.json) are there")
    return paths


def nearest_first(fixtures: Iterable[Fixture], provider_id: str, model: str) -> list[Fixture]:
    return sorted(fixtures, key=lambda one: (one.provider != provider_id, api_id(one.model) != api_id(model)))


def calls_made(conversation: Sequence[Part]) -> int:
    """How many model calls have had their tool results since the latest prompt."""
    newest_first = takewhile(lambda kind: kind != "prompt", (part.kind for part in reversed(conversation)))
    return sum(later == "result" != earlier for later, earlier in pairwise(newest_first))


def fixture_from(document: object) -> Fixture:
    file = _validated(document)
    calls: list[FixtureCall] = []
    earlier = _OUR_FIRST_EVENT.search(file.chunks[0]) is not None
    if earlier:
        reduce_events(file.chunks, file.expected_response, file.provider, file.model)
    elif file.provider not in PROVIDERS:
        raise ValueError(f"provider must be one of {', '.join(PROVIDERS)}, not {file.provider!r}")
    else:
        delay = file.stream_config.event_delay_ms if file.stream_config else 0
        calls = calls_in(cast("ProviderId", file.provider), file.chunks, delay)
        if calls[-1].reply.fault == "closed" and file.expected_response.get("status") != "error":
            raise BrokenChunk(
                len(file.chunks), f"the call ends here with no terminal event of {file.provider}'s"
            )
    return Fixture(
        description=file.description,
        provider=file.provider,
        model=file.model.strip(),
        prompt=(file.prompt or "").strip() or None,
        expected_response=file.expected_response,
        calls=calls,
        event_chunks=file.chunks if earlier else [],
    )


def _validated(document: object) -> _File:
    if not isinstance(document, dict):
        raise ValueError("a fixture is a JSON object")  # noqa: TRY004 - the file's mistake, not the caller's
    if isinstance(version := document.get("format"), int) and version > FORMAT:
        raise ValueError(f"format {version} is newer than this turnspec reads ({FORMAT}); upgrade turnspec")
    try:
        file = _File.model_validate(document)
    except ValidationError as invalid:
        raise ValueError(str(first_problem(invalid))) from invalid
    for number, chunk in enumerate(file.chunks, 1):
        if not isinstance(chunk, str):
            raise BrokenChunk(number, "a chunk is a string that holds a frame")
    return file
