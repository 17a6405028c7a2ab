import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.protocol.events import DONE, START, answer, closed, delta, numbered, opened, seeded
from turnspec.protocol import ProtocolError, Reducer, parse_event

USAGE = {"prompt_tokens": 2, "completion_tokens": 3, "total_tokens": 5}
ERROR = {"code": "provider_cut", "message": "Cut."}
ENDINGS = {
    "completed": DONE,
    "error": {"type": "response_error", "response_id": "run", "error": ERROR},
    "aborted": {"type": "turn_aborted_by_user", "turn_id": "turn", "reason": "cancelled"},
}


@st.composite
def turns(draw):
    """Items whose deltas interleave and which may never be closed, and what they should come to."""
    kinds = draw(st.lists(st.sampled_from(["message", "reasoning"]), min_size=1, max_size=4))
    pieces = draw(st.lists(st.tuples(st.integers(0, len(kinds) - 1), st.text(max_size=4)), max_size=12))
    items = [
        (str(at), kind, "".join(text for owner, text in pieces if owner == at))
        for at, kind in enumerate(kinds)
    ]
    finished = draw(st.lists(st.sampled_from(items), unique=True))
    status = draw(st.sampled_from(list(ENDINGS)))
    events = numbered(
        START,
        *(opened(item_id, kind) for item_id, kind, _ in items),
        *(delta(str(owner), text) for owner, text in pieces),
        *(closed(item_id, kind, content=text) for item_id, kind, text in finished),
        ENDINGS[status] | {"usage": USAGE},
    )
    return events, items, status


def reduced(events, reducer=None):
    reducer = reducer or Reducer()
    for event in events:
        reducer.apply(parse_event(json.dumps(event)))
    return reducer


def texts(response):
    return [(item.id, item.type, item.content) for item in response.output_items]


@seeded
@given(turns())
def test_what_was_streamed_is_kept_in_order_however_the_run_ends(turn):
    events, items, status = turn
    response = reduced(events).snapshot()
    assert (texts(response), response.status, response.usage.model_dump()) == (items, status, USAGE)
    assert (response.created_at, response.updated_at) == (1000, events[-1]["timestamp"])


@seeded
@given(turns(), st.data())
def test_a_resume_from_any_earlier_event_changes_neither_the_result_nor_an_old_snapshot(turn, data):
    events, _, _ = turn
    seen = data.draw(st.integers(1, len(events)))
    reducer = reduced(events[:seen])
    partial = reducer.snapshot()
    reduced(events[data.draw(st.integers(0, seen)) :], reducer)
    assert reducer.snapshot() == reduced(events).snapshot()
    assert partial == reduced(events[:seen]).snapshot()


@seeded
@given(turns(), st.data())
def test_a_stream_rebuilt_from_the_store_completes_any_partial_response(turn, data):
    events, items, status = turn
    whole = (
        each for name, kind, text in items for each in (opened(name, kind), closed(name, kind, content=text))
    )
    rebuilt = numbered(START, *whole, ENDINGS[status], name="s{}".format)
    response = reduced([*events[: data.draw(st.integers(0, len(events) - 1))], *rebuilt]).snapshot()
    assert (texts(response), response.status) == (items, status)


A = answer("High", " tide")


@pytest.mark.parametrize(
    ("before", "event", "cause"),
    [
        ([], A[1], "has not started"),
        (A[:1], A[2], "item 1 has not started"),
        ([*A[:2], A[3]], A[2], "arrived after event 4"),
        (A[:5], A[2] | {"event_id": "9"}, "item 1 is finished"),
        (A[:2], A[2] | {"run_id": "other"}, "belongs to run other"),
        (A, A[5] | {"event_id": "9"}, "follows the run's ending"),
    ],
)
def test_an_event_that_cannot_follow_is_refused_and_changes_nothing(before, event, cause):
    reducer = reduced(before)
    with pytest.raises(ProtocolError, match=cause):
        reduced([event], reducer)
    assert reducer.snapshot() == reduced(before).snapshot()


def test_an_item_that_breaks_off_keeps_its_text_and_a_cut_call_is_cancelled():
    events = numbered(
        START,
        opened("1", initial_content="High"),
        delta("1", " tide"),
        {"type": "item_error", "item_id": "1", "error": ERROR},
        opened("2", "function_call", name="readFile"),
        {"type": "item_cancelled", "item_id": "2", "reason": "Cut short."},
        {"type": "usage_update", "response_id": "run", "usage": USAGE},
        DONE,
    )
    response = reduced(events).snapshot()
    assert [item.type for item in response.output_items] == ["message", "error", "cancelled"]
    assert (response.text, response.usage.total_tokens) == ("High tide", 5)


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        ([], "at event"),
        (A[2] | {"timestamp": "noon"}, "timestamp"),
        (A[2] | {"type": "response_done"}, "response_done, and its payload is item_delta"),
        (numbered(closed("1", "function_call", name="readFile"))[0], "arguments"),
        (numbered(DONE | {"status": "in_progress"})[0], "status"),
    ],
)
def test_an_event_of_the_wrong_shape_is_refused_with_the_place(event, cause):
    with pytest.raises(ProtocolError, match=cause):
        parse_event(json.dumps(event))
