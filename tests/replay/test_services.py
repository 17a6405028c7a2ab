"""What the provider serves besides a scripted answer, read with the official clients."""

import json
import socket
from functools import partial
from math import hypot

import anthropic
import openai
import pytest

from tests.replay.wire import HEADERS, post, user
from turnspec.providers import ImagePart
from turnspec.replay import Rejection, Reply, Say, ScriptedProvider, Think

each_api = pytest.mark.parametrize("api", ["openai", "anthropic", "chat"])
HI = Reply((Say("Hi."),))


@pytest.fixture
def client(model):
    with openai.OpenAI(base_url=f"{model.url}/v1", api_key="any", _strict_response_validation=True) as made:
        yield made


def connect(model):
    return socket.create_connection(("127.0.0.1", int(model.url.rpartition(":")[2])), timeout=10)


def read_until(connection, ending):
    received = b""
    while not received.endswith(ending) and (piece := connection.recv(65536)):
        received += piece
    return received


DOCUMENTS = {
    "How do I get a refund?": "Refunds are paid to the card that you used, within five working days.",
    "What is the cost of shipping to Norway?": "We ship to Norway and Sweden, and it costs nine euros.",
    "Where is my PASSWORD changed?": "To change a password, open the settings of your account.",
    "怎么申请退款": "退款会在五个工作日内到账。",
    "运费是多少": "挪威的运费为九欧元。",
}


def nearness(one, other):
    return sum(a * b for a, b in zip(one, other, strict=True))


@pytest.mark.parametrize("size", [256, 1536, 3072])
def test_a_question_lies_nearest_to_the_document_that_shares_its_words(model, size):
    with openai.OpenAI(base_url=f"{model.url}/v1", api_key="any") as client:
        questions, documents = (
            [one.embedding for one in client.embeddings.create(model="m", input=texts, dimensions=size).data]
            for texts in ([*DOCUMENTS], [*DOCUMENTS.values()])
        )
    assert [max(documents, key=partial(nearness, one)) for one in questions] == documents
    assert {(len(one), round(hypot(*one), 4)) for one in questions} == {(size, 1)}


def test_embeddings_are_equal_only_for_the_same_text_and_tokens_count_as_words(client):
    def embed(*texts):
        made = client.embeddings.create(model="m", input=list(texts), encoding_format="float")
        return [one.embedding for one in made.data]

    one, again, reordered, other, wordless = embed(
        "dog bites man", "dog bites man", "man bites dog", "cat", ""
    )
    assert (one == again, one == reordered, len(one), hypot(*wordless)) == (
        True,
        False,
        1536,
        pytest.approx(1),
    )
    assert abs(nearness(one, other)) < 0.2
    question, near, far = embed([11, 12], [12, 13, 14], [15, 16, 17])
    assert nearness(question, near) > 0.25 > nearness(question, far)


def test_moderations_models_and_token_counts(model, client):
    assert [result.flagged for result in client.moderations.create(input=["a", "b"]).results] == [False] * 2
    assert "gpt-5-mini" in [one.id for one in client.models.list()]
    assert client.models.retrieve("org/any").id == "org/any"
    assert client.responses.input_tokens.count(model="m", input="x" * 40).input_tokens == 10
    with anthropic.Anthropic(base_url=model.url, api_key="any") as claude:
        assert claude.messages.count_tokens(model="m", messages=[user("x" * 40)]).input_tokens == 10
        assert "claude-haiku-4-5" in [one.id for one in claude.models.list()]


def test_a_conversation_keeps_the_history(model, client):
    model.script("Hello.", [Reply((Think(""), Say("Hi.")))])
    model.script("More.", [HI])
    kept = client.conversations.create(items=[user("First.")], metadata={"a": "b"})
    for prompt in ("Hello.", "More."):
        client.responses.create(model="gpt-5-mini", input=prompt, conversation=kept.id)
    assert [part.text for part in model.calls[1].conversation] == ["First.", "Hello.", "", "Hi.", "More."]
    items = list(client.conversations.items.list(kept.id, order="asc", limit=2))
    texts = [item.content[0].text for item in items if item.type == "message"]
    assert texts == ["First.", "Hello.", "Hi.", "More.", "Hi."]
    client.conversations.items.delete(items[0].id, conversation_id=kept.id)
    (added,) = client.conversations.items.create(kept.id, items=[user("Last.")]).data
    assert client.conversations.items.retrieve(added.id, conversation_id=kept.id) == added
    assert list(client.conversations.items.list(kept.id)) == [added, *items[:0:-1]]
    assert client.conversations.retrieve(kept.id).metadata == {"a": "b"}
    assert client.conversations.delete(kept.id).deleted
    with pytest.raises(openai.NotFoundError):
        client.responses.create(model="gpt-5-mini", input="Hello.", conversation=kept.id)


def test_azures_clients_are_served(model):
    model.script("Hello.", [HI] * 3)
    with openai.AzureOpenAI(azure_endpoint=model.url, api_key="any", api_version="2025-04-01") as azure:
        answer = azure.chat.completions.create(model="mine", messages=[user("Hello.")])
        assert answer.choices[0].message.content == "Hi."
        assert azure.responses.create(model="mine", input="Hello.").output_text == "Hi."
        assert azure.embeddings.create(model="mine", input="a").data
    with openai.OpenAI(base_url=f"{model.url}/openai/deployments/bare", api_key="any") as bare:
        bare.post("/chat/completions", body={"messages": [user("Hello.")]}, cast_to=object)
    assert [(call.model, call.path) for call in model.calls] == [
        ("mine", "/openai/deployments/mine/chat/completions"),
        ("mine", "/openai/responses"),
        ("bare", "/openai/deployments/bare/chat/completions"),
    ]


@pytest.mark.parametrize("framing", ["together", "chunked", "after a go-ahead"])
def test_an_offer_to_upgrade_is_ignored(model, framing):
    model.script("Hello.", [HI] * 2)
    body = json.dumps({"model": "m", "messages": [user("Hello.")]}).encode()
    head = b"POST /v1/chat/completions HTTP/1.1\r\nConnection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\n"
    head += b"HTTP2-Settings: AAEAAEAA\r\nAuthorization: Bearer any\r\n"
    with connect(model) as connection:
        for _ in range(2):
            if framing == "chunked":
                chunks = b"%x\r\n%b\r\n0\r\n\r\n" % (len(body), body)
                connection.sendall(head + b"Transfer-Encoding: chunked\r\n\r\n" + chunks)
            elif framing == "together":
                connection.sendall(head + b"Content-Length: %d\r\n\r\n" % len(body) + body)
            else:
                connection.sendall(head + b"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n" % len(body))
                assert read_until(connection, b"\r\n\r\n").startswith(b"HTTP/1.1 100")
                connection.sendall(body)
            assert b'"content":"Hi."' in read_until(connection, b"\r\n0\r\n\r\n")


def test_headers_without_end_are_turned_away(model):
    with connect(model) as connection:
        connection.sendall(b"POST / HTTP/1.1\r\nx: ".ljust(256 * 1024 + 1, b"y"))
        assert connection.recv(65536).startswith(b"HTTP/1.1 431")


def test_a_request_that_cannot_be_served_is_named_once_and_outlasts_a_reset(model, client):
    model.unserved.clear()
    for _ in range(2):
        with pytest.raises(openai.NotFoundError):
            client.images.generate(prompt="A heron", extra_query={"key": "secret"})
    model.reset()
    assert model.unserved == ["POST /v1/images/generations"]


def test_beyond_loopback_every_request_needs_the_runs_key():
    with ScriptedProvider(host="0.0.0.0") as model:
        model.script("Hello.", [HI] * 3)
        assert post(model.url, "chat", "Hello.")[0] == 401
        stranger = openai.OpenAI(base_url=f"{model.url}/v1", api_key="another")
        with stranger, pytest.raises(openai.AuthenticationError):
            stranger.models.list()
        assert (model.calls, model.unserved[0]) == ([], "POST /v1/chat/completions, without this run's key")
        for api, name in (("openai", "authorization"), ("chat", "api-key"), ("anthropic", "x-api-key")):
            key = f"Bearer {model.key}" if name == "authorization" else model.key
            assert post(model.url, api, "Hello.", HEADERS | {name: key})[0] == 200
    assert model.key != ScriptedProvider().key


@each_api
def test_a_rejection_carries_the_authors_words(model, api):
    model.script(
        "Hello.", [Rejection(429, message="org-Acme123 is out of credit", code="insufficient_quota")]
    )
    status, body = post(model.url, api, "Hello.")
    error = json.loads(body)["error"]
    assert (status, error["message"]) == (429, "org-Acme123 is out of credit")
    assert error.get("code") == (None if api == "anthropic" else "insufficient_quota")


@pytest.mark.parametrize(
    ("api", "words"),
    [
        ("openai", "exceeds the context window"),
        ("anthropic", "prompt is too long: 11 tokens > 10 maximum"),
        ("chat", "maximum context length is 10 tokens"),
    ],
)
def test_context_too_long_is_said_in_each_apis_words(model, api, words):
    model.script("Hello.", [Rejection(400, code="context_length_exceeded"), HI])
    answers = [post(model.url, api, "Hello.".ljust(41), stream=False)]
    model.limit_context(40)
    answers += [post(model.url, api, "Hello.".ljust(size), stream=api != "openai") for size in (41, 40)]
    assert [(status, words in body.decode()) for status, body in answers] == [(400, True)] * 2 + [
        (200, False)
    ]
    assert [(call.too_long, call.refusal) for call in model.calls] == [(True, None)] * 2 + [(False, None)]


IMAGES = {
    "openai": {"type": "input_image", "image_url": "data:image/png;base64,AAAA"},
    "anthropic": {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}},
    "chat": {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}},
}


@each_api
def test_an_image_reads_the_same_in_every_api(model, api):
    model.script("What is this?", [HI])
    text = {"type": "input_text" if api == "openai" else "text", "text": "What is this?"}
    assert post(model.url, api, [user([text, IMAGES[api]])])[0] == 200
    assert model.calls[0].conversation[1:] == [ImagePart(media_type="image/png", data="AAAA")]


@pytest.mark.parametrize(
    ("api", "later", "at"),
    [
        ("openai", [{"type": "function_call", "call_id": "c", "name": "n", "arguments": ""}], ("input", 1)),
        (
            "anthropic",
            [
                {"role": "assistant", "content": "Let me look."},
                {"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "n", "input": {}}]},
            ],
            ("messages", 2, "content", 0),
        ),
        (
            "chat",
            [{"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "n", "arguments": ""}}]}],
            ("messages", 1, "tool_calls", 0),
        ),
    ],
)
def test_a_refusal_points_into_the_body(model, api, later, at):
    assert post(model.url, api, [user("Hello."), *later, user("More.")])[0] == 400
    assert model.calls[0].refused_at == at
