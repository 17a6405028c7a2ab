import asyncio
import json
from unittest.mock import AsyncMock

import pytest

from tests.providers.calls import asking, listen
from tests.replay.wire import FIXTURES
from turnspec.protocol.difference import difference
from turnspec.providers import ResultPart
from turnspec.replay import FixtureError, MockModelFactory, _demo, load_fixture
from turnspec.replay._wire import frame
from turnspec.replay.capture import chunks_of, fixture_text
from turnspec.replay.fixture import fixture_from
from turnspec.replay.hydration import check_fixture

SIMPLE = json.loads((FIXTURES / "openai/simple-message.json").read_bytes())


def saved(tmp_path, document):
    path = tmp_path / "mine.json"
    path.write_text(json.dumps(document))
    return path


def with_chunk(number, chunk):
    return {"chunks": [*SIMPLE["chunks"][: number - 1], chunk, *SIMPLE["chunks"][number:]]}


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*/*.json")), ids=lambda path: path.stem)
def test_every_packaged_fixture_matches_its_expected_response(path):
    assert check_fixture(load_fixture(path)) is None


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (with_chunk(3, "data: {oops\n\n"), "chunk 3: The provider sent a malformed frame"),
        (with_chunk(4, "data: {}"), "chunk 4: a frame must end with a blank line"),
        (with_chunk(5, {"type": "response.created"}), "chunk 5: a chunk is a string"),
        ({"chunks": SIMPLE["chunks"][:6]}, "chunk 6: the call ends here with no terminal event"),
        ({"chunks": SIMPLE["chunks"][:6] + SIMPLE["chunks"]}, "chunk 7: a model call begins before the last"),
        ({"provider": "anthropic"}, "chunk 1: this call is openai's, but the fixture is anthropic's"),
        ({"chunks": []}, "chunks: List should have at least 1 item"),
        ({"provider": "acme"}, "provider must be one of openai, anthropic, openai-chat"),
        ({"format": 2, "chunks": 0}, "format 2 is newer"),
        ({"stream_config": {"event_delay_ms": -1}}, "stream_config.event_delay_ms"),
    ],
)
def test_a_broken_fixture_is_reported_with_its_file_and_chunk(tmp_path, change, message):
    with pytest.raises(FixtureError, match=rf"mine\.json: {message}"):
        load_fixture(saved(tmp_path, SIMPLE | change))


def test_a_fixture_reads_the_same_as_people_save_it(tmp_path):
    chunks = [chunk.replace("\n", "\r\n") for chunk in SIMPLE["chunks"]]
    untidy = SIMPLE | {
        "provider": " OpenAI",
        "prompt": f"{SIMPLE['prompt']} ",
        "chunks": ["".join(chunks)],
        "by": 1,
    }
    path = tmp_path / "mine.json"
    path.write_text(json.dumps(untidy, indent=1), encoding="utf-8-sig", newline="\r\n")
    fixture = load_fixture(path)
    assert (fixture.prompt, check_fixture(fixture)) == (SIMPLE["prompt"], None)


def earlier_generation(*payloads):
    events = (
        {"event_id": "{{randomUUID}}", "timestamp": at, "trace_context": {}, "run_id": "{{runId}}"}
        | {"type": payload["type"], "payload": payload}
        for at, payload in enumerate(payloads, 1000)
    )
    chunks = [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events]
    expected = {
        "id": "{{runId}}",
        "thread_id": "{{threadId}}",
        "model_id": "gpt-5-mini",
        "status": "complete",
    }
    expected |= {"updated_at": 1004, "output_items": [{"content": "Hi."}]}
    return {"provider": "openai", "model": "gpt-5-mini", "chunks": chunks, "expected_response": expected}


EVENTS = [
    {
        "type": "response_start",
        "response_id": "{{runId}}",
        "turn_id": "{{turnId}}",
        "thread_id": "{{threadId}}",
    }
    | {
        "agent_id": "{{agentId}}",
        "model_id": "{{modelId}}",
        "provider_id": "{{providerId}}",
        "created_at": 1,
    },
    {"type": "item_start", "item_id": "m", "item_type": "message"},
    {"type": "heartbeat"},
    {"type": "item_delta", "item_id": "m", "delta_content": "Hi."},
    {"type": "response_done", "response_id": "{{runId}}", "status": "complete"},
]


def test_a_fixture_of_the_earlier_generation_goes_straight_to_the_reducer(tmp_path):
    assert check_fixture(load_fixture(saved(tmp_path, earlier_generation(*EVENTS)))) is None
    unfinished = load_fixture(saved(tmp_path, earlier_generation(*EVENTS[:-1])))
    assert check_fixture(unfinished) == 'status: expected "complete", saw "in_progress"'
    with pytest.raises(FixtureError, match="chunk 2: A delta is out of order"):
        load_fixture(saved(tmp_path, earlier_generation(EVENTS[0], EVENTS[3])))


@pytest.mark.parametrize(
    ("expected", "message"),
    [
        ({"id": "any", "items": [{"ok": True}, "any"], "error": None}, None),
        ({"items": [{"ok": 1}, {}]}, "items[0].ok: expected 1, saw true"),
        ({"items": [{}]}, 'items[1]: expected nothing, saw {"text": "b"}'),
        ({"items": [{}, {}, 3]}, "items[2]: expected 3, saw nothing"),
        ({"usage": {"total": 1}}, 'usage: expected {"total": 1}, saw null'),
    ],
)
def test_a_difference_names_its_path(expected, message):
    assert difference(expected, {"id": "7", "items": [{"ok": True, "text": "a"}, {"text": "b"}]}) == message


def test_a_difference_late_in_a_long_text_is_shown():
    message = difference({"text": "x" * 999 + "cat"}, {"text": "x" * 999 + "dog"})
    assert ("xcat" in message, "xdog" in message, len(message) < 300) == (True, True, True)


def hear(factory, *parts, provider="openai"):
    return asyncio.run(listen(factory, provider, asking(*parts)))


def test_the_mock_prefers_the_same_provider():
    factory = MockModelFactory(FIXTURES)
    assert hear(factory, "Tell me a fun fact.").texts() == ["Octopuses have three hearts and blue blood."]
    honey = hear(factory, "Tell me a fun fact.", provider="anthropic")
    assert honey.texts() == ["Honey never spoils if it is kept sealed."]


def test_the_mock_plays_the_call_that_the_turn_has_reached():
    factory = MockModelFactory([load_fixture(FIXTURES / "openai/tool-call-output-message.json")])
    (call,) = hear(factory, "Summarise README.md.").calls()
    turn = ["Summarise README.md.", call, ResultPart(call_id=call.call_id, output="Tides.", success=True)]
    assert hear(factory, *turn).texts() == ["Lighthouse is a tiny service that reports the tides."]
    assert hear(factory, *turn, turn[0]).calls() == [call]
    assert "no model call number 3" in hear(factory, *turn, *turn[1:]).error.message
    assert hear(factory, "Hello?").error.message == "No fixture has the prompt 'Hello?'"


@pytest.mark.parametrize(("override", "seconds"), [(None, 0.04), (0, 0), (7, 0.007)])
def test_the_mock_waits_the_fixtures_delay_unless_given_another(tmp_path, monkeypatch, override, seconds):
    saved(tmp_path, SIMPLE | {"stream_config": {"event_delay_ms": 40}})
    monkeypatch.setattr(asyncio, "sleep", sleep := AsyncMock())
    assert hear(MockModelFactory(tmp_path, event_delay_ms=override), SIMPLE["prompt"]).reason == "stop"
    assert [waited.args for waited in sleep.await_args_list] == [(seconds,)] * len(SIMPLE["chunks"])


def test_an_error_as_the_only_frame_makes_a_fixture():
    capture = frame({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}})
    text = fixture_text(chunks_of(capture), prompt=None, model="claude-haiku-4-5", description="")
    fixture = fixture_from(json.loads(text))
    assert (fixture.provider, fixture.expected_response["error"]) == ("anthropic", {"code": "provider_error"})


def test_a_capture_of_two_turns_makes_no_fixture():
    with pytest.raises(ValueError, match="model call 1 ends the turn"):
        fixture_text(SIMPLE["chunks"] * 2, prompt=None, model=None, description="")


def test_a_file_is_not_a_folder_of_fixtures(tmp_path):
    with pytest.raises(FixtureError, match=r"mine\.json: not a folder"):
        MockModelFactory(saved(tmp_path, SIMPLE))


def test_the_demo_forgives_spelling_and_lists_what_it_knows(monkeypatch):
    monkeypatch.setattr(_demo, "_EVENT_DELAY_MS", 0)
    assert hear(_demo.factory, "  say HELLO").texts() == ["Hello there!"]
    assert "\n- Tell me a fun fact." in hear(_demo.factory, "Who are you?").texts()[0]
