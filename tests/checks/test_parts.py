"""Citations, cards, files and state, from frames as each protocol writes them."""

import json
from pathlib import Path

import httpx
import pytest

from tests.checks.histories import Playing, answer, history, question
from turnspec.harness import BrokenPromise, checks
from turnspec.harness.backends.target_file import target_of
from turnspec.harness.backends.target_schema import Mistake
from turnspec.harness.checks.answers import answer_or_error_is_shown
from turnspec.harness.drivers.decoding import Decoder
from turnspec.harness.history.facts import Connected
from turnspec.protocol import Attachment, ItemDone, ItemStart, SSEFrame

CUSTOM = {
    "protocol": "custom",
    "body": {"message": "{prompt}"},
    "frames": {
        "text": "data.text",
        "ending": "data.done",
        "shows": {"citation": "data.source", "state": "data.state", "order": "data.order"},
    },
}
ORDER = '{"order": "A1001", "note": "It ships on Monday", "why": "hidden"}'


def driver_for(keys):
    keys = {"protocol": keys} if isinstance(keys, str) else keys
    target = target_of({"url": "http://127.0.0.1:1", **keys}, Path())
    return target.driver(httpx.Client(), {}, target.body)


def stream(playing, driver, *events):
    """A pair is an event's name and its data."""
    decoder = Decoder(driver, playing.run, playing.number)
    for name, data in (each if isinstance(each, tuple) else ("", each) for each in events):
        playing.history.add(decoder.fact(SSEFrame(json.dumps(data), event=name), 1))
    return playing


def streamed(keys, *events, said="Porto"):
    playing = Playing(history(), script=(answer(said),)).model(answer(said))
    return stream(playing, driver_for(keys), *events)


def ai_sdk(*chunks):
    return {"type": "start"}, *chunks, {"type": "finish"}


URL = {"type": "url_citation", "url": "https://example.com/tides"}
PATCH = [{"op": "replace", "path": "/about", "value": "tides"}]
SHOWN = [
    (
        "ai-sdk",
        {"type": "source-url", "sourceId": "1", "url": "https://x.test/tides"},
        "citation",
        "source-url",
    ),
    ("ai-sdk", {"type": "source-document", "title": "Tides"}, "citation", "source-document"),
    ("ai-sdk", {"type": "file", "mediaType": "text/csv", "url": "/tides.csv"}, "file", "file"),
    ("ai-sdk", {"type": "data-table", "data": {"of": "tides"}}, "card", "table"),
    ("ai-sdk", {"type": "data-table", "data": "tides", "transient": True}, "card", "data-table"),
    ("ag-ui", {"type": "STATE_SNAPSHOT", "snapshot": {"about": "tides"}}, "state", "state"),
    ("ag-ui", {"type": "STATE_DELTA", "delta": PATCH}, "state", "state"),
    ("ag-ui", {"type": "CUSTOM", "name": "table", "value": "tides"}, "card", "table"),
    (
        "ag-ui",
        {"type": "ACTIVITY_DELTA", "messageId": "1", "activityType": "PLAN", "patch": PATCH},
        "card",
        "plan",
    ),
    ("openai-chat", {"choices": [{"delta": {"annotations": [URL]}}]}, "citation", "url_citation"),
    ("openai-chat", {"citations": [URL["url"]]}, "citation", "citations"),
    (
        "openai-responses",
        {"type": "response.output_text.annotation.added", "annotation": URL},
        "citation",
        "url_citation",
    ),
    (
        "langgraph",
        ("custom", {"type": "ui", "id": "1", "name": "table", "props": {"of": "tides"}}),
        "card",
        "table",
    ),
    ("langgraph", ("updates|inner", {"node": {"topic": "tides"}}), "state", "topic"),
    (CUSTOM, {"source": URL["url"]}, "citation", "Citation"),
    (
        {"protocol": "ai-sdk", "frames": {"shows": {"fare": "data.data.fare"}}},
        {"type": "data-x", "data": {"fare": "tides"}},
        "card",
        "fare",
    ),
]


@pytest.mark.parametrize(("keys", "event", "kind", "name"), SHOWN)
def test_a_part_is_known_by_its_kind_and_by_its_name(keys, event, kind, name):
    turn = streamed(keys, event).answered("").turn
    checks.reader_is_shown(turn, kind, "TIDES")
    checks.reader_is_shown(turn, name, "tides")
    for wrong in ((name, "winds"), ("map", "tides")):
        with pytest.raises(BrokenPromise, match="was shown no"):
            checks.reader_is_shown(turn, *wrong)


def test_an_agents_attachment_is_a_file():
    playing, item = Playing(history()), Attachment(id="1", name="tides.csv", media_type="text/csv")
    events = [ItemStart(item_id="1", item_type="attachment"), ItemDone(item_id="1", final_item=item)]
    playing.shown(playing.tell.start(), events).answered("")
    checks.reader_is_shown(playing.turn, "file", "tides.csv")


def test_a_patch_applies_to_the_state_that_the_client_sent():
    keys = {"protocol": "ag-ui", "body": {"state": {"city": "Porto", "about": ""}}}
    turn = streamed(keys, {"type": "STATE_DELTA", "delta": PATCH}).answered("").turn
    checks.reader_is_shown(turn, "state", '{"city": "Porto", "about": "tides"}')


@pytest.mark.parametrize("keys", ["ai-sdk", "ag-ui", "openai-chat", "openai-responses", "langgraph"])
@pytest.mark.parametrize("odd", [None, 3, [], [None], {"type": []}, {"choices": [3, {"delta": 3}]}, {"n": 3}])
def test_an_odd_frame_holds_no_part(keys, odd):
    driver = driver_for(keys)
    assert [part for name in ("", "messages", "updates") for part in driver.parts_in(name, odd)] == []


@pytest.mark.parametrize(
    ("shows", "says"),
    [
        ("data.url", "should be a table"),
        ({"a": 3}, "JMESPath, in quotes"),
        ({"a": "data.["}, "not JMESPath"),
        ({"ending": "raw"}, "belongs above"),
    ],
)
def test_a_mistake_under_shows_is_named(shows, says):
    with pytest.raises(Mistake, match=f"frames.shows.*{says}"):
        driver_for({"protocol": "ai-sdk", "frames": {"shows": shows}})


def resumed(before, after):
    playing = streamed(CUSTOM, *before).add(Connected)
    return stream(playing, driver_for(CUSTOM), *after, {"text": "Porto"}, {"done": True}).history


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([{"source": "a"}], [{"source": "a"}, {"source": "b"}]),
        ([{"state": 1}, {"state": 2}], [{"state": 3}]),
        ([{"order": {"id": 1, "is": "sought"}}], [{"order": {"id": 1, "is": "found"}}]),
        ([{"order": {"is": "sought", "transient": True}}], []),
    ],
)
def test_a_resumed_stream_may_have_moved_on(before, after):
    checks.LAWS["agreed"](resumed(before, after))


@pytest.mark.parametrize("lost", [{"source": "a"}, {"state": 1}, {"order": {"id": 1}}])
def test_a_resumed_stream_may_lose_nothing(lost):
    with pytest.raises(BrokenPromise, match="is lost, doubled or changed"):
        checks.LAWS["agreed"](resumed([lost], []))


@pytest.mark.parametrize(
    ("said", "frame"),
    [
        (ORDER, {"order": {"order": "A1001", "note": "It ships on Monday"}}),
        (ORDER, {"text": "It ships on Monday"}),
        (ORDER, {"unmapped": ORDER}),
        ("It ships on Monday", {"order": {"title": "Yours", "body": "It ships on Monday"}}),
    ],
)
def test_an_answer_that_is_only_a_card_is_an_answer(said, frame):
    playing = streamed(CUSTOM, frame, {"done": True}, said=said)
    answer_or_error_is_shown(playing.turn)
    sent = [question("Pick a city."), answer("(a card)"), question("Thanks.")]
    Playing(playing.history, "Thanks.").model(answer("Gladly"), sent=sent).answered("Gladly")
    for law in ("faithful", "agreed", "own-history"):
        checks.LAWS[law](playing.history)


@pytest.mark.parametrize(
    ("said", "frames"),
    [
        (ORDER, [{"order": {"stage": "working"}}]),
        (ORDER, [{"order": {"order": "A1001", "note": "It ships on"}}]),
        ("It ships on Monday", [{"state": "It ships on Monday"}, {"text": "It ships on Mon"}]),
        ("It ships on Monday", [{"state": "It ships on Monday"}, {"text": "ItshipsonMonday"}]),
    ],
)
def test_a_card_excuses_no_lost_words(said, frames):
    with pytest.raises(BrokenPromise, match="what the model said"):
        checks.LAWS["faithful"](streamed(CUSTOM, *frames, {"done": True}, said=said).history)


def test_the_ai_sdks_client_sends_back_what_it_kept():
    driver, playing = driver_for("ai-sdk"), Playing(history())
    driver.conversation(playing.run)
    first, last = ({"type": "data-order", "id": "1", "data": stage} for stage in ("sought", "found"))
    stream(playing, driver, *ai_sdk(first, {"type": "data-note", "data": 1, "transient": True}, last))
    later = Playing(playing.history).run
    later.earlier = [playing.turn.view.so_far()]
    assert driver.conversation(later)[1]["parts"] == [last]
