"""Turns that the suite plays only to learn the state of the backend. No check or law judges them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex

import httpx

from turnspec.harness._scenario import ending
from turnspec.harness._scenario.beginning import begin_turn
from turnspec.harness._scenario.scenario import LiveTurn, Scenario
from turnspec.harness._transports.traffic import for_the_suite
from turnspec.harness._waiting import until
from turnspec.harness.backends.backend import Backend
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.history.facts import ModelEnded
from turnspec.replay import Say, ScriptedProvider

_PAUSE_SECONDS = 0.25
_RECOVERY_SECONDS = 120


def await_recovery_since(scenario: Scenario, turns: Sequence[LiveTurn]) -> None:
    """Waits for the backend to recover, if a call to the model has failed since the last of these began."""
    if turns and _a_call_failed(scenario, since=turns[-1].record.asked.at):
        await_recovery(scenario)


def await_recovery(scenario: Scenario, seconds: float = _RECOVERY_SECONDS) -> bool:
    """Asks trivial questions until one reaches the model, and gives whether one did in time.

    A backend with a circuit breaker refuses questions for a while after its provider has failed.
    """
    backend, provider = scenario.backend, scenario.provider
    if backend.offers("reference") or backend.opening is None:
        return True

    def reaches_the_model() -> bool:
        question = f"Are you there, {token_hex(4)}?"
        with (
            for_the_suite("see whether the backend has recovered"),
            unjudged_scenario(backend, provider) as probe,
        ):
            probe.model.will(Say("I am."))
            begin_turn(probe, probe.model.script(question)).reader.finish()
        return any(call.prompt == question for call in provider.calls)

    return bool(until(lambda: scenario.look_for_crash() or reaches_the_model(), seconds, _PAUSE_SECONDS))


def recover_after(scenario: Scenario) -> str | None:
    """Makes the backend fit for the next scenario. Gives the reason if that cannot be done."""
    backend = scenario.backend
    if _a_call_failed(scenario):
        can_restart = backend.offers("restart")
        if not await_recovery(scenario, backend.patience if can_restart else _RECOVERY_SECONDS):
            if not can_restart:
                return f"The backend has not called the model for {_RECOVERY_SECONDS} s, since a call failed."
            backend.restart()
        backend.heal()
    return None


@contextmanager
def unjudged_scenario(backend: Backend, provider: ScriptedProvider) -> Iterator[Scenario]:
    """A scenario whose History is thrown away, and whose failures are ignored."""
    scenario = Scenario(backend, provider, Path())
    try:
        with suppress(BrokenPromise, httpx.HTTPError):
            yield scenario
    finally:
        ending.clear(scenario)


def _a_call_failed(scenario: Scenario, since: float = 0) -> bool:
    return any(end.failed and end.at > since for end in scenario.history.all(ModelEnded))
