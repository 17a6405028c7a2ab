"""Nothing happens, for long enough that a proxy or the backend itself might give up."""

import time

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.actions.action import given, when
from turnspec.harness.actions.asking import follow_up
from turnspec.harness.checks.proxies import signs_of_life
from turnspec.harness.drivers.driver import transport_of
from turnspec.harness.errors import BrokenPromise, NotChecked
from turnspec.harness.history import History
from turnspec.harness.history.facts import Lull, Replied

_KEEP_ALIVES_NEEDED = 2
_LONGEST_SPACING_SECONDS, _OUR_SPACING_SECONDS = 2, 0.05


@given('the reader has asked "{prompt:Text}" and the model has yet to begin')
def ask_until_model_is_called(scenario: Scenario, prompt: str) -> None:
    (hold,) = follow_up(scenario, prompt, [""]).script.holds
    if not hold.reached.wait(scenario.backend.patience):
        raise BrokenPromise(f'The model was never asked "{prompt}".')


@when("nothing happens for a long time")
def let_time_pass(scenario: Scenario) -> None:
    """Waits until the proxy would have hung up, or until the stream has shown two signs of life.

    The signs count only if they are well apart, since those that come together may be a stream still catching
    up.
    """
    scenario.need("proxy")
    backend, turn = scenario.backend, scenario.turn
    if not transport_of(backend.driver()).is_http_body:
        raise NotChecked("A WebSocket may be kept alive by pings, which the suite does not see.")
    limit = backend.proxy_idle_seconds
    spacing = _OUR_SPACING_SECONDS if backend.offers("reference") else limit / 10
    since = latest = counted = time.monotonic()
    signs = 0
    while signs < _KEEP_ALIVES_NEEDED and turn.reader.wait(
        lambda: signs_of_life(turn.record, latest),  # noqa: B023 - it is called before `latest` moves on
        latest + limit - time.monotonic(),
    ):
        latest = signs_of_life(turn.record, latest)[-1]
        if latest - counted >= min(spacing, _LONGEST_SPACING_SECONDS):
            signs, counted = signs + 1, latest
    scenario.record(Lull(turn=turn.number, since=since, idle_limit=limit))


@when("the silence outlasts the backend's limit")
def outlast_silence_limit(scenario: Scenario) -> None:
    scenario.need("silence-limit")
    scenario.model.release(scenario.turn.script)
    reader = scenario.turn.reader
    reader.wait(lambda: reader.view.ended, scenario.backend.provider_silence_seconds)


def stream_headers(scenario: Scenario) -> History:
    reader = scenario.turn.reader
    reader.expect(lambda: reader.answered, "a reply")
    scenario.record(Replied(request="the request for the stream", status=200, headers=reader.headers))
    return scenario.history


def need_a_bufferable_stream(scenario: Scenario) -> None:
    if not transport_of(scenario.backend.driver()).can_be_buffered:
        raise NotChecked("A proxy's buffering makes no difference to a WebSocket, or to a single reply.")
