"""Readers come and go, by hand, by browser and through the client library."""

from turnspec.client import HydrationError, MalformedEvent, SchemaViolation, StreamTimeout
from turnspec.harness import Scenario, actions, checks
from turnspec.harness.contract import browser, client_library
from turnspec.harness.reference import stalled_readers, storage
from turnspec.harness.sentences import then, when

LIBRARY_ERRORS = {
    "a malformed event": MalformedEvent,
    "a schema violation": SchemaViolation,
    "a timeout": StreamTimeout,
}


@when("the reader leaves")
def leaves(scenario: Scenario) -> None:
    scenario.do(actions.Leave())


@when("the reader gives up on that answer")
def gives_up(scenario: Scenario) -> None:
    scenario.do(actions.GiveUp())


@when("the reader comes back")
def comes_back(scenario: Scenario) -> None:
    scenario.do(actions.ComeBack())


@when("the connection drops and comes back")
def reconnects(scenario: Scenario) -> None:
    scenario.do(actions.Reconnect())


@when("{count:Number} more readers join")
def others_join(scenario: Scenario, count: int) -> None:
    scenario.do(actions.OthersJoin(count))


@when("{count:Number} more readers join and then stop reading")
def others_stall(scenario: Scenario, count: int) -> None:
    stalled_readers.join(scenario, count)


@when("a browser watches the turn and loses its connection once")
def browser_watches(scenario: Scenario) -> None:
    browser.watch_in_browser(scenario)


@when("the client library reads the turn, and {fault}", fault=client_library.NETWORK_FAULTS)
def library_reads(scenario: Scenario, fault: str) -> None:
    client_library.read_through(scenario, fault)


@then("the reader who comes back is not left waiting")
def is_not_left_waiting(scenario: Scenario) -> None:
    scenario.do(actions.TryToComeBack())


@then("the reader gets a sign of life")
def sign_of_life(scenario: Scenario) -> None:
    scenario.do(actions.AwaitSignOfLife())


@then("every event reached the reader exactly once")
def exactly_once(scenario: Scenario) -> None:
    scenario.need("cursors", "replay")
    scenario.do(actions.ReadAgain())
    checks.events_came_once(scenario.settled_turn())


@then("resuming after any one of its events gives exactly the rest")
def resumes_anywhere(scenario: Scenario) -> None:
    scenario.do(actions.ResumeAfterEveryEvent())
    checks.every_cursor_gives_the_rest(scenario.settled_turn())


@then("every reader ends up with the same turn")
def all_agree(scenario: Scenario) -> None:
    checks.readers_agree(scenario.settled_turn())


@then("each of them got more than {count:Number} events")
def got_many_events(scenario: Scenario, count: int) -> None:
    checks.other_readers_got_more_events_than(scenario.settled_turn(), count)


@then("the stream is closed")
def is_closed(scenario: Scenario) -> None:
    scenario.do(actions.ReadToClose())


@then("the turn has one ending, and nothing follows it")
def has_one_ending(scenario: Scenario) -> None:
    scenario.do(actions.ReadAgain(to_close=True))
    checks.ending_is_final(scenario.settled_turn())
    storage.expect_log_ends_with_the_turn(scenario)


@then("the server's memory has grown by less than {size:Size}")
def memory_is_bounded(scenario: Scenario, size: int) -> None:
    stalled_readers.expect_memory_growth_below(scenario, size)


@then('the browser shows "{text:Text}" and has stopped reconnecting')
def browser_shows(scenario: Scenario, text: str) -> None:
    browser.browser_shows(scenario.history, text)


@then('the library gives the answer "{text:Text}"')
def library_answers(scenario: Scenario, text: str) -> None:
    client_library.library_answers(scenario.history, text)


@then('the library reports {error}, with the answer so far "{text:Text}"', error=LIBRARY_ERRORS)
def library_reports(scenario: Scenario, error: type[HydrationError], text: str) -> None:
    client_library.library_reports(scenario.history, error, text)
