"""What a target says of the proxy in front of it and the provider behind it."""

from typing import NamedTuple

from turnspec.harness.backends.backend import Backend
from turnspec.harness.backends.external import External
from turnspec.harness.drivers.driver import USUAL_MODEL

_NGINX_IDLE_SECONDS = 60


class Surroundings(NamedTuple):
    proxy_idle_seconds: float
    provider_silence_seconds: float = 0
    dialects_model: str = USUAL_MODEL


def surroundings_of(backend: Backend) -> Surroundings:
    """The reference pipeline's limits are set short for a scenario, so its patience stands in for them."""
    if not isinstance(backend, External):
        return Surroundings(backend.patience)
    target = backend.session.target
    return Surroundings(
        target.proxy_idle_seconds or _NGINX_IDLE_SECONDS,
        target.provider_silence_seconds or 0,
        target.dialects_model or USUAL_MODEL,
    )
