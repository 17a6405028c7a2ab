"""Agreed and Counted: every account of a turn is the same, and its counts are the model's."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from turnspec.harness.checks.answers import contradiction, contradictions, token_counts_are
from turnspec.harness.checks.comparing import expect_same
from turnspec.harness.checks.parts import expect_parts_stored, expect_same_parts
from turnspec.harness.checks.storing import expect_same_turn, is_meant_to_be_stored, is_still_growing
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.history import History, Turn
from turnspec.harness.history._turn import ending_in, lines_of
from turnspec.harness.history._view import View
from turnspec.harness.history.facts import ModelCalled
from turnspec.protocol import Response


def agreed(history: History) -> None:
    for turn in history.turns:
        for view in (view for view in turn.views if view.ended):
            _expect_deltas_to_add_up(turn, view)
            if turn.view.ended and view is not turn.view and is_meant_to_be_stored(turn):
                _expect_same(turn, ending_in(view), "Two readers were told different turns", "readers")
        if turn.completed:
            expect_same_parts(turn)
        read = turn.stored
        judged = read and turn.view.ended and is_meant_to_be_stored(turn) and not turn.given_up
        if read and judged and (read.settled or not is_still_growing(turn, read.response)):
            _expect_same(turn, read.response, "What is stored differs from what the reader saw", "stored")
            if read.settled:
                expect_parts_stored(turn, read.response)


def counted(history: History) -> None:
    history.need("usage")
    side_calls = [call for call in history.all(ModelCalled) if call.turn is None]
    for turn in history.turns:
        answered = [call for call in turn.calls if call.how != "turned away"]
        if turn.is_steered or not (
            turn.completed and answered and all(call.how == "finished" for call in answered)
        ):
            continue
        prompt, completion = _total(call.called for call in answered)
        usage = turn.response.usage
        if usage is None and turn.calls_to_hold:
            continue  # the counts may wait until the answer is over
        # A backend may also count what it spent on a title, on a router, or before the reader's decision.
        most = _total([*side_calls, *_calls_before_the_decision(turn)])
        if not (
            usage
            and any(most)
            and prompt <= usage.prompt_tokens <= prompt + most[0]
            and completion <= usage.completion_tokens <= completion + most[1]
        ):
            token_counts_are(turn, prompt, completion, prompt + completion)


def _calls_before_the_decision(turn: Turn) -> Iterator[ModelCalled]:
    for later, earlier in pairwise([turn, *reversed(turn.earlier)]):
        if not later.asked.decisions:
            return
        yield from (call.called for call in earlier.calls)


def _expect_deltas_to_add_up(turn: Turn, view: View) -> None:
    """Text may also come whole, with no deltas. An answer that began in deltas may not run out of them."""
    response = ending_in(view)
    streams = turn.calls and any(
        view.streamed.get(it.id) for it in response.output_items if it.type == "message"
    )
    for item, streamed in contradictions(view, response):
        if streamed or (streams and item.type == "message"):
            raise contradiction(view, item, streamed)


def _total(calls: Iterable[ModelCalled]) -> tuple[int, int]:
    counts = [call.usage for call in calls]
    return sum(prompt for prompt, _ in counts), sum(completion for _, completion in counts)


def _expect_same(turn: Turn, other: Response, complaint: str, kind: str) -> None:
    try:
        _compare(turn, other, complaint)
    except BrokenPromise as broken:
        broken.kind = kind
        raise


def _compare(turn: Turn, other: Response, complaint: str) -> None:
    """Ids are compared only where they are the backend's or the model's, not ones that a driver made up."""
    expect_same_turn(turn, other, complaint)
    seen = turn.response
    if turn.asked.run_id not in {seen.turn_id, other.turn_id}:
        expect_same(
            f"{complaint}, in the answer's id.", seen.turn_id, other.turn_id, "the answer has the id {}"
        )
    ours, theirs = ([line.call_id for line in lines_of(each) if line.name] for each in (seen, other))
    if len(ours) == len(theirs) and {*ours} <= {line.call_id for line in turn.asked.script}:
        expect_same(f"{complaint}, in the ids of its tool calls.", ours, theirs, "calls with the ids:\n{}")
