"""Finding conversations again, and deleting them."""

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.actions.privacy import look_for_deleted
from turnspec.harness.checks import premises
from turnspec.harness.checks.comparing import expect_same
from turnspec.harness.checks.privacy import nothing_is_given_away
from turnspec.harness.checks.storing import expect_same_turn
from turnspec.harness.contract.api import api_of, send
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.history import History, Turn
from turnspec.harness.history.facts import Fact
from turnspec.protocol import Response, ThreadList, ThreadPage


class Listed(Fact):
    thread_ids: list[str]


class Paged(Fact):
    pages: list[list[Response]]  # the latest first


class Peeked(Fact):
    """What the store said of a turn when it was asked once."""

    response: Response | None


class Searched(Fact):
    """What the contract's routes still give of a deleted conversation."""

    streaming: bool
    statuses: dict[str, int]  # by request
    listed: bool


def read_list(scenario: Scenario) -> Listed:
    scenario.stored_turn()
    return Listed(thread_ids=_listed(scenario))


def is_listed_first(listed: Listed, turn: Turn) -> None:
    expect_same(
        "The conversation is not first in the list.",
        [turn.asked.thread_id],
        listed.thread_ids[:1],
        "the conversation {}",
    )


def read_pages(scenario: Scenario, size: int) -> Paged:
    api, turns = api_of(scenario), [scenario.settled_turn(turn) for turn in scenario.conversation]
    scenario.stored_turn()
    pages = []
    query: dict[str, str | int] = {"limit": size}
    for _ in turns:  # no more pages than turns, whatever the cursors say
        page = api.body_of(api.http.get(api.path("thread", scenario.turn.run), params=query), ThreadPage)
        pages.append(page.runs)
        if not page.next_cursor:
            break
        query["cursor"] = page.next_cursor
    return Paged(pages=pages)


def pages_hold_every_turn(paged: Paged, turn: Turn, size: int) -> None:
    pages, turns = paged.pages, [*turn.earlier, turn]
    if (most := max(map(len, pages), default=0)) > size:
        raise BrokenPromise(f"A page holds {most} turns, though {size} were asked for.")
    runs = [run for page in reversed(pages) for run in page]
    complaint = "The reopened conversation is not the one that the reader had"
    expect_same(f"{complaint}.", [each.response.text for each in turns], [run.text for run in runs])
    for each, run in zip(turns, runs, strict=True):
        expect_same_turn(each, run, complaint)


def peek_at_store(scenario: Scenario) -> Peeked:
    return Peeked(response=api_of(scenario).stored(scenario.turn.run))


def is_not_stored(peeked: Peeked) -> None:
    if response := peeked.response:
        raise BrokenPromise(f"The turn is reported as {response.status}, though the store does not have it.")


def search_for_deleted(scenario: Scenario) -> History:
    premises.earlier_step(any(turn.record.given_up for turn in scenario.turns), "the reader deletes it")
    if not scenario.offers("contract"):
        return look_for_deleted(scenario)
    api, run, reader = api_of(scenario), scenario.turn.run, scenario.turn.reader
    reader.wait_for_close()
    paths = [api.path(route, turn.run) for turn in scenario.conversation for route in ("run", "stream")]
    replies = [send(scenario, api.http.build_request("GET", it)) for it in (api.path("thread", run), *paths)]
    statuses = {reply.request: reply.status for reply in replies}
    scenario.record(
        Searched(streaming=reader.connected, statuses=statuses, listed=run.thread_id in _listed(scenario))
    )
    return scenario.history


def is_gone(history: History) -> None:
    if "contract" not in history.claims:
        nothing_is_given_away(history)
        return
    found = history.latest(Searched, "search for the conversation")
    if found.streaming:
        raise BrokenPromise("The deleted conversation's stream is still open.")
    for request, status in found.statuses.items():
        if status != 404:
            raise BrokenPromise(f"The deleted conversation can still be found: {request} gives {status}.")
    if found.listed:
        raise BrokenPromise("The deleted conversation is still in the list of conversations.")


def _listed(scenario: Scenario) -> list[str]:
    api = api_of(scenario)
    return [thread.id for thread in api.body_of(api.http.get(api.path("threads")), ThreadList).threads]
