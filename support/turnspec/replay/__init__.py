"""Stand-ins for the model: fixtures, replies written in a scenario, and the provider that serves both."""

from turnspec.replay._apis import DIALECTS
from turnspec.replay._fixture_call import FixtureCall
from turnspec.replay._known_providers import known_provider, provider_environment, usual_addresses
from turnspec.replay._mock import MockModelFactory
from turnspec.replay._provider import ScriptedProvider
from turnspec.replay._reply import CallTool, Hold, ReceivedCall, Rejection, Reply, Say, Think
from turnspec.replay.fixture import Fixture, FixtureError, load_fixture

__all__ = [
    "DIALECTS",
    "CallTool",
    "Fixture",
    "FixtureCall",
    "FixtureError",
    "Hold",
    "MockModelFactory",
    "ReceivedCall",
    "Rejection",
    "Reply",
    "Say",
    "ScriptedProvider",
    "Think",
    "known_provider",
    "load_fixture",
    "provider_environment",
    "usual_addresses",
]
