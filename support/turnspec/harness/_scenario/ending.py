"""Ending a scenario, so that the laws see all of it and the next scenario sees none."""

from contextlib import suppress

import httpx

from turnspec.harness._scenario.scenario import SETTLE_SECONDS, Scenario
from turnspec.harness._waiting import until
from turnspec.harness.checks.storing import lacks_parts
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.history.facts import Crashed, FaultInjected, Logged, StoreRead

_LONGEST_REMEMBERED = 200


def wind_down(scenario: Scenario) -> None:
    """Lets what is running end, so that no call to the model can stray into the next scenario."""
    let_go(scenario)
    scenario.look_for_crash()
    scenario.backend.heal()


def let_go(scenario: Scenario) -> None:
    backend = scenario.backend
    for turn in scenario.turns:
        for hold in (*turn.script.holds, *turn.script.delays.values()):
            scenario.provider.release(hold)
    if backend.tools:
        backend.tools.release()
    if scenario.history.has(FaultInjected):
        scenario.look_for_crash()
        backend.heal()
    readers = [turn.reader for turn in scenario.turns]
    until(lambda: all(each.view.ended or not each.connected for each in readers), SETTLE_SECONDS)


def read_log(scenario: Scenario) -> None:
    scenario.record(Logged(text=scenario.backend.recent_log()))


def glance_at_store(scenario: Scenario) -> None:
    """Reads each ended turn once, so that the laws see what is stored. It waits only for late parts."""
    if not scenario.offers("store") or scenario.history.has(FaultInjected, Crashed):
        return
    for turn in scenario.turns:
        if turn.record.view.ended and not (turn.record.stored or turn.record.given_up):
            driver = scenario.backend.driver()
            with suppress(httpx.HTTPError, BrokenPromise):
                if (stored := driver.stored(turn.run)) and lacks_parts(turn.record, stored):
                    scenario.read_store(turn)
                elif stored:
                    scenario.record(StoreRead(turn=turn.number, response=stored, settled=False))


def clear(scenario: Scenario) -> None:
    """Removes its conversations, and remembers their words, which no later call to the model may hold."""
    scenario.cleanups.close()
    backend, questions = scenario.backend, [turn.record.asked for turn in scenario.turns]
    said = (text for asked in questions for text in (asked.cue, *(line.text for line in asked.script)))
    backend.said_before |= {text.strip() for text in said if len(text) <= _LONGEST_REMEMBERED}
    for run in {turn.run.thread_id: turn.run for turn in scenario.turns}.values():
        driver = backend.driver()
        with suppress(httpx.HTTPError, BrokenPromise):
            driver.forget(run)
