"""Whatever a backend puts in a stream or its store, the suite blames the backend, and can write its report.

Each case is a sound turn with some values replaced, and goes all the way from the wire to the results.
"""

import json
from contextlib import suppress

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.protocol import events as ours
from turnspec.harness import BrokenPromise, CannotTell, Driver, Run
from turnspec.harness._transports.client import BoundedClient
from turnspec.harness.capabilities import CLAIMABLE
from turnspec.harness.drivers.custom.description import Description, Frames, Shapes, TurnRequest
from turnspec.harness.drivers.custom.driver import described_driver
from turnspec.harness.drivers.decoding import Decoder
from turnspec.harness.drivers.driver import defines
from turnspec.harness.drivers.protocols import PROTOCOLS
from turnspec.harness.engine.blame import violation_of
from turnspec.harness.engine.compacting import compact
from turnspec.harness.engine.evidence import evidence_of
from turnspec.harness.engine.play import violations_in
from turnspec.harness.history import History
from turnspec.harness.history.facts import Asked, Connected, Line, ModelCalled, ModelEnded, StoreRead
from turnspec.harness.outcome import Outcome
from turnspec.protocol import SSEFrame, SubmitRequest
from turnspec.report._excerpt import excerpts_of, failure_excerpt
from turnspec.report.text import Censor

ODD = [
    *("null", "true", "0", "-1", "3.5", "1e308", "1e999", "NaN", "9" * 400, "9" * 4300, "9" * 5000),
    *('""', '"n/a"', r'"\ud800"', r'"a\udc00"', r'"\u0000"', "[]", "{}", "[null]", '["a"]', r'{"\ud800": 1}'),
    *("[" * depth + "]" * depth for depth in (300, 900, 100_000)),
    *('{"a":' * depth + "1" + "}" * depth for depth in (300, 900)),
]


def typed(kind, **fields):
    return {"type": kind, **fields}


COUNTS = {"inputTokens": 1, "outputTokens": 2, "totalTokens": 3}
CALL = {"toolCallId": "c", "toolName": "look", "input": {"at": 1}}
AI = typed("ai", id="m", content="Hi", tool_calls=[{"id": "c", "name": "look", "args": {}}]) | {
    "usage_metadata": {"input_tokens": 1, "output_tokens": 2},
    "response_metadata": {"finish_reason": "stop"},
}
TOOL = typed("tool", tool_call_id="c", content="Sea", status="success")
FUNCTION = {"name": "look", "arguments": "{}"}
USAGE = {"prompt_tokens": 1, "completion_tokens": 2, "total_tokens": 3}
OUR_TURN = ours.START | {"id": "run", "updated_at": 1, "status": "completed", "usage": USAGE}
OUR_TURN["output_items"] = [typed("message", id="1", content="Hi")]
TURNS = {
    "turnspec": {
        "submit": {"runId": "run", "threadId": "thread"},
        "frames": ours.numbered(
            ours.START,
            ours.opened("1"),
            ours.delta("1", "Hi"),
            ours.closed("1", content="Hi", more=1),
            ours.closed("2", "new_kind", name="look", call_id="c", success=True, content="Hi"),
            ours.DONE | {"usage": USAGE},
        ),
        "store": OUR_TURN
        | {"runs": [OUR_TURN], "thread": {"id": "thread", "created_at": 1, "updated_at": 1}},
    },
    "ai-sdk": {
        "frames": [
            typed("start", messageId="m", messageMetadata={"more": 1}),
            typed("text-start", id="t", providerMetadata={"more": 1}),
            typed("text-delta", id="t", delta="Hi"),
            typed("text-end", id="t"),
            typed("tool-input-available", **CALL),
            typed("tool-output-available", toolCallId="c", output="Sea"),
            typed("tool-input-error", **CALL | {"toolCallId": "d"}, errorText="No"),
            typed("finish", finishReason="stop", messageMetadata={"usage": COUNTS, "more": 1}),
        ],
        "store": [
            {"id": "run", "role": "user", "parts": [typed("text", text="Well?")]},
            {
                "id": "m",
                "role": "assistant",
                "metadata": {"usage": COUNTS},
                "parts": [
                    typed("text", text="Hi"),
                    typed("tool-look", **CALL, state="output-available", output="Sea"),
                ],
            },
        ],
    },
    "ag-ui": {
        "frames": [
            typed("RUN_STARTED", threadId="thread", runId="run"),
            typed("TEXT_MESSAGE_CHUNK", messageId="m", role="assistant", delta="Hi"),
            typed("TOOL_CALL_START", toolCallId="c", toolCallName="look", parentMessageId="m"),
            typed("TOOL_CALL_ARGS", toolCallId="c", delta="{}"),
            typed("TOOL_CALL_END", toolCallId="c"),
            typed("TOOL_CALL_RESULT", messageId="r", toolCallId="c", content="Sea"),
            typed("STATE_SNAPSHOT", snapshot={"cart": []}),
            typed("STATE_DELTA", delta=[{"op": "add", "path": "/cart/-", "value": 1}]),
            typed(
                "MESSAGES_SNAPSHOT",
                messages=[
                    {"id": "m", "role": "assistant", "toolCalls": [{"id": "c"}]},
                    {"id": "r", "role": "tool", "toolCallId": "c"},
                ],
            ),
            typed("RUN_FINISHED", threadId="thread", runId="run", usage=[COUNTS], outcome=typed("success")),
        ]
    },
    "openai-chat": {
        "frames": [
            {"error": None, "choices": [{"index": 0, "delta": {"content": "Hi", "reasoning": "So"}}]},
            {"choices": [{"delta": {"tool_calls": [{"index": 0, "id": "c", "function": FUNCTION}]}}]},
            {"choices": [{"finish_reason": "stop"}], "usage": USAGE},
        ]
    },
    "openai-responses": {
        "frames": [
            typed("response.created", response={"id": "r"}, error=None),
            typed("response.output_item.added", output_index=0, item=typed("message", id="m")),
            typed("response.content_part.added", output_index=0, part=typed("output_text")),
            typed("response.output_text.delta", output_index=0, content_index=0, delta="Hi"),
            typed(
                "response.output_item.done",
                output_index=0,
                item=typed("function_call", call_id="c", **FUNCTION),
            ),
            typed(
                "response.completed", response={"id": "r", "usage": {"input_tokens": 1, "output_tokens": 2}}
            ),
        ]
    },
    "langgraph": {
        "submit": {"run_id": "run", "thread_id": "thread"},
        "frames": [[AI, {}], {"agent": {"messages": [AI, TOOL]}}],
        "store": {"status": "success", "values": {"messages": [typed("human", id="run"), AI, TOOL]}},
    },
    "custom": {
        "frames": [
            {"text": "Hi", "chat": "thread", "error": None},
            {"call": {"id": "c", **FUNCTION}, "result": {"id": "c", "output": "Sea"}},
            {"sent": 1, "written": 2, "why": "stop"},
        ]
    },
}
TURNS["ai-sdk-6"] = TURNS["ai-sdk"]
DESCRIBED = Frames(
    text="data.text",
    tool_call="data.call",
    tool_result="data.result",
    prompt_tokens="data.sent",
    completion_tokens="data.written",
    finish_reason="data.why",
    conversation="data.chat",
    error="data.error",
)


def places_in(value, path=()):
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    return [path, *(place for key, child in children for place in places_in(child, (*path, key)))]


def written(value, changes, path):
    """As JSON text, since Python will not write all that a backend can."""
    if path in changes:
        return changes[path]
    if isinstance(value, dict):
        return "{" + ",".join(f'"{key}":{written(value[key], changes, (*path, key))}' for key in value) + "}"
    if isinstance(value, list):
        return "[" + ",".join(written(each, changes, (*path, at)) for at, each in enumerate(value)) + "]"
    return json.dumps(value)


def driver_for(protocol, changes):
    def reply(request):
        part = "submit" if request.method == "POST" else "store"
        text = written(TURNS[protocol].get(part), changes, (part,))
        return httpx.Response(200, stream=httpx.ByteStream(text.encode()))

    ask = TurnRequest(route="/", body={"chat": "{threadId}", "history": "{history}"})
    kind = (
        described_driver("sse", Description(DESCRIBED, {"ask": ask}, Shapes()))
        if protocol == "custom"
        else PROTOCOLS[protocol]
    )
    http = BoundedClient(httpx.MockTransport(reply), base_url="http://127.0.0.1", timeout=0.001)
    return kind(http, {}, {"assistant_id": "agent", "chat": "{threadId}", "history": "{history}"})


def play(protocol, changes):
    driver, history = driver_for(protocol, changes), History(CLAIMABLE)
    run = Run(request=SubmitRequest(prompt="Well?"), run_id="run", thread_id="thread")
    with suppress(BrokenPromise, CannotTell):
        driver.submit(run)
        driver.stream(run)
        history.add(
            Asked(turn=0, prompt="Well?", run_id=run.run_id, thread_id=run.thread_id), Connected(turn=0)
        )
        history.add(ModelCalled(turn=0, call=0, writes=(Line("answer", "Hi"),), usage=(1, 2)))
        history.add(ModelEnded(turn=0, call=0, how="finished", hung_up=False, outcome="finished"))
        decoder = Decoder(driver, run, turn=0)
        for at, frame in enumerate(TURNS[protocol]["frames"]):
            name = ["messages", "updates"][at] if protocol == "langgraph" else ""
            history.add(decoder.fact(SSEFrame(written(frame, changes, ("frames", at)), name), 1))
        if Driver.CLOSED in driver.last_frames:
            history.add(decoder.fact(SSEFrame("(the stream closed)", Driver.CLOSED), 1))
        if defines(driver, "stored") and (stored := driver.stored(run)):
            history.add(StoreRead(turn=0, response=stored))
        earlier = [*filter(None, [history.turn.view.so_far()])]
        driver.stream(Run(request=SubmitRequest(prompt="And?"), earlier=earlier, thread_id=run.thread_id))
    with suppress(BrokenPromise, CannotTell):
        driver.reopen(run)
    return history


def report_of(history):
    outcome, censor = Outcome(status="passed", evidence=evidence_of(history, 0)), Censor()
    compact(outcome)
    failures = [violation_of(violation, history) for _, violation in violations_in(history)]
    parts = [*excerpts_of([outcome], censor), *(failure_excerpt(each, censor) for each in failures)]
    return [type(part).model_validate_json(part.model_dump_json()) for part in parts]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_the_turn_that_is_spoilt_is_a_whole_one(protocol):
    turn = play(protocol, {}).turn
    assert (turn.view.so_far().status, turn.view.so_far().text) == ("completed", "Hi")
    assert bool(turn.stored) == ("store" in TURNS[protocol])


@pytest.mark.parametrize("protocol", PROTOCOLS)
@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(data=st.data())
def test_any_values_end_in_a_report(protocol, data):
    places = st.sampled_from(places_in(TURNS[protocol]))
    changes = data.draw(st.dictionaries(places, st.integers(0, len(ODD) - 1), min_size=1, max_size=3))
    history = play(protocol, {place: ODD[number] for place, number in changes.items()})
    assert len(report_of(history)[0].turns) == len(history.turns)
