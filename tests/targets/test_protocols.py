"""The drivers for other protocols, on the events that the two examples never send."""

import json

import httpx
import pytest

from turnspec.harness import BrokenPromise, Driver, Run
from turnspec.harness.drivers.decoding import Decoder
from turnspec.harness.drivers.protocols import PROTOCOLS
from turnspec.harness.history._view import View
from turnspec.protocol import SSEFrame, SubmitRequest, Usage


def driver_for(protocol, *, stored=None, body=None):
    transport = httpx.MockTransport(lambda _: httpx.Response(200, json=stored))
    return PROTOCOLS[protocol](httpx.Client(base_url="http://127.0.0.1", transport=transport), {}, body or {})


def asking(*earlier, **fields):
    return Run(request=SubmitRequest(**fields or {"prompt": "Hi"}), earlier=[*earlier])


def read(driver, *events, run=None, last=Driver.CLOSED):
    run = run or asking()
    driver.stream(run)
    view, decoder = View(run.run_id), Decoder(driver, run)
    frames = [SSEFrame(each if isinstance(each, str) else json.dumps(each)) for each in events]
    for frame in [*frames, SSEFrame("502: No", last)]:
        view.take(decoder.fact(frame, 0))
    for fault in view.frame_errors:
        if fault.kind != "grammar":
            raise fault.broken_promise
    return view.so_far()


def event(kind, **fields):
    return {"type": kind, **fields}


def shown(response):
    fields = ("content", "name", "arguments", "output", "success")
    return [
        (item.type, *(getattr(item, name) for name in fields if hasattr(item, name)))
        for item in response.output_items
    ]


def says(text, key="0"):
    return event("text-start", id=key), event("text-delta", id=key, delta=text), event("text-end", id=key)


CALL = event("tool-input-available", toolCallId="c", toolName="weather", input={"city": "Porto"})


@pytest.mark.parametrize(
    ("ending", "status", "reason"),
    [
        ([event("finish", finishReason="tool-calls"), "[DONE]"], "completed", "tool_calls"),
        (["[DONE]"], "completed", None),
        ([event("error", errorText="No"), event("finish", finishReason="stop"), "[DONE]"], "error", None),
        ([event("finish", finishReason="interrupted")], "error", None),
        ([event("finish", finishReason="stop")], "completed", "stop"),
        ([event("finish", finishReason="stop"), event("error", errorText="No")], "error", None),
        ([event("finish", finishReason="length"), event("finish"), "[DONE]"], "completed", "length"),
        ([event("abort"), "[DONE]"], "aborted", None),
        ([event("data-title", data="Hi")], "in_progress", None),
    ],
)
def test_an_ai_sdk_stream_ends_as_its_client_would_have_it(ending, status, reason):
    response = read(driver_for("ai-sdk"), *says("Hello")[:2], *ending)
    assert (response.text, response.status, response.finish_reason) == ("Hello", status, reason)


def test_an_ai_sdk_turn_is_sent_back_and_stored_as_it_was_read():
    live = driver_for("ai-sdk", body={"tenant": 7})
    signed = {"anthropic": {"signature": "s"}}
    response = read(
        live,
        event("reasoning-start", id="0"),
        event("reasoning-delta", id="0", delta="Hm", providerMetadata=signed),
        *says("Looking"),
        event("reasoning-end", id="0"),
        CALL,
        event("tool-output-available", toolCallId="c", output="soon", preliminary=True),
        event("tool-output-available", toolCallId="c", output={"celsius": 18}),
        event("tool-input-error", toolCallId="d", toolName="fly", input="{", errorText="No", dynamic=True),
        event("tool-output-error", toolCallId="d", errorText="No"),
        *says("Mild"),
        event("finish", messageMetadata={"usage": {"inputTokens": 2, "outputTokens": 3}}),
    )
    assert response.usage == Usage.of(2, 3)
    assert shown(response) == [
        ("reasoning", "Hm"),
        ("message", "Looking"),
        ("function_call", "weather", '{"city":"Porto"}'),
        ("function_call_output", '{"celsius":18}', True),
        ("function_call", "fly", "{"),
        ("function_call_output", "No", False),
        ("message", "Mild"),
    ]
    sent = json.loads(live.stream(asking(response, prompt="More", model="gpt-5-mini")).content)
    assert [message["role"] for message in sent["messages"]] == ["user", "assistant", "user"]
    assert sent["messages"][1]["parts"][0]["providerMetadata"] == signed
    assert (sent["message"]["parts"][0]["text"], sent["model"], sent["tenant"]) == ("More", "gpt-5-mini", 7)
    store = driver_for("ai-sdk", stored=sent["messages"])
    assert shown(store.stored(asking())) == shown(response)
    assert store.stored(asking(response)) is None


def stored_answer(key, text):
    return {"id": key, "role": "assistant", "parts": [event("text", text=text)]}


QUESTION = {"id": "the server's own", "role": "user", "parts": []}


def test_an_answer_that_is_stored_twice_is_read_twice():
    chat = [QUESTION, stored_answer("a", "Hi"), stored_answer("a", "Hi"), QUESTION, stored_answer("b", "Bye")]
    assert driver_for("ai-sdk", stored=chat).stored(asking()).text == "HiHi"


def test_a_stored_question_is_found_by_its_id_before_its_place():
    run = asking()
    chat = [QUESTION, stored_answer("a", "Hi"), QUESTION | {"id": run.run_id}, stored_answer("b", "Bye")]
    assert driver_for("ai-sdk", stored=chat).stored(run).text == "Bye"


@pytest.mark.parametrize("keeps_ids", [True, False])
@pytest.mark.parametrize("is_stored", [True, False])
def test_a_turn_is_not_taken_for_an_earlier_one_that_its_reader_had_seen_nothing_of(keeps_ids, is_stored):
    runs, chat = [asking(prompt="Where?"), asking(prompt="When?")], []
    driver = driver_for("ai-sdk", stored=chat)
    for run, words in zip(runs, ["Porto", "May"], strict=True):
        question = json.loads(driver.stream(run).content)["message"]
        chat += [question | ({} if keeps_ids else {"id": words}), stored_answer(words, words)]
    del chat[4 if is_stored else 2 :]
    assert [turn and turn.text for turn in map(driver.stored, runs)] == [
        "Porto",
        "May" if is_stored else None,
    ]


@pytest.mark.parametrize(
    ("named", "kept", "ids"),
    [(["a"], "a", ("a", "a")), (["a"], "b", ("a", "b")), (["a", "b"], "b", ("a", "a")), ([], "b", None)],
)
def test_a_turn_has_its_message_id_if_the_stream_gives_one(named, kept, ids):
    driver, run = driver_for("ai-sdk", stored=[QUESTION, stored_answer(kept, "Hi")]), asking()
    starts = [event("start", messageId=each) for each in named]
    live = read(driver, event("data-status", data=1), *starts, *says("Hi"), "[DONE]", run=run)
    assert (live.turn_id, driver.stored(run).turn_id) == (ids or (run.run_id, run.run_id))


@pytest.mark.parametrize("counts", ["n/a", {"inputTokens": 3.5}, {"inputTokens": 2, "totalTokens": "n/a"}])
def test_counts_that_are_not_whole_numbers_are_no_usage(counts):
    driver = driver_for(
        "ai-sdk", stored=[QUESTION, stored_answer("a", "Hi") | {"metadata": {"usage": counts}}]
    )
    turns = [
        read(driver, event("finish", messageMetadata={"usage": counts})),
        driver.stored(asking()),
        read(driver_for("ag-ui"), event("RUN_FINISHED", usage=[counts])),
    ]
    assert [(turn.status, turn.usage) for turn in turns] == [("completed", None)] * 3


@pytest.mark.parametrize("protocol", ["ai-sdk", "ag-ui"])
def test_an_error_status_is_the_turns_error(protocol):
    assert "502: No" in read(driver_for(protocol), last=Driver.REFUSED).error.message


def test_an_ai_sdk_store_of_another_shape_is_named():
    with pytest.raises(BrokenPromise, match="not a list of UI messages"):
        driver_for("ai-sdk", stored={"chat": []}).stored(asking())


def test_ag_ui_chunks_and_older_thinking_read_as_their_long_forms():
    response = read(
        driver_for("ag-ui"),
        event("RUN_STARTED"),
        event("THINKING_TEXT_MESSAGE_START"),
        event("THINKING_TEXT_MESSAGE_CONTENT", delta="Hm"),
        event("THINKING_TEXT_MESSAGE_END"),
        event("TEXT_MESSAGE_CHUNK", messageId="u", role="user", delta="Hi"),
        event("TEXT_MESSAGE_CHUNK", messageId="m", delta="Look"),
        event("TEXT_MESSAGE_CHUNK", delta="ing"),
        event("TOOL_CALL_CHUNK", toolCallId="c", toolCallName="weather", delta="{"),
        event("TOOL_CALL_CHUNK", delta="}"),
        event("STATE_SNAPSHOT", snapshot={}),
        event("RUN_FINISHED", usage=[{"inputTokens": 1, "outputTokens": 2}, {"inputTokens": 10}]),
    )
    assert shown(response) == [
        ("reasoning", "Hm"),
        ("message", "Looking"),
        ("function_call", "weather", "{}"),
    ]
    assert (response.status, response.usage) == ("completed", Usage.of(11, 2))


def test_an_ag_ui_turn_is_sent_back_with_its_encrypted_values():
    driver = driver_for("ag-ui", body={"forwardedProps": {"tenant": 7}})
    response = read(
        driver,
        event("REASONING_MESSAGE_CHUNK", messageId="r", delta="Hm"),
        event("REASONING_ENCRYPTED_VALUE", entityId="r", encryptedValue="s"),
        event("TEXT_MESSAGE_CHUNK", messageId="m", delta="Looking"),
        event("TOOL_CALL_CHUNK", toolCallId="c", toolCallName="locate", parentMessageId="m", delta="{}"),
        event("RUN_FINISHED"),
    )
    run = asking(response, tool_outputs=[{"callId": "c", "output": "Porto"}], model="gpt-5-mini")
    sent = json.loads(driver.stream(run).content)
    call = {"id": "c", "type": "function", "function": {"name": "locate", "arguments": "{}"}}
    assert sent["messages"][1:] == [
        {"id": "r", "role": "reasoning", "content": "Hm", "encryptedValue": "s"},
        {"id": "m", "role": "assistant", "content": "Looking", "toolCalls": [call]},
        {"id": f"{run.run_id}-0", "role": "tool", "toolCallId": "c", "content": "Porto"},
    ]
    assert sent["forwardedProps"] == {"tenant": 7, "model": "gpt-5-mini"}


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        (event("RUN_ERROR", message="No"), "error"),
        (event("RUN_FINISHED", outcome={"type": "cancelled"}), "aborted"),
    ],
)
def test_an_ag_ui_run_that_stops_short_keeps_its_words(ending, status):
    opening = (
        event("TEXT_MESSAGE_START", messageId="m"),
        event("TEXT_MESSAGE_CONTENT", messageId="m", delta="Hel"),
    )
    response = read(driver_for("ag-ui"), *opening, ending)
    assert (response.text, response.status) == ("Hel", status)


@pytest.mark.parametrize(
    ("protocol", "events", "words"),
    [
        ("ai-sdk", ["{"], "not JSON"),
        ("ai-sdk", ["[]"], "wrong type"),
        ("ai-sdk", [says("")[0], event("text-delta", id="0", textDelta="Hi")], "lacks its field 'delta'"),
        ("ai-sdk", says(7), "wrong type"),
        ("ai-sdk", says("Hi")[1:], "has not started or has ended"),
        ("ai-sdk", [event("tool-output-available", toolCallId="c")], "has not started"),
        ("ag-ui", [event("TEXT_MESSAGE_CONTENT", messageId="m", delta="Hi")], "has not started"),
        ("ag-ui", [event("TEXT_MESSAGE_CHUNK", delta="Hi")], "lacks its field 'messageId'"),
        ("ag-ui", [event("TEXT_MESSAGE_START", messageId="m"), event("RUN_FINISHED")], "'m' had not ended"),
        ("ag-ui", [event("RUN_ERROR", message="No"), event("RUN_FINISHED")], "follows the turn's ending"),
    ],
)
def test_an_event_that_the_protocol_forbids_breaks_the_promise(protocol, events, words):
    with pytest.raises(BrokenPromise, match=words):
        read(driver_for(protocol), *events)
