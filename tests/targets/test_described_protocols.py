"""The protocols that are packaged as files. `make field` runs each against its official server."""

import json
import re

import pytest

from tests.targets.test_custom import CLOSED, asking, read
from tests.targets.test_flows import Spoken, after
from turnspec.harness import BrokenPromise, Run
from turnspec.harness._transports import Refused, open_stream
from turnspec.harness._transports.framing import FRAMINGS
from turnspec.harness.learning.guesses import A2A_IN_STATUSES
from turnspec.protocol import SubmitRequest


def speaking(protocol, more="", **replies):
    spoken = Spoken(f'url = "http://backend.test"\nprotocol = "{protocol}"\n{more}', **replies)
    spoken.first = asking()
    spoken.asked = json.loads(spoken.ask(spoken.first).content)
    return spoken


def task(**fields):
    return {
        "result": {"task": {"id": "t", "contextId": "c", "status": {"state": "TASK_STATE_WORKING"}, **fields}}
    }


def artifact(text, name="a", **more):
    return {
        "result": {"artifactUpdate": {"artifact": {"artifactId": name, "parts": [{"text": text}]}, **more}}
    }


def status(state, text=None):
    message = {"message": {"parts": [{"text": text}]}} if text else {}
    return {"result": {"statusUpdate": {"status": {"state": f"TASK_STATE_{state}", **message}}}}


SO_FAR = task(artifacts=[{"artifactId": "a", "parts": [{"text": "He"}, {"text": "l"}]}])


@pytest.mark.parametrize(
    ("frames", "outcome"),
    [
        (
            [
                task(),
                status("WORKING", "Looking"),
                artifact("Hel"),
                artifact("lo", append=True),
                status("COMPLETED"),
            ],
            ("completed", "Hello"),
        ),
        (
            [SO_FAR, artifact("lo", append=True), artifact("Hello"), status("INPUT_REQUIRED")],
            ("completed", "Hello"),
        ),
        ([artifact("Hel"), artifact("lo", "b"), status("CANCELED")], ("aborted", "Hello")),
        ([{"result": {"message": {"parts": [{"text": "Hello"}]}}}], ("completed", "Hello")),
        ([artifact("Hel"), status("FAILED")], ("error", "Hel")),
        ([{"error": {"code": -32603, "message": "No"}}], ("error", "")),
        ([task(), artifact("Hel"), CLOSED], None),
    ],
)
def test_how_an_a2a_task_reads(frames, outcome):
    turn = read(speaking("a2a").driver, *frames)
    assert (turn and (turn.status, turn.text)) == outcome


def test_an_a2a_agent_may_answer_in_its_statuses():
    frames = "".join(f"frames.{key} = {json.dumps(text)}\n" for key, text in A2A_IN_STATUSES.items())
    said = [
        status("WORKING", "Hel"),
        status("WORKING", "lo"),
        artifact("Hello"),
        status("COMPLETED", "Hello"),
    ]
    assert read(speaking("a2a", frames).driver, *said).text == "Hello"


def test_a2a_uses_the_context_and_the_task_that_the_server_names():
    spoken = speaking("A2A", 'routes.ask = "/rpc"', rpc={"error": {"code": -32002}})
    turn = read(spoken.driver, task(), status("COMPLETED"), run=spoken.first)
    later = json.loads(spoken.ask(after(turn, spoken.first, prompt="More")).content)
    assert [each["params"]["message"].get("contextId") for each in (spoken.asked, later)] == [None, "c"]
    spoken.driver.cancel(spoken.first)
    assert json.loads(spoken.sent[0].content)["params"] == {"id": "t"}
    assert spoken.sent[0].headers["a2a-version"] == "1.0"
    spoken.replies["rpc"] = {"error": {"code": -32601, "message": "Method not found"}}
    with pytest.raises(BrokenPromise, match=re.escape("refused POST /rpc")):
        spoken.driver.cancel(spoken.first)


def test_a_refusal_to_rejoin_a_finished_task_is_not_that_tasks_ending():
    spoken = speaking("a2a", 'routes.ask = "/rpc"', rpc={"error": {"code": -32004, "message": "It is over"}})
    read(spoken.driver, task(), status("COMPLETED"), run=spoken.first)
    with pytest.raises(Refused, match="It is over"):
        open_stream(spoken.driver, spoken.driver.resume(spoken.first, ""), 5).connect()


def test_chatkit_opens_a_thread_and_retries_after_its_stored_question():
    question = {"id": "q", "type": "user_message", "content": [{"text": "Hi"}]}
    spoken = speaking("chatkit", 'body.metadata.plan = "free"', chatkit={"data": [question]})
    thought = (
        {"item_id": "w", "update": {"task_index": 0, "task": {"type": "thought", "content": text}}}
        for text in ("H", "Hm")
    )
    delta = {"type": "assistant_message.content_part.text_delta", "delta": "Hel"}
    whole = {"item": {"id": "m", "type": "assistant_message", "content": [{"text": "Hello"}]}}
    frames = [
        {"type": "thread.created", "thread": {"id": "thr"}},
        *thought,
        {"item_id": "m", "update": delta},
        whole,
    ]
    turn = read(spoken.driver, *frames, CLOSED, run=spoken.first)
    assert [item.content for item in turn.output_items] == ["Hm", "Hello"]
    assert (spoken.asked["type"], spoken.asked["metadata"]) == ("threads.create", {"plan": "free"})
    again = Run(request=SubmitRequest(prompt="Hi"), thread_id=spoken.first.thread_id, replaced=spoken.first)
    sent = json.loads(spoken.ask(again).content)
    assert (sent["type"], sent["params"]) == (
        "threads.retry_after_item",
        {"thread_id": "thr", "item_id": "q"},
    )


@pytest.mark.parametrize("size", [1, 1000])
def test_a_data_stream_is_read_however_it_is_cut(size):
    body = (
        'f:{"messageId":"m"}\n9:{"toolCallId":"c","toolName":"w","args":{}}\na:{"toolCallId":"c","result":"Sun"}\n'
        '0:"Olá: "\n0:"1\\n"\nd:{"finishReason":"length","usage":{"promptTokens":3,"completionTokens":4}}\n'
    ).encode()
    chunks = FRAMINGS["prefixed-lines"](body[at : at + size] for at in range(0, len(body), size))
    turn = read(speaking("ai-sdk-4").driver, *(frame for chunk in chunks for frame in chunk.frames), CLOSED)
    assert (turn.text, turn.finish_reason, turn.usage.total_tokens) == ("Olá: 1\n", "length", 7)
    assert turn.output_items[1].output == "Sun"
