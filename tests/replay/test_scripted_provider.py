import json
from contextlib import closing

import pytest

from tests.providers.calls import decode
from tests.replay.wire import FIXTURES, HEADERS, post, send, user
from turnspec.replay import CallTool, Hold, Rejection, Reply, Say, ScriptedProvider, Think, load_fixture

each_api = pytest.mark.parametrize("api", ["openai", "anthropic", "chat"])
STORY = load_fixture(FIXTURES / "openai/reconnection.json")


def saying(text):
    return Reply((Say(text),))


def said(model, prompt, **fields):
    return "".join(decode("openai", [post(model.url, "openai", prompt, **fields)[1]]).texts())


def test_a_fixture_goes_out_as_its_exact_bytes(model):
    model.script("Hello.", STORY.calls)
    chunks = json.loads((FIXTURES / "openai/reconnection.json").read_bytes())["chunks"]
    assert post(model.url, "openai", "Hello.") == (200, "".join(chunks).encode())


def test_each_request_takes_the_next_call_until_none_is_left(model):
    model.script("Hello.", [Rejection(429)])
    model.script("Hello.", [saying("Hi.")])
    assert [post(model.url, "openai", "Hello.")[0] for _ in range(3)] == [429, 200, 400]
    assert [call.outcome for call in model.calls[:2]] == ["answered 429", "answered"]
    assert model.calls[2].refusal == "The model has no script for another call with the prompt 'Hello.'"


def test_a_prompt_with_no_script_is_refused_in_so_many_words(model):
    assert post(model.url, "chat", "Hello.")[0] == 400
    assert (model.calls[0].prompt, model.calls[0].refusal) == (
        None,
        "The model has no script for the prompt 'Hello.'",
    )


@pytest.mark.parametrize(
    ("asked", "prompt"),
    [
        ("Go", "Go"),
        ("<q>Go on</q>", "Go on"),
        ("Earlier: Go on. Now: Stop", "Stop"),
        ([user("Stop"), user("Go")], "Go"),
    ],
)
def test_the_latest_prompt_chooses_the_script(model, asked, prompt):
    for scripted in ("Go", "Go on", "Stop"):
        model.script(scripted, [saying(scripted)])
    assert said(model, asked) == model.calls[0].prompt == prompt


@each_api
def test_the_record_reads_the_same_in_every_api_and_holds_no_key(model, api):
    model.script("More.", [Reply()])
    history = [user("Hello."), {"role": "assistant", "content": "Hi."}, user("More.")]
    fields = {
        "openai": {"instructions": "Be brief.", "tools": [{"type": "function", "name": "look"}]},
        "anthropic": {"system": [{"type": "text", "text": "Be brief."}], "tools": [{"name": "look"}]},
        "chat": {
            "messages": [{"role": "system", "content": "Be brief."}, *history],
            "tools": [{"function": {"name": "look"}}],
        },
    }
    post(model.url, api, history, **fields[api])
    (call,) = model.calls
    assert [(part.kind, part.text) for part in call.conversation] == [
        ("prompt", "Hello."),
        ("message", "Hi."),
        ("prompt", "More."),
    ]
    assert (call.api, call.instructions, call.tool_names, call.done.is_set()) == (
        api,
        "Be brief.",
        ["look"],
        True,
    )
    assert HEADERS["authorization"] not in repr(call)


@pytest.mark.parametrize("api", ["openai", "anthropic"])
@pytest.mark.parametrize(
    ("call", "after", "so_far"),
    [
        (STORY.calls[0], "the la", "A keeper lit the lamp"),
        (STORY.calls[0], "", ""),
        (Reply((Think("Hm."), Say("a😀bc", delta_size=1))), "😀b", "a😀b"),
    ],
)
def test_a_hold_stops_after_the_delta_that_completes_its_words(model, api, call, after, so_far):
    model.script("Hello.", [Rejection(500), call], [hold := Hold(after)])
    post(model.url, api, "Hello.")
    with closing(send(model.url, api, "Hello.")) as connection:
        response = connection.getresponse()
        assert model.wait_for(hold.reached.is_set, 10)
        before = response.read1()
        assert "".join(decode(api, [before]).texts()) == so_far
        assert not model.calls[1].done.is_set()
        model.release(hold)
        assert decode(api, [before, response.read()]).reason == "stop"


def test_a_hold_released_early_does_not_stop_the_model(model):
    model.script("Hello.", [saying("One two")], [hold := Hold("One")])
    model.release(hold)
    assert said(model, "Hello.") == "One two"


def test_a_hold_on_words_never_said_is_a_mistake_and_scripts_nothing(model):
    with pytest.raises(ValueError, match="'three': it never says that"):
        model.script("Hello.", [saying("One two"), Reply((CallTool("three"),))], [Hold("three")])
    assert post(model.url, "openai", "Hello.")[0] == 400


def test_reset_closes_open_calls_and_forgets_everything(model):
    model.script("Hello.", [saying("One two")] * 2, [hold := Hold("One")])
    with closing(send(model.url, "openai", "Hello.")):
        assert model.wait_for(hold.reached.is_set, 10)
        (call,) = model.calls
        model.reset()
    assert (call.done.is_set(), call.hung_up, model.calls) == (True, False, [])
    assert post(model.url, "openai", "Hello.")[0] == 400


def test_moments_tell_the_story_of_a_call():
    moments, holds = [], [Hold("One"), Hold("two")]
    with ScriptedProvider(on_moment=lambda *moment: moments.append(moment)) as model:
        model.script("Hello.", [Reply((Think("Hm."), Say("One two three")))], holds)
        model.release(holds[0])
        with closing(send(model.url, "chat", "Hello.")):
            assert model.wait_for(holds[1].reached.is_set, 10)
        assert model.calls[0].done.wait(10)
    assert [kind for kind, _ in moments] == [
        "note",
        "text",
        "text",
        "hold",
        "release",
        "text",
        "hold",
        "drop",
    ]
    assert [label.strip() for kind, label in moments if kind == "text"] == ["Hm.", "One", "two"]
    assert model.calls[0].hung_up


def test_small_writes_split_characters_on_the_wire(model):
    model.script("Hello.", [Reply((Say("😀"),), bytes_per_write=2)])
    with closing(send(model.url, "anthropic", "Hello.")) as connection:
        pieces = list(iter(connection.getresponse().read1, b""))
    assert max(map(len, pieces)) == 2
    assert decode("anthropic", pieces).texts() == ["😀"]


def test_a_long_answer_arrives_whole(model):
    model.script("Hello.", [saying(words := "word " * 20_000)])
    assert said(model, "Hello.") == words


@pytest.mark.parametrize("body", ["not JSON", "[]", '{"model": "m", "input": [7]}'])
def test_a_body_of_the_wrong_shape_is_refused(model, body):
    with closing(send(model.url, "openai", "Hello.")) as connection:
        connection.getresponse().read()
        connection.request("POST", "/v1/responses", body, HEADERS)
        assert connection.getresponse().status == 400
    assert "not in this API's shape" in model.calls[1].refusal


@each_api
@pytest.mark.parametrize(
    ("history", "fields"),
    [
        ("Something else.", {}),
        ("Hello.", {"stream": False}),
        ("Generate a short title for this chat:\nHello.", {}),
        ([{"role": "system", "content": "You will generate a short title."}, user("Hello.")], {}),
        ("Summarize the following conversation. user: Hello.", {}),
    ],
)
def test_a_lenient_model_answers_side_calls_without_using_the_script(api, history, fields):
    with ScriptedProvider(lenient=True) as model:
        model.script("Hello.", [saying("Hi.")])
        status, body = post(model.url, api, history, **fields)
        assert (status, b"short" in body) == (200, True)
        assert (model.calls[0].prompt, model.calls[0].refusal) == (None, None)
        assert model.calls[0].answer.parts == (Say("A short conversation"),)
        assert said(model, "<user>Hello.</user>", instructions="You are a helpful assistant.") == "Hi."
