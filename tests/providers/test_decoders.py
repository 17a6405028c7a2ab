import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.providers.calls import MODELS, SPEECH, decode
from turnspec.providers import TextDelta
from turnspec.providers.catalogue import PROVIDERS
from turnspec.replay import CallTool, Reply, Say, Think
from turnspec.replay._wire import frame

each_provider = pytest.mark.parametrize("provider", MODELS)
with_item_events = pytest.mark.parametrize("provider", ["openai", "anthropic"])
quick = settings(derandomize=True, max_examples=40, deadline=None, database=None)
AWKWARD = 'ab "\\%:\0\r\n\x85\u2028\ufeffé漢😀'
FULL = Reply((Think("Let me see."), Say("Here it is."), CallTool("look", '{"at":"it"}')))


def frames(provider, reply):
    return SPEECH[provider].render(reply, {"model": MODELS[provider]})[0].frames


def edited(provider, reply, old, new):
    stream = b"".join(frames(provider, reply))
    assert old in stream
    return decode(provider, [stream.replace(old, new)])


@each_provider
@quick
@given(text=st.text(AWKWARD, min_size=1), delta_size=st.integers(1, 4), size=st.integers(1, 300))
def test_any_text_survives_any_split(provider, text, delta_size, size):
    stream = b"".join(frames(provider, Reply((Say(text, delta_size),))))
    heard = decode(provider, (stream[at : at + size] for at in range(0, len(stream), size)))
    assert (heard.texts(), heard.reason) == ([text], "stop")


@each_provider
@quick
@given(data=st.data())
def test_a_frame_of_the_wrong_shape_never_crashes_the_decoder(provider, data):
    stream = [one for one in frames(provider, FULL) if b"[DONE]" not in one]
    place = data.draw(st.integers(0, len(stream) - 1))
    event = json.loads(stream[place].partition(b"data: ")[2])
    event[data.draw(st.sampled_from(sorted(event)))] = data.draw(st.sampled_from([None, 3, "x", [], {}]))
    stream[place] = frame(event)
    decoder = PROVIDERS[provider].decoder()
    events = decoder.feed(b"".join(stream))
    assert all(isinstance(event.text, str) for event in events if isinstance(event, TextDelta))


@with_item_events
def test_a_stream_that_stops_after_any_frame_is_a_failure(provider):
    stream = frames(provider, FULL)
    assert {decode(provider, stream[:count]).error.code for count in range(len(stream))} == {"provider_cut"}


@each_provider
def test_deltas_that_arrive_together_are_merged_and_others_are_not(provider):
    stream = frames(provider, Reply((Say("one two three"),)))

    def deltas(chunks):
        decoder = PROVIDERS[provider].decoder()
        return [
            event.text for chunk in chunks for event in decoder.feed(chunk) if isinstance(event, TextDelta)
        ]

    assert deltas([b"".join(stream)]) == ["one two three"]
    assert deltas(stream) == ["one", " two", " three"]


@each_provider
def test_only_the_call_that_was_cut_short_is_withheld(provider):
    calls = (CallTool("a", '{"x":1}', "first"), CallTool("b", '{"y":2}', "second"))
    heard = decode(provider, frames(provider, Reply(calls, stop="length")))
    assert (heard.started_calls, heard.reason) == (["first", "second"], "length")
    assert [call.call_id for call in heard.calls()] == ["first"]


@with_item_events
def test_reasoning_with_no_text_is_opaque(provider):
    heard = decode(provider, frames(provider, Reply((Think(""), Say("Yes.")))))
    assert [part.kind for part in heard.parts] == ["opaque", "message"]


@each_provider
def test_a_frame_over_the_limit_keeps_what_came_before_it(provider):
    stream = b"".join(frames(provider, Reply((Say("short " + "x" * 3000),))))
    heard = decode(provider, [stream], max_frame_bytes=2000)
    assert (heard.texts(), heard.error.code) == (["short"], "provider_frame_too_large")
    assert "2,000 bytes" in heard.error.message


@each_provider
def test_unknown_events_and_comments_are_ignored(provider):
    first, *rest = frames(provider, FULL)
    noise = [b": hello\n\n", frame({"type": "new.event"}), b"data: [DONE]\n\n"]
    assert decode(provider, [first, *noise, *rest]) == decode(provider, [first, *rest])


@pytest.mark.parametrize(
    ("stop_reason", "reason"),
    [
        ("max_tokens", "length"),
        ("refusal", "refusal"),
        ("schema_enforcement_failed", "schema_enforcement_failed"),
    ],
)
def test_anthropic_withholds_a_closed_call_if_the_message_did_not_end_well(stop_reason, reason):
    heard = edited("anthropic", FULL, b'"stop_reason":"tool_use"', f'"stop_reason":"{stop_reason}"'.encode())
    assert (heard.calls(), heard.reason) == ([], reason)


def test_anthropic_text_blocks_that_touch_are_one_message():
    heard = decode("anthropic", frames("anthropic", Reply((Say("a"), Say("b"), Think("hm"), Say("c")))))
    assert heard.texts() == ["ab", "c"]


def test_openai_summary_parts_become_paragraphs():
    stream = frames("openai", Reply((Think("One."), Say("Done."))))
    one_part = stream[3:7]
    stream[7:7] = [one.replace(b'"summary_index":0', b'"summary_index":1') for one in one_part]
    assert decode("openai", stream).texts("reasoning") == ["One.\n\nOne."]


def test_openai_reports_the_flat_form_of_an_error_event():
    heard = decode(
        "openai", [frame({"type": "error", "code": "rate_limit_exceeded", "message": "Slow down."})]
    )
    assert (heard.error.code, heard.error.retryable) == ("provider_error", True)
    assert "Slow down." in heard.error.message


def test_openai_frames_with_no_output_index_are_told_apart_by_their_item():
    stream = b"".join(frames("openai", FULL))
    bare = re.sub(rb'"(output_index|content_index|sequence_number)":\d+,', b"", stream)
    assert decode("openai", [bare]) == decode("openai", [stream])


@pytest.mark.parametrize(
    ("provider", "old", "field"),
    [
        ("openai", b'"delta":"Here"', "delta"),
        ("anthropic", b'"text":"Here"', "text"),
        ("openai", b'"input_tokens":12', "input_tokens"),
    ],
)
def test_a_malformed_frames_message_names_the_missing_field(provider, old, field):
    assert f"which has no '{field}'" in edited(provider, FULL, old, b'"other":0').error.message
