"""Real streams decode to what the official SDKs read in them."""

import json
import os
from pathlib import Path

import pytest

from tests.providers.calls import decode
from turnspec.replay.capture import chunks_of, fixture_text
from turnspec.replay.fixture import fixture_from
from turnspec.replay.hydration import check_fixture

FOLDER = os.environ.get("TURNSPEC_RECORDINGS")
STREAMS = sorted(Path(FOLDER).glob("*/*.sse")) if FOLDER else []
REASONS = {
    "completed": "stop",
    "end_turn": "stop",
    "incomplete": "length",
    "max_tokens": "length",
    "error": None,
}

pytestmark = pytest.mark.skipif(not FOLDER, reason="TURNSPEC_RECORDINGS does not name a folder of recordings")
each_stream = pytest.mark.parametrize("path", STREAMS, ids=lambda path: f"{path.parent.name}/{path.stem}")


def test_the_folder_holds_the_whole_corpus():
    assert len(STREAMS) >= 25


@each_stream
def test_a_recording_decodes_as_the_sdk_reads_it(path):
    expected = json.loads(path.with_suffix(".expected.json").read_bytes())
    heard = decode(path.parent.name, [path.read_bytes()])

    assert "".join(heard.texts()) == expected["text"] + expected.get("refusal", "")
    assert bool(heard.texts("reasoning")) == bool(expected["reasoning_contains"])
    assert all(piece in "".join(heard.texts("reasoning")) for piece in expected["reasoning_contains"])
    assert [
        {"name": call.name, "call_id": call.call_id, "arguments": json.loads(call.arguments)}
        for call in heard.calls()
    ] == expected["calls"]
    started = expected["calls"] + expected.get("truncated_calls", [])
    assert heard.started_calls == [call["call_id"] for call in started]

    if usage := expected["usage"]:
        cache = usage.get("cache_creation_input_tokens", 0) + usage.get("cache_read_input_tokens", 0)
        assert heard.usage.prompt_tokens == usage["input_tokens"] + cache
        assert heard.usage.completion_tokens == usage["output_tokens"]
    outcome = (
        "tool_calls" if expected["calls"] else "refusal" if "refusal" in expected else expected["outcome"]
    )
    assert heard.reason == REASONS.get(outcome, outcome)
    assert (heard.error is not None) == ("error" in expected)
    if heard.error:
        assert expected["error"]["message"] in heard.error.message


@each_stream
@pytest.mark.parametrize("size", [1, 7, 1000])
def test_a_recording_decodes_the_same_however_it_is_split(path, size):
    stream = path.read_bytes()
    pieces = (stream[at : at + size] for at in range(0, len(stream), size))
    split, whole = decode(path.parent.name, pieces), decode(path.parent.name, [stream])
    assert (split, str(split.error)) == (whole, str(whole.error))


@each_stream
def test_a_recording_imports_as_a_fixture_with_the_same_content(path):
    text = fixture_text(chunks_of(path.read_bytes()), prompt="Hello.", model=None, description="")
    fixture = fixture_from(json.loads(text))
    (call,) = fixture.calls
    assert decode(fixture.provider, call.wire.frames) == decode(path.parent.name, [path.read_bytes()])
    assert check_fixture(fixture) is None
