import json

import pytest

from tests.bridge.wire import DESCRIPTOR, Wire, line, message
from turnspec.bridge import BridgeClosed, BridgeState, NDJSONProtocolError


def refusal(wire, action):
    before = wire.bridge.state, set(wire.bridge._inflight_calls), len(wire.sent)
    with pytest.raises(NDJSONProtocolError) as refused:
        action()
    assert (wire.bridge.state, wire.bridge._inflight_calls, len(wire.sent)) == before
    assert f"state {before[0].name}" in str(refused.value)
    return str(refused.value)


def refused_line(wire, data):
    return refusal(wire, lambda: wire.read(data))


def test_a_whole_turn():
    wire = Wire()
    assert wire.bridge.state is BridgeState.INIT
    assert wire.start().read(line("tool_request", "t")) == message("tool_request", "t")
    assert (wire.bridge.state, wire.bridge._inflight_calls) == (BridgeState.RUNNING, {"t"})
    wire.send("tool_response", reply_to="t", result={"found": 2}, error=None)
    assert wire.collect().bridge.state is BridgeState.COLLECTING
    wire.read(line("transfer", "f"))
    wire.send("transfer_ack", "f")
    wire.read(line("complete", "z", accepted_transfer_count=1))
    assert wire.bridge.state is BridgeState.COMPLETE
    start = {"prompt": "Hi", "system_instruction": "Be brief", "remaining_ms": 5000}
    assert [(it["v"], it["type"], it.get("reply_to"), it["payload"]) for it in wire.sent] == [
        (1, "start", None, start | {"model_descriptor": DESCRIPTOR, "history": [], "tools": []}),
        (1, "tool_response", "t", {"result": {"found": 2}, "error": None}),
        (1, "collection_ready", "c", {}),
        (1, "transfer_ack", "f", {"accepted": True, "reason": None}),
    ]


def test_a_repeated_id_is_refused_and_reading_goes_on():
    wire = Wire().start()
    wire.read(line("delta", "1"))
    assert "Duplicate message ID" in refused_line(wire, line("tool_request", "1"))
    assert wire.read(line("delta", "2"))["id"] == "2"


def test_a_fifth_request_must_wait_for_an_answer():
    wire = Wire().start()
    for name in "abcd":
        wire.read(line("tool_request", name))
    assert "in-flight" in refused_line(wire, line("tool_request", "e"))
    wire.send("tool_response", "b", "done", None)
    wire.read(line("tool_request", "e"))
    assert wire.bridge._inflight_calls == set("acde")


def test_collecting_must_wait_for_every_answer():
    wire = Wire().start()
    wire.read(line("tool_request", "t"))
    assert 'still in flight: "t"' in refused_line(wire, line("collection_start", "c"))


def test_a_message_out_of_state_is_named():
    assert "may send nothing" in refused_line(Wire(), line("delta", "1"))
    assert refused_line(Wire().start(), line("complete", "1")) == (
        'The agent\'s "complete" (id "1") is refused in state RUNNING.'
        " In this state the agent may send delta, tool_request, collection_start, error."
    )
    wire = Wire().start()
    assert 'backend\'s "start"' in refusal(wire, wire.start)
    wire.read(line("collection_start", "c"))
    assert "wait for collection_ready" in refused_line(wire, line("transfer", "f"))


def test_a_reply_needs_something_to_answer():
    wire = Wire().start()
    wire.read(line("tool_request", "t"))
    wire.send("tool_response", "t", "once", None)
    assert 'unknown id, "t"' in refusal(wire, lambda: wire.send("tool_response", "t", "twice", None))
    reply = message("delta", "1") | {"reply_to": wire.sent[0]["id"]}
    assert wire.read(json.dumps(reply).encode()) == reply


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"v": 2}, "version is 2"),
        ({"v": True}, "version is true"),
        ({"v": "1"}, 'version is "1"'),
        ({"id": 7}, "id must be a string"),
        ({"id": "x" * 5000}, "id must be a string"),
        ({"type": ["delta"]}, "type must be a string"),
        ({"type": "shout"}, '"shout"'),
        ({"payload": None}, "payload must be an object"),
        ({"reply_to": "nobody"}, 'unknown id, "nobody"'),
        ({"reply_to": []}, "reply_to must be a string"),
        ({"payload": {"txt": "Hello"}}, "payload.text must be a string"),
        (message("tool_request", "1", parameters="{}"), "payload.parameters must be an object"),
        (message("tool_request", "1", tool=""), "payload.tool must be a string of 1 to 255"),
        (message("collection_start", "1", warnings=[3]), "payload.warnings must be a list of strings"),
    ],
)
def test_a_misshapen_message_is_refused_briefly(fields, cause):
    said = refused_line(Wire().start(), json.dumps(message("delta", "1") | fields).encode())
    assert cause in said
    assert len(said) < 200


def test_only_accepted_transfers_count():
    wire = Wire().start().collect()
    answers = []
    for number in range(18):
        wire.read(line("transfer", str(number)))
        answers.append(wire.send("transfer_ack", str(number), "Too big." if number == 3 else None))
    assert answers == [
        *[None] * 3,
        "Too big.",
        *[None] * 13,
        "The limit of 16 attachments in a turn is reached.",
    ]
    assert "is 18, and the backend accepted 16" in refused_line(
        wire, line("complete", "z", accepted_transfer_count=18)
    )
    wire.read(line("complete", "z", accepted_transfer_count=16))
    assert wire.bridge.state is BridgeState.COMPLETE


def test_a_turn_cannot_have_endless_messages(monkeypatch):
    monkeypatch.setattr("turnspec.bridge.states.MAX_MESSAGES", 2)
    wire = Wire(line("delta", "1"), line("delta", "2")).start()
    assert [wire.read()["id"], wire.read()["id"]] == ["1", "2"]
    assert "limit of 2 messages" in refused_line(wire, line("delta", "3"))


def test_the_line_limit_is_exact_and_holds_both_ways():
    fits = line("tool_request", "1", tool="x" * 200, parameters={"a": "b" * 200})
    wire = Wire(max_line_bytes=len(fits) - 1).start()
    assert f"limit of {len(fits) - 1} bytes" in refused_line(wire, b" " + fits)
    assert wire.read(fits)["id"] == "1"
    assert '"tool_response"' in refusal(wire, lambda: wire.send("tool_response", "1", "x" * 500, None))


def test_the_end_of_output_is_an_error_of_its_own():
    with pytest.raises(BridgeClosed, match="state RUNNING"):
        Wire().start().read()
