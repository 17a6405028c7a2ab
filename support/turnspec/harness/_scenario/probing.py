"""Turns that the suite plays for its own information. No check or law judges them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex

import httpx

from turnspec.harness._backends.backend import Backend
from turnspec.harness._errors import BrokenPromise
from turnspec.harness._scenario import ending
from turnspec.harness._scenario.beginning import begin_turn
from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness._waiting import until
from turnspec.harness.history import History
from turnspec.harness.history._facts import ModelEnded
from turnspec.replay import Say, ScriptedProvider

_PAUSE_SECONDS = 0.25
RECOVERY_SECONDS = 120


def troubled_the_backend(history: History, since: float = 0) -> bool:
    return any(end.how in {"turned away", "broke off"} and end.at > since for end in history.all(ModelEnded))


def await_recovery(scenario: Scenario, seconds: float) -> bool:
    """After its provider has failed, a backend with a circuit breaker refuses questions for a while."""
    backend, provider = scenario.backend, scenario.provider
    if backend.offers("reference") or backend.opening is None:
        return True

    def reaches_the_model() -> bool:
        question = f"Are you there, {token_hex(4)}?"
        with unjudged_scenario(backend, provider) as probe:
            probe.model.will(Say("I am."))
            begin_turn(probe, probe.model.script(question)).reader.finish()
        return any(call.prompt == question for call in provider.calls)

    return bool(until(lambda: scenario.look_for_crash() or reaches_the_model(), seconds, _PAUSE_SECONDS))


def recover_after(scenario: Scenario) -> str | None:
    """Sees that the backend is fit for the next scenario. Gives the reason if it cannot be made so."""
    backend = scenario.backend
    if troubled_the_backend(scenario.history):
        can_restart = backend.offers("restart")
        if not await_recovery(scenario, backend.patience if can_restart else RECOVERY_SECONDS):
            if not can_restart:
                return f"The backend has not called the model for {RECOVERY_SECONDS} s, since a call failed."
            backend.restart()
        backend.heal()
    return None


@contextmanager
def unjudged_scenario(backend: Backend, provider: ScriptedProvider) -> Iterator[Scenario]:
    scenario = Scenario(backend, provider, Path())
    try:
        with suppress(BrokenPromise, httpx.HTTPError):
            yield scenario
    finally:
        ending.clear(scenario)
