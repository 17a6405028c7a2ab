"""The model behind `turnspec serve --demo`: it knows the packaged fixtures, and says so."""

import re

from turnspec.common.suite_files import SUITE
from turnspec.replay._apis import APIS
from turnspec.replay._fixture_call import FixtureCall, calls_in
from turnspec.replay._mock import MockStreamAdapter
from turnspec.replay._reply import Reply, Say
from turnspec.replay.fixture import load_fixtures, nearest_first

_EVENT_DELAY_MS = 25


class _DemoAdapter(MockStreamAdapter):
    def _choose(self, prompt: str, made: int) -> FixtureCall:
        known = sorted({fixture.prompt for fixture in self._fixtures if fixture.prompt})
        for candidate in known:
            if _gist(candidate) == _gist(prompt):
                if any(one.prompt == candidate and made < len(one.calls) for one in self._fixtures):
                    return super()._choose(candidate, made)
                return _saying("Thank you. The demo's script for this prompt ends here.")
        listed = "".join(f"\n- {candidate}" for candidate in known)
        return _saying(f"This is the demo, so no real model is listening. I can answer these:\n{listed}")


class _DemoFactory:
    def __init__(self) -> None:
        self._fixtures = load_fixtures(SUITE / "fixtures")

    def create_adapter(self, provider_id: str, model: str) -> MockStreamAdapter:
        return _DemoAdapter(nearest_first(self._fixtures, provider_id, model), event_delay_ms=_EVENT_DELAY_MS)


def _gist(prompt: str) -> str:
    return re.sub(r"\W", "", prompt.casefold()).replace("ize", "ise")


def _saying(text: str) -> FixtureCall:
    wire, _ = APIS["openai"].render(Reply((Say(text),), usage=(0, 0)), {"model": "demo"})
    return calls_in("openai", [frame.decode() for frame in wire.frames])[0]


factory = _DemoFactory()
