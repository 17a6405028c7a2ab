"""The events themselves, and the connections that carry them."""

from turnspec.harness._acts.watching import MEMORY
from turnspec.harness._checks.comparing import expect_same
from turnspec.harness._checks.storing import comparable
from turnspec.harness._errors import BrokenPromise, CannotTell
from turnspec.harness._reader import Reader
from turnspec.harness._stage import Stage
from turnspec.protocol._sse import SSEParser


def expect_exactly_once(stage: Stage) -> None:
    """The reader has already refused any repeat. What is left is to find a gap, in the raw frames."""
    stage.need("cursors")
    stage.need("replay")
    stage.finished()
    unbroken = stage.join(stage.turn)
    unbroken.finish()
    message = "The reader's events are not those of a reader who never lost the connection."
    expect_same(message, _frames(unbroken), _frames(stage.turn.reader))


def expect_rest_from_every_cursor(stage: Stage) -> None:
    stage.need("cursors")
    stage.finished()
    whole, driver = stage.join(stage.turn), stage.backend.driver()
    whole.finish()
    frames = [arrival.frame for arrival in whole.arrivals]
    for place, frame in enumerate(frames[:-1], 1):
        body = driver.succeeded(driver.http.send(driver.resume(stage.turn.run, frame.id))).content
        expect_same(
            f"Resuming after event {frame.id} does not give exactly the rest.",
            [each.data for each in frames[place:]],
            [each.data for each in SSEParser(len(body) + 1).feed(body)],
        )
    stage.timeline.note("reader", "resume", f"resumes after each of {len(frames) - 1} events")


def expect_same_turn_for_all(stage: Stage) -> None:
    first = comparable(stage, stage.finished())
    for other in _others(stage):
        expect_same(
            "A reader who joined later has a different turn.", first, comparable(stage, other.finish())
        )


def expect_more_events_than(stage: Stage, count: int) -> None:
    stage.finished()
    for other in _others(stage):
        other.finish()
        if (got := len(other.reading.events)) <= count:
            raise BrokenPromise(
                f"A reader got only {got:,} events.", expected=f"over {count:,}", seen=str(got)
            )


def expect_closed(stage: Stage) -> None:
    stage.finished()
    stage.turn.reader.read_to_close()


def expect_one_ending(stage: Stage) -> None:
    """A new reader would refuse an event after the ending. Only the log shows one that was never sent."""
    first = stage.finished()
    again = stage.join(stage.turn)
    expect_same(
        "The turn has changed since it ended.",
        comparable(stage, first),
        comparable(stage, again.read_to_close()),
    )
    if stage.backend.offers("reference"):
        cluster = stage.reference.cluster
        logged = cluster.redis.xlen(cluster.log_key(first.id))
        expect_same("The log holds more events than lead to the ending.", len(again.reading.events), logged)


def expect_sign_of_life(stage: Stage) -> None:
    reader = stage.turn.reader
    before = reader.signs_of_life
    reader.expect(lambda: reader.signs_of_life > before, "a sign of life")


def expect_memory_growth_below(stage: Stage, size: int) -> None:
    grown = stage.reference.cluster.servers[0].process.memory_bytes - stage.kept(MEMORY)
    if grown >= size:
        raise BrokenPromise(f"The server's memory has grown by {grown / 1e6:,.0f} MB.")


def _frames(reader: Reader) -> list[str]:
    return [arrival.frame.data for arrival in reader.arrivals if arrival.frame.id]


def _others(stage: Stage) -> list[Reader]:
    if not stage.turn.others:
        raise CannotTell("This step is about other readers, and none has joined.")
    return stage.turn.others
