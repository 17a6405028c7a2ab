"""Our readers of OpenAI's two APIs against the official client, on streams that are whole and damaged."""

import json
from itertools import product

import httpx
import httpx2
import openai
import pytest

from turnspec.harness import Driver, Run
from turnspec.harness.drivers.narrator import Narrator
from turnspec.harness.drivers.protocols import PROTOCOLS
from turnspec.protocol import FunctionCall, ProtocolError, SSEFrame, SubmitRequest, ToolOutput, ToolSpec
from turnspec.replay import CallTool, Reply, Say, ScriptedProvider, Think

SAY, CALL = Say("Rain by noon"), CallTool("weather", '{"city": "Porto"}', "call_1")
REPLIES = [
    Reply((SAY,), usage=(21, 9)),
    Reply((Think("Look outside"), SAY, CALL)),
    Reply((SAY,), stop="length"),
    Reply((SAY,), stop="refusal"),
    Reply((SAY,), fault="error"),
    Reply((SAY,), fault="closed"),
    Reply(()),
]
BOTH = ("openai-chat", "openai-responses")


@pytest.fixture(scope="module")
def provider():
    with ScriptedProvider() as started:
        yield started


@pytest.fixture
def ask(provider):
    """Our driver's own request goes to the scripted provider, which is as strict as the real API."""
    provider.reset()
    with httpx.Client(base_url=provider.url, headers={"authorization": "Bearer k"}, verify=False) as http:
        drivers = {protocol: PROTOCOLS[protocol](http, {}, {}) for protocol in BOTH}

        def frames_of(protocol, reply, *earlier, **fields):
            provider.script("Rain?", [reply])
            run = Run(request=SubmitRequest(**fields or {"prompt": "Rain?"}), earlier=[*earlier])
            body = http.send(drivers[protocol].stream(run)).raise_for_status().text
            return run, [
                line.removeprefix("data: ") for line in body.split("\n") if line.startswith("data: ")
            ]

        yield frames_of


def ours(protocol, run, frames):
    driver = PROTOCOLS[protocol](None, {}, {})
    translate, judge = driver.translator(run), driver.grammar(run)
    told = []
    for frame in [*map(SSEFrame, frames), SSEFrame("", Driver.CLOSED)]:
        judge(frame)
        told += translate(frame)
    return Narrator(run).response(told)


class Official:
    def __init__(self):
        self.frames = []
        self._client = openai.OpenAI(
            api_key="k",
            base_url="http://127.0.0.1",
            http_client=httpx2.Client(transport=httpx2.MockTransport(self._reply)),
        )

    def _reply(self, _request):
        body = "".join(f"data: {data}\n\n" for data in self.frames)
        return httpx2.Response(200, text=body, headers={"content-type": "text/event-stream"})

    def read(self, protocol, frames):
        """The text, the tool calls and the token count, or None if the turn failed."""
        self.frames = frames
        try:
            return self._chat() if protocol == "openai-chat" else self._responses()
        except openai.APIError:
            return None

    def _chat(self):
        with self._client.chat.completions.stream(model="m", messages=[]) as stream:
            whole = stream.until_done().current_completion_snapshot
        message = whole.choices[0].message
        calls = [(call.id, call.function.name, call.function.arguments) for call in message.tool_calls or ()]
        return (
            (message.content or "") + (message.refusal or ""),
            calls,
            whole.usage and whole.usage.total_tokens,
        )

    def _responses(self):
        with self._client.responses.stream(model="m", input="") as stream:
            events = [*stream]
        last = next(
            (each for each in events if each.type in {"response.completed", "response.incomplete"}), None
        )
        if last is None:
            return None
        text = "".join(
            each.delta for each in events if each.type.endswith(("output_text.delta", "refusal.delta"))
        )
        items = (each.item for each in events if each.type == "response.output_item.done")
        calls = [(item.call_id, item.name, item.arguments) for item in items if item.type == "function_call"]
        return text, calls, last.response.usage.total_tokens


@pytest.fixture(scope="module")
def official():
    return Official()


def as_read(turn):
    calls = [
        (item.call_id, item.name, item.arguments)
        for item in turn.output_items
        if isinstance(item, FunctionCall)
    ]
    return None if turn.error else (turn.text, calls, turn.usage and turn.usage.total_tokens)


@pytest.mark.parametrize(("protocol", "reply"), [*product(BOTH, REPLIES)])
def test_a_turn_reads_as_the_official_client_reads_it(ask, official, protocol, reply):
    run, frames = ask(protocol, reply)
    assert as_read(ours(protocol, run, frames)) == official.read(protocol, frames)


def test_a_damaged_response_is_refused_just_where_the_official_client_refuses_it(ask, official):
    run, frames = ask("openai-responses", REPLIES[1])
    renamed = json.loads(frames[-1])
    renamed["response"]["id"] = "another"
    damaged = [[*frames[:-1], json.dumps(renamed)]]
    for place in range(len(frames)):
        damaged += [frames[:place] + frames[place + 1 :], frames[: place + 1] + frames[place:]]
    verdicts = set()
    for stream in damaged:
        try:
            theirs = official.read("openai-responses", stream)
        except (RuntimeError, IndexError, AssertionError):
            verdicts.add("refused")
            with pytest.raises(ProtocolError):
                ours("openai-responses", run, stream)
        else:
            verdicts.add("read")
            turn = ours("openai-responses", run, stream)
            assert (None if turn.error else turn.text) == (theirs and theirs[0])
    assert verdicts == {"refused", "read"}


@pytest.mark.parametrize("protocol", BOTH)
def test_the_client_sends_back_a_history_that_the_api_accepts(ask, provider, protocol):
    tools = [ToolSpec(name="weather")]
    unanswered = CallTool("weather", "{}", "call_0")
    turns = []
    for reply in (Reply(()), Reply((unanswered,)), Reply((SAY, CALL))):
        turns.append(ours(protocol, *ask(protocol, reply, *turns, prompt="Rain?", tools=tools)))
    ask(
        protocol,
        Reply((SAY,)),
        *turns,
        tool_outputs=[ToolOutput(call_id="call_1", output="Wet")],
        tools=tools,
    )
    sent = provider.calls[-1].conversation
    assert [part.kind for part in sent].count("prompt") == 3
    assert [getattr(part, "call_id", None) for part in sent[-2:]] == ["call_1", "call_1"]
    assert "call_0" not in str(sent)


def test_a_response_that_fails_before_it_is_created_is_the_turns_error():
    failed = json.dumps({"type": "response.failed", "response": {"error": {"message": "No key"}}})
    turn = ours("openai-responses", Run(request=SubmitRequest(prompt="Rain?")), [failed])
    assert turn.error.message == "No key"
