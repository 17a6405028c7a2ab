"""Turns that the suite plays only to learn the state of the backend. No check or law judges them."""

from collections.abc import Iterator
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
from turnspec.harness.history.facts import ModelCalled, ModelEnded
from turnspec.replay import Say, ScriptedProvider

_PAUSE_SECONDS = 0.25
RECOVERY_SECONDS = 120


def may_be_resting(scenario: Scenario) -> bool:
    """Whether a call to the model has failed, and none has been answered since.

    A backend with a circuit breaker refuses questions for a while after that.
    """
    history = scenario.history
    ends = history.all(ModelEnded)
    failed_at = max((end.at for end in ends if end.failed), default=None)
    answered = {end.call for end in ends if end.how == "finished"}
    later = (call for call in history.all(ModelCalled) if failed_at and call.at > failed_at)
    return failed_at is not None and not any(call.call in answered and not call.is_helper for call in later)


def await_recovery(scenario: Scenario) -> bool:
    return not may_be_resting(scenario) or await_an_answer(scenario, RECOVERY_SECONDS)


def await_an_answer(scenario: Scenario, seconds: float) -> bool:
    """Asks trivial questions until one reaches the model, and gives whether one did in time."""
    if scenario.offers("reference") or scenario.backend.opening is None:
        return True
    return bool(until(lambda: scenario.look_for_crash() or plain_turn(scenario), seconds, _PAUSE_SECONDS))


def plain_turn(scenario: Scenario) -> LiveTurn | None:
    """A trivial question in a new conversation, if it reaches the model. It lasts as long as the scenario."""
    probe = scenario.cleanups.enter_context(unjudged_scenario(scenario.backend, scenario.provider))
    probe.model.will(Say("I am."))
    script = probe.model.script(f"Are you there, {token_hex(4)}?")
    with (
        for_the_suite("see whether a new conversation is answered"),
        suppress(BrokenPromise, httpx.HTTPError),
    ):
        begin_turn(probe, script).reader.finish()
    return probe.current if any(call.prompt == script.prompt for call in scenario.provider.calls) else None


@contextmanager
def unjudged_scenario(backend: Backend, provider: ScriptedProvider) -> Iterator[Scenario]:
    """A scenario whose History is thrown away, and whose failures are ignored."""
    scenario = Scenario(backend, provider, Path())
    try:
        with suppress(BrokenPromise, httpx.HTTPError):
            yield scenario
    finally:
        ending.clear(scenario)
