"""Finding conversations again, and deleting them."""

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.checks.comparing import expect_same
from turnspec.harness.checks.storing import expect_same_turn
from turnspec.harness.contract.api import api_of, send
from turnspec.harness.errors import BrokenPromise
from turnspec.protocol import Response, ThreadList, ThreadPage


def expect_listed_first(scenario: Scenario) -> None:
    thread_id = scenario.stored_turn().asked.thread_id
    expect_same("The conversation is not first in the list.", [thread_id], _listed(scenario)[:1])


def expect_paged(scenario: Scenario, size: int) -> None:
    api, turns = api_of(scenario), [scenario.settled_turn(turn) for turn in scenario.conversation]
    scenario.stored_turn()
    runs: list[Response] = []
    query: dict[str, str | int] = {"limit": size}
    for _ in turns:  # no more pages than turns, whatever the cursors say
        page = api.body_of(api.http.get(api.path("thread", scenario.turn.run), params=query), ThreadPage)
        if len(page.runs) > size:
            raise BrokenPromise(f"A page holds {len(page.runs)} turns, though {size} were asked for.")
        runs[:0] = page.runs
        if not page.next_cursor:
            break
        query["cursor"] = page.next_cursor
    complaint = "The reopened conversation is not the one that the reader had"
    expect_same(f"{complaint}.", [turn.response.text for turn in turns], [run.text for run in runs])
    for record, run in zip(turns, runs, strict=True):
        expect_same_turn(record, run, complaint)


def expect_not_stored(scenario: Scenario) -> None:
    if response := api_of(scenario).stored(scenario.turn.run):
        raise BrokenPromise(f"The turn is reported as {response.status}, though the store does not have it.")


def expect_gone(scenario: Scenario) -> None:
    api, run = api_of(scenario), scenario.turn.run
    scenario.turn.reader.wait_for_close()
    if scenario.turn.reader.connected:
        raise BrokenPromise("The deleted conversation's stream is still open.")
    paths = [api.path(route, turn.run) for turn in scenario.conversation for route in ("run", "stream")]
    for path in (api.path("thread", run), *paths):
        if (status := send(scenario, api.http.build_request("GET", path)).status_code) != 404:
            raise BrokenPromise(f"The deleted conversation can still be found: GET {path} gives {status}.")
    if run.thread_id in _listed(scenario):
        raise BrokenPromise("The deleted conversation is still in the list of conversations.")


def _listed(scenario: Scenario) -> list[str]:
    api = api_of(scenario)
    return [thread.id for thread in api.body_of(api.http.get(api.path("threads")), ThreadList).threads]
