"""The Chat Completions adapter hears the same answer in every dialect."""

import asyncio
import json
from contextlib import closing
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.providers.calls import SPEECH, asking, decode, factory_for, listen
from tests.replay.wire import send
from turnspec.providers import ResultPart
from turnspec.replay import DIALECTS, CallTool, Hold, Reply, Say, ScriptedProvider, Think
from turnspec.replay._wire import frame

each_dialect = pytest.mark.parametrize("dialect", DIALECTS)
CALLS = (
    CallTool("look", '{"at": "the long shelf by the window"}', "first"),
    CallTool("look", "{}", "second"),
    CallTool("count", '{"of": [1, {"é": 2}]}', "third"),
)
REPLIES = [
    Reply((Think("Let me see."), Say("I will look."), *CALLS)),
    Reply((Think("Hm."), Say("It is there."))),
    Reply((Say("It is"),), stop="length"),
    Reply((CALLS[1], CALLS[0]), stop="length"),
    Reply((Say("I cannot."),), stop="refusal"),
    Reply((Say("It is"),), fault="error"),
    Reply((Say("It is"), CALLS[0]), fault="closed"),
    Reply(),
]


@pytest.fixture(scope="module")
def running():
    with ScriptedProvider() as scripted:
        yield scripted


@pytest.fixture
def model(running):
    yield running
    running.reset()


def frames(reply):
    request = {"model": "qwen3", "stream": True, "stream_options": {"include_usage": True}}
    return SPEECH["openai-chat"].render(reply, request)[0].frames


def gist(stream):
    heard = decode("openai-chat", stream)
    parts = [part.model_dump(exclude={"native"}) for part in heard.all_parts()]
    return parts, heard.reason, heard.usage, heard.error and (heard.error.code, heard.error.retryable)


def chunk(finish_reason=None, **delta):
    return frame({"id": "c1", "choices": [{"delta": delta, "finish_reason": finish_reason}]})


def piece(name=None, arguments=None, **fields):
    return chunk(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


def test_openais_own_stream_is_read_whole():
    heard = decode("openai-chat", frames(REPLIES[0]))
    assert (heard.texts("reasoning"), heard.texts()) == (["Let me see."], ["I will look."])
    assert tuple(CallTool(call.name, call.arguments, call.call_id) for call in heard.calls()) == CALLS
    assert (heard.started_calls, heard.reason) == (["first", "second", "third"], "tool_calls")
    assert (heard.usage.prompt_tokens, heard.usage.completion_tokens) == (12, 8)


@each_dialect
def test_a_dialect_changes_the_stream_and_not_what_is_heard(dialect):
    def shape(stream):
        return [one.partition(b'"model"')[2] or one for one in stream]

    pairs = [(frames(reply), frames(replace(reply, dialect=dialect))) for reply in REPLIES]
    assert [gist(spoken) for _, spoken in pairs] == [gist(plain) for plain, _ in pairs]
    only_refuses = dialect in {"thinking wanted back", "no empty messages"}
    assert any(shape(plain) != shape(spoken) for plain, spoken in pairs) != only_refuses


@each_dialect
def test_a_hold_lands_on_its_words_in_every_dialect(model, dialect):
    model.script("Go.", [replace(REPLIES[0], dialect=dialect)], [hold := Hold("I will")])
    with closing(send(model.url, "chat", "Go.")) as connection:
        response = connection.getresponse()
        assert hold.reached.wait(10)
        assert decode("openai-chat", [response.read1()]).texts() == ["I will"]


@pytest.mark.parametrize("dialect", ["thinking wanted back", "signatures wanted back"])
def test_what_a_server_wants_back_is_sent_back(model, dialect):
    model.script("Go.", [Reply((Think("Hm."), CALLS[0]), dialect=dialect), Reply()])
    result = ResultPart(call_id="first", output="Done.", success=True)

    async def run():
        factory = factory_for(model.url)
        said = (await listen(factory, "openai-chat", asking("Go."))).parts
        forgetful = [part.model_copy(update={"native": None}) for part in said]
        requests = (asking("Go.", *parts, result, provider="openai-chat") for parts in (forgetful, said))
        heard = [await listen(factory, "openai-chat", request) for request in requests]
        await factory.aclose()
        return heard

    refused, accepted = asyncio.run(run())
    assert ("must carry" in refused.error.message, accepted.reason) == (True, "stop")


def test_an_unknown_dialect_is_a_mistake(model):
    with pytest.raises(ValueError, match="There are: calls with no index"):
        model.script("Go.", [Reply(dialect="Klingon")])


@pytest.mark.parametrize(
    "pieces",
    [
        [piece("a", '{"x":1}'), piece("a", '{"x":2}')],
        [piece("a", '{"x":1}', index=0, id=""), piece("a", '{"x":2}', index=0, id="")],
        [piece("a", '{"x":1}', index=0, id="same"), piece("a", '{"x":2}', index=1, id="same")],
        [piece("a", '{"x"', id="p"), piece(None, ":1}"), piece("a", '{"x"', id="q"), piece("a", ":2}")],
        [
            piece("a", '{"x"', index=1, id="p"),
            piece(None, ":1}", index=1, id="r"),
            piece("a", '{"x":2}', index=2),
        ],
        [
            *(piece("a", '{"x"', index=at, id=f"c{at}") for at in (0, 1)),
            *(piece(None, f":{at + 1}}}", index=at) for at in (1, 0)),
        ],
        [piece("a", '{"x":1}', id="same"), piece("a", '{"x":2}', id="same")],
        [
            piece(*each, index=0, id="same")
            for each in [("a", ""), (None, '{"x":1}'), ("a", ""), (None, '{"x":2}')]
        ],
        [
            *(piece("a", '{"x"', index=at, id="same") for at in (0, 1)),
            *(piece(None, f":{at + 1}}}", index=at, id="same") for at in (0, 1)),
        ],
    ],
    ids=[
        "no ids",
        "blank ids",
        "one id",
        "no index, in pieces",
        "a new id on each piece",
        "interleaved",
        "one id, no index",
        "one id and one index",
        "one id, interleaved",
    ],
)
def test_two_calls_to_one_tool_are_told_apart(pieces):
    heard = decode("openai-chat", [*pieces, chunk("tool_calls")])
    assert [(call.name, json.loads(call.arguments)) for call in heard.calls()] == [
        ("a", {"x": 1}),
        ("a", {"x": 2}),
    ]
    assert heard.started_calls == [call.call_id for call in heard.calls() if call.call_id]


@pytest.mark.parametrize(
    ("stream", "ending"),
    [
        ([chunk(content="Hi"), chunk("stop")], "stop"),
        ([chunk(content="Hi")], "provider_cut"),
        ([chunk(content="Hi"), b"data: [DONE]\n\n"], "provider_cut"),
        ([piece("a", "{}"), b"data: [DONE]\n\n"], "tool_calls"),
        ([piece("a", '{"x'), b"data: [DONE]\n\n"], "provider_cut"),
        ([chunk(content="Hi"), chunk("network_error")], "provider_error"),
        ([chunk(content="Hi"), chunk("SAFETY")], "content_filter"),
        ([frame({"error": "Out of memory"})], "provider_error"),
    ],
)
def test_an_answer_is_finished_only_if_the_server_shows_it(stream, ending):
    heard = decode("openai-chat", stream)
    assert (heard.reason or heard.error.code) == ending


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(thought=st.text("a</think"), answer=st.text("a</think>"), size=st.integers(1, 9), thinks=st.booleans())
def test_think_tags_are_found_wherever_the_text_is_cut(thought, answer, size, thinks):
    text = f"<think>{thought}</think>\n\n{answer}" if thinks else f"<{answer}".replace("<think>", "", 1)
    deltas = [chunk(content=text[at : at + size]) for at in range(0, len(text), size)]
    heard = decode("openai-chat", [*deltas, chunk("stop")])
    seen = ("".join(heard.texts("reasoning")), "".join(heard.texts()))
    assert seen == ((thought, answer) if thinks else ("", text))
