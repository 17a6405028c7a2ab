"""Gemini, Bedrock's Converse, Ollama and the AI Gateway, read with their official clients."""

import json
from base64 import b64encode
from contextlib import closing

import httpx
import pytest

from tests.replay.official_clients import CLIENTS, INSTRUCTIONS, Heard
from turnspec.replay import CallTool, Hold, Rejection, Reply, Say, Think

each_way = pytest.mark.parametrize("stream", [True, False], ids=["streamed", "whole"])
IMAGE = b"\x89PNG\r\n\x1a\n\xfb\xff\xfe" * 3
REASONS = {  # for a tool call, an answer, the token limit and the content filter
    "gemini": ["STOP", "STOP", "MAX_TOKENS", "SAFETY"],
    "bedrock": ["tool_use", "end_turn", "max_tokens", "guardrail_intervened"],
    "ollama": ["stop", "stop", "length", "stop"],
    "gateway": ["tool-calls", "stop", "length", "content-filter"],
}
ERRORS = {  # for a rate limit, an overload, an overflow, an error in the stream and a malformed frame
    "gemini": [
        "429 RESOURCE_EXHAUSTED.*'retryDelay': '2s'",
        "503 UNAVAILABLE",
        "input token count",
        "503 UNAVAILABLE",
        "parse",
    ],
    "bedrock": [
        "ThrottlingException",
        "ServiceUnavailableException",
        "ValidationException.*too long",
        "modelStreamError",
        "Checksum",
    ],
    "ollama": [
        "status code: 429",
        "status code: 503",
        "context length",
        "while running the model",
        "Unterminated",
    ],
    "gateway": [
        "429 GatewayRateLimitError",
        "529 GatewayInternalServerError",
        "400 .*context window",
        "The model failed",
        "JSON",
    ],
}


@pytest.fixture(scope="module", params=CLIENTS)
def connected(request, running):
    with closing(CLIENTS[request.param](running.url)) as client:
        yield request.param, client


@pytest.fixture
def api(connected):
    return connected[0]


@pytest.fixture
def client(connected):
    connected[1].history.clear()
    return connected[1]


@each_way
def test_a_turn_with_an_image_thinking_and_two_calls(model, api, client, stream):
    calls = [CallTool("look", json.dumps({"at": place}), f"call_{place}") for place in ("pier", "quay")]
    model.script("Where?", [Reply((Think("Let me see"), *calls), (30, 21)), Reply((Say("By the pier 🛳️"),))])
    client.ask("Where?", IMAGE)
    made = [("look", {"at": "pier"}), ("look", {"at": "quay"})]
    assert client.call(stream=stream) == Heard("", "Let me see", made, (30, 21), REASONS[api][0])
    client.give_results("A ship.", "Nothing.")
    assert client.call(stream=stream) == Heard("By the pier 🛳️", "", [], (12, 8), REASONS[api][1])
    last = model.calls[1]
    assert (last.api, last.instructions, last.tool_names) == (api, INSTRUCTIONS, ["look"])
    assert (last.conversation[0].data, last.conversation[1].text) == (b64encode(IMAGE).decode(), "Where?")
    assert "".join(part.text for part in last.conversation if part.kind == "reasoning") == "Let me see"
    results = [(part.call_id, part.output) for part in last.conversation if part.kind == "result"]
    assert results == [("call_pier", "A ship."), ("call_quay", "Nothing.")]


@each_way
def test_a_call_says_so_if_its_api_cuts_no_character_in_two(model, api, client, stream):
    model.script("Go.", [Reply((Say(text, delta_size=1),)) for text in ("Surf 🌊", "Très 潮")])
    for text in ("Surf 🌊", "Très 潮"):
        client.ask("Go.")
        assert client.call(stream=stream).text == text
    assert [bool(call.unplayable) for call in model.calls] == [api != "gateway", False]


@each_way
def test_each_stop_has_the_apis_own_word(model, api, client, stream):
    model.script("Go.", [Reply((Say("So far"),), stop=stop) for stop in ("length", "content_filter")])
    for reason in REASONS[api][2:]:
        client.ask("Go.")
        assert client.call(stream=stream) == Heard("So far", usage=(12, 8), reason=reason)
    assert bool(model.calls[1].unplayable) == (api == "ollama")


def test_a_line_separator_in_the_text_ends_no_frame(model, client):
    model.script("Go.", [Reply((Say("one\u2028two\u2029three"),))])
    client.ask("Go.")
    assert client.call(stream=True).text == "one\u2028two\u2029three"


def test_the_client_knows_each_failure(model, api, client):
    rejections = [
        Rejection(429, retry_after=2),
        Rejection(529),
        Rejection(400, code="context_length_exceeded"),
    ]
    model.script(
        "Go.", [*rejections, *(Reply((Say("So"),), fault=fault) for fault in ("error", "malformed"))]
    )
    for words in ERRORS[api]:
        client.history.clear()
        client.ask("Go.")
        with pytest.raises(Exception, match=words):
            client.call(stream=True)
    assert bool(model.calls[0].unplayable) == (api in {"bedrock", "ollama"})


def test_a_side_call_that_asks_for_json_gets_what_fits(model, client):
    model.mark_calls("Where?")
    client.ask("Where?")
    said = client.call(stream=False, json=True).text
    model.learn_side_calls([])
    assert json.loads(said)["at"].startswith("Where?")


def test_embeddings_follow_the_words_at_the_size_asked_for(client):
    question, near, far = client.embed(
        ["When is my refund paid?", "Refunds take a week.", "We ship daily."], 256
    )
    nearness = [sum(a * b for a, b in zip(question, other, strict=True)) for other in (near, far)]
    assert len(question) == 256
    assert nearness[0] > 0.25 > nearness[1]


def test_the_gateway_says_what_a_model_can_do(running):
    model = httpx.get(f"{running.url}/v1/models/maker/any/endpoints").json()["data"]
    assert (model["id"], model["architecture"]["input_modalities"]) == ("maker/any", ["text", "image"])
    assert model["endpoints"][0]["supported_parameters"] == ["tools", "reasoning"]
    assert httpx.get(f"{running.url}/v1/models/maker/any").json()["id"] == "maker/any"


PATHS = {
    "gemini": "/v1beta/models/gemini-3.5-flash:streamGenerateContent?alt=sse",
    "bedrock": "/model/anthropic.claude-opus-4-7/converse-stream",
    "ollama": "/api/chat",
    "gateway": "/v4/ai/language-model",
}
HEADERS = {"authorization": "Bearer any", "ai-language-model-id": "m", "ai-language-model-streaming": "true"}


def gemini(*turns):
    roles = ("user", "model") * len(turns)
    return {
        "contents": [
            {"role": role, "parts": parts} for role, parts in zip(roles, turns, strict=False) if parts
        ]
    }


def bedrock(*turns, tools=("look",)):
    roles = ("user", "assistant") * len(turns)
    specs = [{"toolSpec": {"name": name, "inputSchema": {"json": {}}}} for name in tools or ()]
    messages = [
        {"role": role, "content": blocks} for role, blocks in zip(roles, turns, strict=False) if blocks
    ]
    return {"messages": messages} | ({} if tools is None else {"toolConfig": {"tools": specs}})


def ollama(*earlier, **fields):
    return {"model": "qwen3", "messages": [*earlier, {"role": "user", "content": "Go."}], **fields}


def gateway(*later):
    return {"prompt": [{"role": "user", "content": [{"type": "text", "text": "Go."}]}, *later]}


GO = [{"text": "Go."}]
UNSIGNED, RESPONSE = (
    {"functionCall": {"name": "look"}},
    {"functionResponse": {"name": "look", "response": {}}},
)
SIGNED = UNSIGNED | {"thought_signature": "skip_thought_signature_validator"}
USE = {"toolUse": {"toolUseId": "a.1", "name": "look", "input": {}}}
RESULT = {"toolResult": {"toolUseId": "a.1", "content": []}}
NAMED = {"toolCallId": "c", "toolName": "look"}
REFUSED = {
    "gemini: missing its thought_signature": gemini(GO, [UNSIGNED], [RESPONSE]),
    "gemini: 2 function calls are followed by 1": gemini(GO, [SIGNED, UNSIGNED], [RESPONSE]),
    "gemini: 0 function calls are followed by 1": gemini([RESPONSE, *GO]),
    "gemini: must follow a user's turn": gemini([], [SIGNED], [RESPONSE, *GO]),
    "gemini: cannot end with the model's turn": gemini(GO, GO),
    "bedrock: toolConfig must be given": bedrock(GO, [USE], [RESULT], tools=None),
    "bedrock: is blank": bedrock(GO, [{"text": ""}], GO),
    "bedrock: must have content": bedrock(
        GO, [USE], [{"toolResult": RESULT["toolResult"] | {"status": "error"}}]
    ),
    "bedrock: has no toolResult": bedrock(GO, [USE], GO),
    "bedrock: has no toolUse": bedrock([RESULT, *GO]),
    "bedrock: at least one tool": bedrock(GO, tools=()),
    "bedrock: a tool's name is": bedrock(GO, tools=["look up"]),
    "bedrock: an id may also hold": bedrock(GO, [{"toolUse": USE["toolUse"] | {"toolUseId": "a|1"}}], GO),
    "bedrock: takes no prefill": bedrock(GO, GO),
    "ollama: a model is required": ollama(model=""),
    "ollama: must be a string": ollama({"role": "user", "content": GO}),
    "ollama: must be an object": ollama(
        {"role": "assistant", "tool_calls": [{"function": {"name": "look", "arguments": "{}"}}]}
    ),
    "gateway: has no result": gateway({"role": "assistant", "content": [{"type": "tool-call", **NAMED}]}),
    "gateway: answers no tool call": gateway(
        {"role": "tool", "content": [{"type": "tool-result", "output": {"type": "text"}, **NAMED}]}
    ),
}
ACCEPTED = {
    "gemini: an earlier turn's call with no signature": gemini(GO, [UNSIGNED], [RESPONSE], GO, GO),
    "gemini: a stand-in signature on the first call alone": gemini(GO, [SIGNED, UNSIGNED], [RESPONSE] * 2),
    "gemini: two turns of one role, and empty text": gemini(GO, [{"text": ""}], GO, [], GO),
    "bedrock: opening with the assistant": bedrock([], GO, GO),
    "bedrock: two messages of one role": bedrock(GO, [USE], [RESULT], [], GO),
    "ollama: a result with no call": ollama({"role": "tool", "content": "Done."}),
}


def send(model, api, body, headers=HEADERS):
    return httpx.post(model.url + PATHS[api], json=body, headers=headers, trust_env=False, verify=False)


@pytest.mark.parametrize("rule", REFUSED)
def test_it_is_refused(model, rule):
    api, reason = rule.split(": ")
    model.script("Go.", [Reply()])
    reply = send(model, api, REFUSED[rule])
    assert (reply.status_code, reason in reply.text, model.calls[0].refusal_kind) == (400, True, "provider")


@pytest.mark.parametrize("kind", ACCEPTED)
def test_it_is_accepted(model, kind):
    model.script("Go.", [Reply()])
    assert send(model, kind.partition(":")[0], ACCEPTED[kind]).status_code == 200


@pytest.mark.parametrize(
    ("name", "body"),
    [("gemini", gemini(GO)), ("bedrock", bedrock(GO)), ("ollama", ollama()), ("gateway", gateway())],
)
def test_a_hold_stops_the_stream_after_its_words(model, name, body):
    model.script("Go.", [Reply((Say("Before after"),))], [hold := Hold("Before")])
    options = {"json": body, "headers": HEADERS, "trust_env": False, "verify": False}
    with httpx.stream("POST", model.url + PATHS[name], **options) as reply:
        assert hold.reached.wait(10)
        pieces = reply.iter_raw()
        assert b"after" not in next(piece for piece in pieces if b"Before" in piece)
        model.release(hold)
        assert b"after" in b"".join(pieces)


def test_what_each_api_does_with_thinking_broken_arguments_and_a_full_context(model):
    model.script("Go.", [Reply((Think("Pondering"), CallTool("look", '{"at":')))] * 3)
    streams = [send(model, *asked).content for asked in (("gemini", gemini(GO)), ("bedrock", bedrock(GO)))]
    model.limit_context(1)
    streams.append(send(model, "ollama", ollama(think=False)).content)
    assert [(b"Pondering" in each, b"look" in each) for each in streams] == [
        (False, False),
        (False, True),
        (False, False),
    ]
    assert b"MALFORMED_FUNCTION_CALL" in streams[0]
    assert [bool(call.unplayable) for call in model.calls] == [True, False, True]
    assert send(model, "ollama", ollama(truncate=False)).status_code == 400


def test_the_gateway_answers_ai_5_in_its_own_form(model):
    model.script("Go.", [Reply()])
    reply = send(model, "gateway", gateway(), HEADERS | {"ai-language-model-specification-version": "2"})
    assert '"finishReason":"stop","usage":{"inputTokens":12,' in reply.text


def test_what_clients_ask_on_the_way_to_an_answer(model):
    model.script("Go.", [Reply((Say("Gone."),))])
    with closing(CLIENTS["ollama"](model.url)) as local, closing(CLIENTS["gemini"](model.url)) as google:
        assert local.client.generate("qwen3", "Go.").response == "Gone."
        assert "qwen3:latest" in [one.model for one in local.client.list().models]
        assert "tools" in local.client.show("qwen3").capabilities
        assert len(local.client.embeddings("m", "Go.").embedding) == 768
        assert google.client.models.count_tokens(model="m", contents="x" * 40).total_tokens == 10
        assert "models/gemini-2.5-flash" in [one.name for one in google.client.models.list()]
