"""A turn: asking, watching, and what the reader ends up with."""

from turnspec.harness import Scenario
from turnspec.harness.actions import asking, bad_turns, silences, watching
from turnspec.harness.checks import answers, fixtures, parts, proxies, storing, streams, unseen, words
from turnspec.harness.contract import browser, client_library, conversations
from turnspec.harness.reference import stalled_readers, storage
from turnspec.harness.sentences import Subject, after, so_far

Subject("Readers ask questions", asking, bad_turns)

then = Subject("The turn that the reader ends up with, and that the store keeps").then
STATUSES = {"is completed": "completed", "is stopped": "aborted", "ends in an error": "error"}
then("the turn {status}", answers.status_is, status=STATUSES)
then('the turn ends in an error that mentions "{words:Text}"', answers.error_mentions)
then("the turn holds, in order: {kinds}", answers.turn_holds)
then('the finished answer reads "{text:Text}"', answers.answer_reads)
then(
    'the answer to "{prompt:Text}" reads "{text:Text}"',
    after(Scenario.settled_turn_for, answers.answer_reads),
)
then('the answer contains "{words:Text}"', words.answer_contains)
then('the answer does not contain "{words:Text}"', words.answer_lacks)
then(
    'the reader never sees "{words:Text}"',
    after(watching.read_all_to_close, unseen.reader_never_sees),
)
then('the reader is shown a "{name:Text}" with "{words:Text}"', parts.reader_is_shown)
then('the reader is shown an "{name:Text}" with "{words:Text}"', parts.reader_is_shown)
then("the finished answer is everything that the model wrote", answers.answer_is_whole)
then("the finished answer is the beginning of what the model wrote", answers.answer_is_the_beginning)
then("the reader is shown an answer or an error", answers.answer_or_error_is_shown)
then("each of them gets their own answer", answers.answers_are_their_own)
then('the thinking reads "{text:Text}"', answers.thinking_reads)
then('the answer is credited to "{model:Text}" from "{provider:Text}"', answers.answer_is_credited_to)
then(
    "the turn used {prompt:Number} prompt and {completion:Number} completion tokens, {total:Number} in all",
    answers.token_counts_are,
)
then('the reason for finishing is "{reason:Text}"', answers.finish_reason_is)
then("every turn matches its fixture", fixtures.fixtures_match)
then("the streamed words add up to the final text", answers.deltas_add_up)
then("each turn has an id of its own", answers.turn_ids_differ)
stored_as_seen = after(Scenario.stored_history, storing.stored_as_seen)
then("what is stored is what the reader saw", stored_as_seen)
then(
    "the fixture, the stream and the store all agree",
    fixtures.fixtures_match,
    answers.deltas_add_up,
    stored_as_seen,
)
then('the stored answer reads "{text:Text}"', after(Scenario.stored_turn, storing.stored_answer_reads))
then(
    "the turn is not yet reported as stored", after(conversations.peek_at_store, conversations.is_not_stored)
)

then = Subject(
    "Readers stop, come and go: by hand, by browser and through the client library",
    watching,
    stalled_readers,
    browser,
    client_library,
).then
then("the reader who comes back is not left waiting", after(watching.try_to_rejoin))
then("the reader gets a sign of life", after(watching.await_keep_alive))
then("the stream is closed", after(watching.read_to_close))
then(
    "every event reached the reader exactly once",
    after(watching.read_again, streams.events_came_once),
    needs=("cursors", "replay"),
)
then(
    "resuming after any one of its events gives exactly the rest",
    after(watching.resume_after_every_event, streams.every_cursor_gives_the_rest),
)
then(
    "the turn has one ending, and nothing follows it",
    after(watching.read_again, streams.ending_is_final),
    after(storage.read_logs, storage.log_ends_with_the_turn),
    to_close=True,
)
then("every reader ends up with the same turn", streams.readers_agree)
then("each of them got more than {count:Number} events", streams.other_readers_got_more_events_than)
then(
    "the server's memory has grown by less than {size:Size}",
    after(stalled_readers.measure_growth, stalled_readers.growth_is_below),
)
then('the browser shows "{text:Text}" and has stopped reconnecting', after(so_far, browser.browser_shows))
then('the library gives the answer "{text:Text}"', after(so_far, client_library.library_answers))
then(
    'the library reports {error}, with the answer so far "{text:Text}"',
    after(so_far, client_library.library_reports),
    error={
        "a malformed event": "MalformedEvent",
        "a schema violation": "SchemaViolation",
        "a timeout": "StreamTimeout",
    },
)

then = Subject("Long silences, and a proxy in front of the backend", silences).then
then("the proxy has no cause to hang up", after(so_far, proxies.stream_is_kept_alive))
then(
    "the stream asks not to be buffered",
    after(silences.need_a_bufferable_stream),
    after(silences.stream_headers, proxies.buffering_is_off),
)
then("the stream was compressed", after(silences.stream_headers, proxies.stream_is_compressed))
