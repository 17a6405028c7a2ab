"""Our readers against the protocols' own clients: they accept the same streams, and read the same in them."""

import json
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.clients.streams import RUN, event, every_field_altered, streams
from turnspec.harness import BrokenPromise, Driver, Narrator, Run
from turnspec.harness._transports import open_stream
from turnspec.harness.drivers.protocols import PROTOCOLS
from turnspec.protocol import ProtocolError, SSEFrame, SubmitRequest

BOTH = pytest.mark.parametrize("protocol", ["ai-sdk", "ag-ui"])
HTTP = httpx.Client(base_url="http://127.0.0.1", transport=httpx.MockTransport(lambda _: httpx.Response(404)))


@pytest.fixture(scope="module")
def client():
    command = ["node", str(Path(__file__).with_name("read.mjs"))]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as node:

        def read(protocol, frames, **reply):
            body = "".join(f"data: {data}\n\n" for data in frames)
            print(json.dumps({"protocol": protocol, "body": body, **reply}), file=node.stdin, flush=True)
            return json.loads(node.stdout.readline())

        yield read


def fresh(protocol):
    return PROTOCOLS[protocol](HTTP, {}, {}), Run(request=SubmitRequest(prompt="Hi"))


def as_sent(frames):
    return [*map(SSEFrame, frames), SSEFrame("(the stream closed)", Driver.CLOSED)]


def refusal(protocol, frames):
    driver, run = fresh(protocol)
    judge = driver.grammar(run)
    try:
        for frame in as_sent(frames):
            judge(frame)
    except ProtocolError as error:
        return str(error)
    return None


def translated(protocol, frames):
    """The events told, and the messages that would be sent back."""
    driver, run = fresh(protocol)
    translate = driver.translator(run)
    return [each for frame in as_sent(frames) for each in translate(frame)], translate.messages


def words(texts):
    """A client groups words by their message, and we tell them as they came."""
    return sorted(word for text in texts for word in text.replace("n/a", " n/a ").split())


def words_told(events, kind):
    items = {each.item_id for each in events if each.type == "item_start" and each.item_type == kind}
    return words(each.delta_content for each in events if each.type == "item_delta" and each.item_id in items)


def items_told(events, kind):
    return [each.final_item for each in events if each.type == "item_done" and each.final_item.type == kind]


def expect_same_ai_sdk_turn(theirs, frames):
    events, (ours,) = translated("ai-sdk", frames)
    parts = theirs["message"]["parts"]

    def texts(parts):
        return [(part["type"], part["text"]) for part in parts if part["type"] in {"text", "reasoning"}]

    assert texts(ours["parts"]) == texts(parts)
    assert any(each.type == "response_error" for each in events) == theirs["failed"]
    if not any("reset-step" in data for data in frames):  # words that were shown cannot be taken back
        for part, item in (("text", "message"), ("reasoning", "reasoning")):
            assert words_told(events, item) == words(text for kind, text in texts(parts) if kind == part)
        calls = [part for part in parts if "toolCallId" in part]
        whole = {part["toolCallId"] for part in calls if part["state"].endswith(("available", "error"))}
        assert whole <= {call.call_id for call in items_told(events, "function_call")}
        assert len(items_told(events, "function_call")) <= len(calls)


def expect_same_ag_ui_turn(theirs, frames):
    events, ours = translated("ag-ui", frames)

    def texts(messages, role):
        return [each["content"] for each in messages if each["role"] == role and each.get("content")]

    assert texts(ours, "assistant") == texts(theirs["messages"], "assistant")
    for role, item in (("assistant", "message"), ("reasoning", "reasoning")):
        assert words_told(events, item) == words(texts(theirs["messages"], role))
    assert any(each.type == "response_error" for each in events) == theirs["failed"]
    calls = {call["id"] for message in theirs["messages"] for call in message.get("toolCalls", ())}
    assert {call["id"] for message in ours for call in message.get("toolCalls", ())} == calls


def expect_agreement(client, protocol, frames):
    theirs, ours = client(protocol, frames), refusal(protocol, frames)
    assert bool(ours) == bool(theirs["refusal"]), (ours or theirs["refusal"][:300], frames)
    if not ours:
        (expect_same_ai_sdk_turn if protocol == "ai-sdk" else expect_same_ag_ui_turn)(theirs, frames)
        return
    with suppress(ProtocolError):  # a translator may forgive it, but must raise nothing else
        translated(protocol, frames)


@BOTH
@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(data=st.data())
def test_a_generated_stream_is_read_as_its_own_client_reads_it(client, protocol, data):
    expect_agreement(client, protocol, data.draw(streams(protocol)))


@BOTH
def test_a_field_that_is_missing_or_wrong_matters_only_if_it_does_to_the_client(client, protocol):
    for frames in every_field_altered(protocol):
        expect_agreement(client, protocol, frames)


@BOTH
@pytest.mark.parametrize(
    "data", ["", "{", "[]", "null", "[DONE]", '{"type": "CUSTOM", "name": "n", "value": NaN}']
)
def test_data_that_is_no_event_is_judged_as_the_client_judges_it(client, protocol, data):
    opening = event("start") if protocol == "ai-sdk" else event("RUN_STARTED", **RUN)
    expect_agreement(client, protocol, [json.dumps(opening), data])


@pytest.mark.parametrize(
    ("protocol", "events", "named"),
    [
        (
            "ai-sdk",
            [event("finish", finishReason="end_turn")],
            'finishReason is "end_turn", and should be one of',
        ),
        ("ai-sdk", [event("start", messageId=None)], "messageId is null, and should be text"),
        ("ai-sdk", [event("status")], 'no event of the type "status"'),
        ("ag-ui", [event("TEXT_MESSAGE_START", messageId="m")], "should be RUN_STARTED"),
        ("ag-ui", [event("RUN_STARTED", **RUN), event("RUN_FINISHED")], "threadId is missing"),
        (
            "ag-ui",
            [event("RUN_STARTED", **RUN), event("STEP_STARTED", stepName="s"), event("RUN_FINISHED", **RUN)],
            "the STEP 's' had not ended",
        ),
    ],
)
def test_a_refusal_names_what_is_wrong(client, protocol, events, named):
    frames = [json.dumps(each) for each in events]
    assert client(protocol, frames)["refusal"]
    assert named in refusal(protocol, frames)


@pytest.mark.parametrize("kind", ["text", "reasoning"])
@pytest.mark.parametrize(("protocol", "is_refused"), [("ai-sdk", False), ("ai-sdk-6", True)])
def test_text_after_its_step_has_finished_stops_only_the_older_client(client, protocol, is_refused, kind):
    events = [
        event(f"{kind}-start", id="0"),
        event("finish-step"),
        event(f"{kind}-delta", id="0", delta="Hi"),
    ]
    frames = [json.dumps(each) for each in events]
    assert bool(client(protocol, frames)["refusal"]) == bool(refusal(protocol, frames)) == is_refused


def says(key, words, family="TEXT_MESSAGE"):
    return event(f"{family}_CHUNK", messageId=key, delta=words)


def patch(*operations):
    return event("STATE_DELTA", delta=[*operations])


def snapshot(*messages):
    return event("MESSAGES_SNAPSHOT", messages=[{"id": "q", "role": "user", "content": "Hi"}, *messages])


ANSWER = {"id": "own", "role": "assistant", "content": "Hello"}
CALL = {"id": "c", "type": "function", "function": {"name": "weather", "arguments": "{}"}}
RESULT = {"id": "r", "role": "tool", "toolCallId": "c", "content": "Wet"}
SENT_BACK = {
    "state": [event("STATE_SNAPSHOT", snapshot={"old": 1}), event("STATE_SNAPSHOT", snapshot={"cart": [1]})],
    "patches": [
        event("STATE_SNAPSHOT", snapshot={"cart": [1]}),
        patch({"op": "add", "path": "/cart/-", "value": 2}),
        patch({"op": "add", "path": "/half", "value": 1}, {"op": "remove", "path": "/missing"}),
        patch({"op": "move", "from": "/cart/0", "path": "/first"}),
    ],
    "ids of its own": [says("t", "Hm", "REASONING_MESSAGE"), says("streamed", "Hello"), snapshot(ANSWER)],
    "its own thinking": [
        says("t", "Hm", "REASONING_MESSAGE"),
        snapshot(
            {"id": "u", "role": "reasoning", "content": "Hm"},
            {"id": "a", "role": "activity", "activityType": "plan", "content": {}},
        ),
    ],
    "words after a snapshot": [
        event("TEXT_MESSAGE_START", messageId="own"),
        snapshot(ANSWER),
        event("TEXT_MESSAGE_CONTENT", messageId="own", delta=" again"),
        event("TEXT_MESSAGE_END", messageId="own"),
        says("later", "Bye"),
    ],
    "a call that is renamed": [
        event("TOOL_CALL_CHUNK", toolCallId="c", toolCallName="weather", delta="{}"),
        event("TOOL_CALL_RESULT", messageId="r", toolCallId="c", content="Wet"),
        snapshot({"id": "own", "role": "assistant", "toolCalls": [CALL]}, RESULT),
    ],
}


def after(events):
    """The frames of a run with these events, its driver, the run, and the turn that it came to."""
    frames = [*map(json.dumps, [event("RUN_STARTED", **RUN), *events, event("RUN_FINISHED", **RUN)])]
    driver, run = fresh("ag-ui")
    driver.stream(run)
    return frames, driver, run, Narrator(run).response(*map(driver.translator(run), as_sent(frames)))


@pytest.mark.parametrize("kind", SENT_BACK)
def test_the_next_ag_ui_request_holds_what_its_own_client_would_send(client, kind):
    frames, driver, run, turn = after(SENT_BACK[kind])
    ours = json.loads(driver.stream(Run(request=SubmitRequest(prompt="More"), earlier=[turn])).content)
    theirs = client("ag-ui", frames)["next"]
    assert ours["state"] == theirs["state"]
    assert [each for each in ours["messages"][:-1] if each["id"] != run.run_id] == theirs["messages"]


def test_an_ag_ui_question_is_asked_again_under_the_id_that_a_snapshot_gave_it():
    _, driver, run, _ = after(SENT_BACK["ids of its own"])
    again = json.loads(driver.stream(Run(request=run.request, replaced=run)).content)
    assert again["messages"] == [{"id": "q", "role": "user", "content": "Hi"}]


def through_the_wire(protocol, status, content_type, body):
    reply = httpx.Response(
        status, headers={"content-type": content_type}, stream=httpx.ByteStream(body.encode())
    )
    http = httpx.Client(base_url="http://127.0.0.1", transport=httpx.MockTransport(lambda _: reply))
    stream = open_stream(PROTOCOLS[protocol](http, {}, {}), http.build_request("POST", "/"), 1)
    stream.connect()
    return [frame.data for chunk in stream for frame in chunk.frames if frame.event != Driver.CLOSED]


@BOTH
@pytest.mark.parametrize(("status", "content_type"), [(201, "text/plain"), (200, "text/html")])
def test_a_stream_is_read_whatever_its_successful_status_and_type(client, protocol, status, content_type):
    events = {
        "ai-sdk": [event("text-start", id="0"), event("text-delta", id="0", delta="Hello")],
        "ag-ui": [event("RUN_STARTED", **RUN), says("m", "Hello"), event("RUN_FINISHED", **RUN)],
    }
    frames = [*map(json.dumps, events[protocol])]
    theirs = client(protocol, frames, status=status, type=content_type)
    assert not theirs["refusal"]
    assert "Hello" in json.dumps(theirs)
    assert (
        through_the_wire(protocol, status, content_type, "".join(f"data: {x}\n\n" for x in frames)) == frames
    )


@pytest.mark.parametrize(
    ("protocol", "status", "body", "words"),
    [
        ("ai-sdk", 200, "<h1>Sign in</h1>\n", "not an event stream"),
        ("ai-sdk", 204, "", "refused to stream"),
        ("turnspec", 200, "data: {}\n\n", "not an event stream"),
        ("langgraph", 200, "data: {}\n\n", "not an event stream"),
    ],
)
def test_a_reply_that_its_client_would_not_read_is_named(protocol, status, body, words):
    with pytest.raises(BrokenPromise, match=words):
        through_the_wire(protocol, status, "text/html", body)
