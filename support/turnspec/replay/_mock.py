"""Adapters that play fixtures through the real decoders, with no socket."""

import asyncio
from collections.abc import AsyncGenerator, Iterable, Sequence
from itertools import pairwise
from os import PathLike

from turnspec.providers import ModelEvent, ModelRequest, PromptPart, ProviderError
from turnspec.providers._dialects import DIALECTS
from turnspec.providers._models import api_id
from turnspec.replay._fixture import Fixture, load_fixtures
from turnspec.replay._fixture_call import FixtureCall


class MockStreamAdapter:
    """Plays the first of these fixtures whose prompt is the request's latest."""

    def __init__(self, fixtures: Sequence[Fixture], *, event_delay_ms: float | None = None) -> None:
        self._fixtures = fixtures
        self._event_delay_ms = event_delay_ms

    async def stream(self, request: ModelRequest) -> AsyncGenerator[ModelEvent, None]:
        call = self._choose(*_progress_of(request))
        delay_ms = call.event_delay_ms if self._event_delay_ms is None else self._event_delay_ms
        decoder = DIALECTS[call.api].decoder()
        for frame in call.wire.frames:
            await asyncio.sleep(delay_ms / 1000)
            for event in decoder.feed(frame):
                yield event
        decoder.close()

    def _choose(self, prompt: str, calls_made: int) -> FixtureCall:
        fixture = next((fixture for fixture in self._fixtures if fixture.prompt == prompt.strip()), None)
        if fixture is None:
            raise ProviderError("provider_rejected", f"No fixture has the prompt {prompt[:200]!r}")
        if calls_made >= len(fixture.calls):
            message = f"The fixture for {prompt[:200]!r} has no model call number {calls_made + 1}"
            raise ProviderError("provider_rejected", message)
        return fixture.calls[calls_made]


class MockModelFactory:
    """Takes fixtures, or a folder of them. `event_delay_ms` overrides each fixture's own delay."""

    def __init__(
        self, fixtures: Iterable[Fixture] | str | PathLike[str], *, event_delay_ms: float | None = None
    ) -> None:
        self._fixtures = load_fixtures(fixtures) if isinstance(fixtures, str | PathLike) else list(fixtures)
        self._event_delay_ms = event_delay_ms

    def create_adapter(self, provider_id: str, model: str) -> MockStreamAdapter:
        fixtures = nearest_first(self._fixtures, provider_id, model)
        return MockStreamAdapter(fixtures, event_delay_ms=self._event_delay_ms)


def nearest_first(fixtures: Iterable[Fixture], provider_id: str, model: str) -> list[Fixture]:
    return sorted(fixtures, key=lambda one: (one.provider != provider_id, api_id(one.model) != api_id(model)))


def _progress_of(request: ModelRequest) -> tuple[str, int]:
    """The latest prompt, and how many model calls have been answered with tool results since."""
    prompt, kinds = "", ["prompt"]
    for part in (part for turn in request.turns for part in turn.parts):
        if isinstance(part, PromptPart):
            prompt, kinds = part.text, []
        kinds.append(part.kind)
    return prompt, sum(
        before not in {"prompt", "result"} and after == "result" for before, after in pairwise(kinds)
    )
