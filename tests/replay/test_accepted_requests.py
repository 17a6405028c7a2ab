"""Requests that look wrong and that the real APIs take, and the history that OpenAI keeps for a backend."""

import json

import httpx
import openai
import pytest

from tests.replay.wire import HEADERS, post, send, user
from turnspec.replay import CallTool, Hold, Reply, Say, Think

PROMPT, HI = user("Hello."), Reply((Say("Hi."),))
CALL = {"type": "function_call", "call_id": "c", "name": "look", "arguments": "{}"}
OUTPUT = {"type": "function_call_output", "call_id": "c", "output": "Done."}
USE = {"type": "tool_use", "id": "c", "name": "look", "input": {}}
RESULT = {"type": "tool_result", "tool_use_id": "c", "content": "Done."}
MORE_TOOLS = {
    "type": "additional_tools",
    "role": "developer",
    "tools": [{"type": "function", "name": "more"}],
}


def assistant(content=None, **fields):
    return {"role": "assistant", "content": content, **fields}


def text(words):
    return {"type": "text", "text": words}


ACCEPTED = {
    "openai: tools that come in the input": [MORE_TOOLS],
    "openai: an async call with no output yet": [CALL | {"async": True}],
    "openai: an output that names no call": [{"type": "function_call_output", "output": "Done."}],
    "openai: an output for a tool search": [{"type": "tool_search_call", "call_id": "c"}, OUTPUT],
    "anthropic: whitespace beside text": [assistant([text("\n\n"), text("Hi.")])],
    "anthropic: whitespace beside a call": [assistant([text(" "), USE]), user([RESULT])],
    "anthropic: an empty answer": [assistant(""), PROMPT, assistant([])],
    "anthropic: a system message with only settings": [
        {"role": "system", "output_config": {"effort": "low"}}
    ],
    "anthropic: a later result for a call that is running": [
        *(assistant([USE]), user([RESULT | {"status": "running"}]), assistant("Waiting."), user([RESULT]))
    ],
    "anthropic: one id for calls in two messages": [assistant([USE]), user([RESULT])] * 2,
    "chat: a custom call": [
        assistant(tool_calls=[{"id": "c", "type": "custom", "custom": {"name": "look", "input": "up"}}]),
        {"role": "tool", "tool_call_id": "c", "content": "Done."},
    ],
    "chat: a call in the older form": [
        assistant(function_call={"name": "look", "arguments": "{}"}),
        {"role": "function", "name": "look", "content": None},
    ],
}


@pytest.fixture
def client(model):
    options = {"api_key": "any", "max_retries": 0, "_strict_response_validation": True}
    with openai.OpenAI(base_url=f"{model.url}/v1", **options) as made:
        yield made


@pytest.mark.parametrize("kind", ACCEPTED)
def test_it_is_accepted(model, kind):
    model.script("Hello.", [HI])
    post(model.url, kind.partition(":")[0], [PROMPT, *ACCEPTED[kind], PROMPT])
    assert (model.calls[0].refusal, model.calls[0].outcome) == (None, "answered")


@pytest.mark.parametrize(
    ("api", "said"),
    [("chat", assistant("Hi.", tool_calls=[])), ("openai", {"type": "reasoning", "id": "r", "summary": []})],
)
def test_a_server_that_imitates_openai_takes_what_openai_does_not(model, api, said):
    model.script("Hello.", [HI])
    answers = [post(model.url, api, [PROMPT, said, PROMPT], model=name)[0] for name in ("gpt-5", "mistral")]
    assert [status == 200 for status in answers] == [False, True]


def test_tools_that_come_in_the_input_are_offered(model):
    post(model.url, "openai", [MORE_TOOLS, PROMPT])
    assert model.calls[0].tool_names == ["more"]


def test_claude_takes_thinking_back_by_its_signature_whatever_its_text(model):
    model.script("Hello.", [Reply((Think(" Hm. "), Say("Hi."))), HI])
    asking = {"thinking": {"type": "enabled", "budget_tokens": 1024}, "stream": False}
    thought, said = json.loads(post(model.url, "anthropic", "Hello.", **asking)[1])["content"]
    history = [PROMPT, assistant([thought | {"thinking": "Hm."}, said]), PROMPT]
    assert post(model.url, "anthropic", history, **asking)[0] == 200


@pytest.mark.parametrize(
    ("path", "api"),
    [("/messages", "anthropic"), ("/responses", "openai"), ("/api/v1/chat/completions", "chat")],
)
def test_a_path_may_have_any_prefix_or_none(model, path, api):
    model.script("Hello.", [HI])
    body = {"model": "m", "max_tokens": 9, "input" if api == "openai" else "messages": [PROMPT]}
    assert httpx.post(model.url + path, json=body, headers=HEADERS, trust_env=False).status_code == 200
    assert model.calls[0].api == api


def test_a_streamed_overflow_comes_inside_a_200_unless_the_request_lets_openai_truncate(model, client):
    model.script("Hello.", [HI])
    model.limit_context(5)
    stream = client.responses.create(model="m", input="Hello.", stream=True)
    with pytest.raises(openai.APIError) as raised:
        list(stream)
    assert (raised.value.code, model.calls[0].too_long) == ("context_length_exceeded", True)
    assert b"response.failed" in post(model.url, "openai", "Hello.")[1]
    assert client.responses.create(model="m", input="Hello.", truncation="auto").output_text == "Hi."


@pytest.mark.parametrize(("ending", "kept"), [("error", []), ("closed", ["Hello."]), ("hang-up", ["Hello."])])
def test_a_response_that_did_not_complete_leaves_no_call_open_in_its_conversation(
    model, client, ending, kept
):
    hold = [Hold("Looking")] if ending == "hang-up" else []
    model.script("Hello.", [Reply((Say("Looking"), CallTool("look")), fault=None if hold else ending)], hold)
    model.script("More.", [HI])
    conversation = client.conversations.create().id
    connection = send(model.url, "openai", "Hello.", conversation=conversation)
    assert (hold[0].reached if hold else connection.getresponse() and model.calls[0].done).wait(10)
    connection.close()
    assert client.responses.create(model="m", input="More.", conversation=conversation).output_text == "Hi."
    assert [part.text for part in model.calls[1].conversation] == [*kept, "More."]


def test_a_stored_response_can_be_read_compacted_and_deleted(model, client):
    model.script("Hello.", [HI] * 2)
    made = client.responses.create(model="m", input="Hello.")
    assert client.responses.retrieve(made.id) == made
    compacted = client.responses.with_raw_response.compact(model="m", previous_response_id=made.id)
    output = json.loads(compacted.text)["output"]
    assert [item["type"] for item in output] == ["message", "compaction"]
    assert client.responses.create(model="m", input=[*output, PROMPT]).output_text == "Hi."
    client.responses.delete(made.id)
    with pytest.raises(openai.NotFoundError):
        client.responses.retrieve(made.id)
