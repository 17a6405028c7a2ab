"""Adapters that play fixtures through the real decoders, with no socket."""

import asyncio
from collections.abc import AsyncGenerator, Iterable, Sequence
from os import PathLike

from turnspec.providers import ModelEvent, ModelRequest, ProviderError
from turnspec.providers.catalogue import PROVIDERS
from turnspec.replay._fixture_call import FixtureCall
from turnspec.replay._scripts import latest_prompts
from turnspec.replay.fixture import Fixture, calls_made, load_fixtures, nearest_first


class MockStreamAdapter:
    """Plays the first of these fixtures whose prompt is the request's latest."""

    def __init__(self, fixtures: Sequence[Fixture], *, event_delay_ms: float | None = None) -> None:
        self._fixtures = fixtures
        self._event_delay_ms = event_delay_ms

    async def stream(self, request: ModelRequest) -> AsyncGenerator[ModelEvent, None]:
        parts = [part for turn in request.turns for part in turn.parts]
        call = self._choose(next(iter(latest_prompts(parts)), ""), calls_made(parts))
        delay_ms = call.event_delay_ms if self._event_delay_ms is None else self._event_delay_ms
        decoder = PROVIDERS[call.api].decoder()
        for frame in call.wire.frames:
            await asyncio.sleep(delay_ms / 1000)
            for event in decoder.feed(frame):
                yield event
        for event in decoder.close():
            yield event

    def _choose(self, prompt: str, made: int) -> FixtureCall:
        fixture = next((fixture for fixture in self._fixtures if fixture.prompt == prompt.strip()), None)
        if fixture is None:
            raise ProviderError("provider_rejected", f"No fixture has the prompt {prompt[:200]!r}")
        if made >= len(fixture.calls):
            message = f"The fixture for {prompt[:200]!r} has no model call number {made + 1}"
            raise ProviderError("provider_rejected", message)
        return fixture.calls[made]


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
