"""Readers come and go, by hand, by browser and through the client library."""

from turnspec.client import HydrationError, MalformedEvent, SchemaViolation, StreamTimeout
from turnspec.harness._acts import browsing, hydrating, watching
from turnspec.harness._checks import streams
from turnspec.harness._runners.sentences import then, when
from turnspec.harness._stage import Stage

NETWORK_FAULTS = {
    "every event arrives twice": hydrating.doubled,
    "an event of an unknown kind arrives": hydrating.with_unknown_kind,
    "the events have fields it has never seen": hydrating.with_new_fields,
    "the connection drops": hydrating.dropped,
    "the connection drops inside an event": hydrating.dropped_inside,
    "the connection drops again during the resume": hydrating.dropped_twice,
    "an event is not JSON": hydrating.not_json,
    "an event lacks a required field": hydrating.incomplete,
    "a word arrives before its answer began": hydrating.orphaned,
    "the stream goes quiet for good": hydrating.quiet,
    "two words change places": hydrating.swapped,
}
LIBRARY_ERRORS = {
    "a malformed event": MalformedEvent,
    "a schema violation": SchemaViolation,
    "a timeout": StreamTimeout,
}


@when("the reader leaves")
def leaves(stage: Stage) -> None:
    stage.turn.reader.leave()


@when("the reader comes back")
def comes_back(stage: Stage) -> None:
    watching.come_back(stage)


@when("the connection drops and comes back")
def reconnects(stage: Stage) -> None:
    stage.turn.reader.leave()
    watching.come_back(stage)


@when("{count:Number} more readers join")
def others_join(stage: Stage, count: int) -> None:
    watching.others_join(stage, count)


@when("{count:Number} more readers join and then stop reading")
def others_stall(stage: Stage, count: int) -> None:
    watching.others_stall(stage, count)


@when("a browser watches the turn and loses its connection once")
def browser_watches(stage: Stage) -> None:
    browsing.watch_in_browser(stage)


@when("the client library reads the turn, and {fault}", fault=NETWORK_FAULTS)
def library_reads(stage: Stage, fault: hydrating.Tamper) -> None:
    hydrating.read_through(stage, fault)


@then("the reader gets a sign of life")
def sign_of_life(stage: Stage) -> None:
    streams.expect_sign_of_life(stage)


@then("every event reached the reader exactly once")
def exactly_once(stage: Stage) -> None:
    streams.expect_exactly_once(stage)


@then("resuming after any one of its events gives exactly the rest")
def resumes_anywhere(stage: Stage) -> None:
    streams.expect_rest_from_every_cursor(stage)


@then("every reader ends up with the same turn")
def all_agree(stage: Stage) -> None:
    streams.expect_same_turn_for_all(stage)


@then("each of them got more than {count:Number} events")
def got_many_events(stage: Stage, count: int) -> None:
    streams.expect_more_events_than(stage, count)


@then("the stream is closed")
def is_closed(stage: Stage) -> None:
    streams.expect_closed(stage)


@then("the turn has one ending, and nothing follows it")
def has_one_ending(stage: Stage) -> None:
    streams.expect_one_ending(stage)


@then("the server's memory has grown by less than {size:Size}")
def memory_is_bounded(stage: Stage, size: int) -> None:
    streams.expect_memory_growth_below(stage, size)


@then('the browser shows "{text:Text}" and has stopped reconnecting')
def browser_shows(stage: Stage, text: str) -> None:
    browsing.expect_browser_text(stage, text)


@then('the library gives the answer "{text:Text}"')
def library_answers(stage: Stage, text: str) -> None:
    hydrating.expect_answer(stage, text)


@then('the library reports {error}, with the answer so far "{text:Text}"', error=LIBRARY_ERRORS)
def library_reports(stage: Stage, error: type[HydrationError], text: str) -> None:
    hydrating.expect_error(stage, error, text)
