"""How a call finds its script: by name, after a failure, after a handoff, and in an outage."""

import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.replay.test_side_calls import TOOLS, App, guarded, rewritten, system, title_first
from tests.replay.wire import post, user
from turnspec.replay import CallTool, Hold, Rejection, Reply, Say, ScriptedProvider

NAMES = {"refunds": "You handle refunds", "digest": "Boil this down"}
VERDICT = {"type": "json_schema", "json_schema": {"schema": {"properties": {"bad": {"type": "boolean"}}}}}


@pytest.fixture
def model():
    with ScriptedProvider(
        lenient=True, models=NAMES, via={"refund": ["to_billing", "to_refunds"]}
    ) as scripted:
        yield scripted


def says(text):
    return Reply((Say(text),))


def with_tools(app, question):
    return app.answer(question, tools=TOOLS)


def with_title_and_tools(app, question):
    app.call([system("Name this chat."), user(question)])
    return with_tools(app, question)


def opened(model, turn):
    (app := App(model, turn)).open()
    return app


def offering(*names):
    return [{"type": "function", "function": {"name": name}} for name in names]


def after_a_call(model, instructions, question):
    (call,) = model.calls[-1].answer.parts
    made = {"id": "c", "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
    result = {"role": "tool", "tool_call_id": "c", "content": "Done."}
    return [system(instructions), user(question), {"role": "assistant", "tool_calls": [made]}, result]


def embed(model, text):
    body = {"model": "text-embedding-3-small", "input": text}
    return httpx.post(f"{model.url}/v1/embeddings", json=body, trust_env=False).status_code


@pytest.mark.parametrize("turn", [with_tools, with_title_and_tools])
def test_a_second_try_with_no_instructions_or_tools_is_still_for_the_answer(model, turn):
    app = opened(model, turn)
    model.script("Hello.", [Rejection(400), says("Hi.")])
    with pytest.raises(AssertionError):
        app.ask("Hello.")
    assert app.call("Hello.") == "Hi."


def test_a_title_after_a_failure_is_no_second_try(model):
    app = opened(model, with_title_and_tools)
    model.script("Hello.", [Rejection(400), says("Hi.")])
    with pytest.raises(AssertionError):
        with_tools(app, "Hello.")
    assert app.call([system("Name this chat."), user("Hello.")]) == "Hello."


def test_a_written_reply_lasts_until_reset_unless_the_provider_was_made_with_it():
    with ScriptedProvider(lenient=True, side_calls={"Rude?": "No."}) as model:
        model.answer_side_calls("Hello", "Taken.")
        model.reset()
        model.script("Hello.", [says("Hi.")])
        assert [App(model, None).call(each) for each in ("Hello.", "Rude? Hello.")] == ["Hi.", "No."]


def with_a_verdict(app, question):
    app.call([system("Is it about orders? Today is 3 May."), user(question)], response_format=VERDICT)
    return app.answer(question)


def with_one_title(app, question):
    return app.answer(question) if app.history else title_first(app, question)


@pytest.mark.parametrize(
    ("turn", "proposed"),
    [
        (with_a_verdict, {"guardrail": "Is it about orders?"}),
        (with_one_title, {"title": "Nomme ce dialogue en trois mots."}),
        (rewritten, {"rewrite": "Make it stand alone, given what"}),
        (title_first, {"helper 1": "Nomme ce dialogue en trois mots."}),
        (guarded, {}),
    ],
)
def test_the_opening_names_each_kind_of_side_call(model, turn, proposed):
    opened(model, turn)
    assert (model.models, list(model.helpers)) == (NAMES | proposed, list(proposed))


def test_a_script_for_a_name_serves_that_question_alone(model):
    app = opened(model, with_a_verdict)
    model.script("Hello.", [says('{"bad": true}')], model="guardrail")
    for question in ("Hello.", "Bye."):
        model.script(question, [says("Hi.")])
        assert app.ask(question) == "Hi."
    verdicts = [json.loads(call.answer.parts[0].text) for call in model.calls if call.name == "guardrail"]
    assert verdicts == [{"bad": True}, {"bad": False}]


def test_json_goes_as_the_arguments_of_a_forced_tool(model):
    model.script("Hello.", [says('{"short": "Hi"}')], model="digest")
    app, asked = App(model, None), "Boil this down: Hello."
    assert app.call(asked, tools=TOOLS, tool_choice="required", stream=False) == '{"short": "Hi"}'
    assert model.calls[0].answer.parts == (CallTool("look", '{"short": "Hi"}'),)


def test_an_agent_that_was_handed_a_question_answers_the_next_one_too(model):
    app = opened(model, with_title_and_tools)
    model.script("Refund it.", [Reply((CallTool("look"),)), says("The usual.")])
    model.script("Refund it.", [says("I can help.")], model="refunds")
    app.ask("Refund it.")
    assert app.call(after_a_call(model, "You handle refunds.", "Refund it.")) == "I can help."
    model.script("Thanks.", [says("Welcome.")])
    assert app.call([system("You handle refunds."), user("Thanks.")]) == "Welcome."


def test_a_sub_agent_that_is_asked_the_readers_question_takes_no_script(model):
    app = opened(model, with_tools)
    model.script("Why?", [Reply((CallTool("look", '{"input": "Why?"}'),)), says("Because.")])
    app.ask("Why?")
    assert app.call([system("You dig."), user("Why?")], tools=offering("dig")) == "Why?"
    assert model.calls[-1].role == "sub-agent"


def test_the_way_to_a_tool_is_taken_only_as_far_as_is_needed(model):
    app = opened(model, with_tools)
    for tools, called in [
        ("to_billing", "to_billing"),
        ("to_billing to_refunds", "to_refunds"),
        ("refund", "refund"),
    ]:
        model.script(tools, [Reply((CallTool("refund"),))])
        app.answer(tools, tools=offering(*tools.split()))
        assert model.calls[-1].answer.parts[0].name == called
    app.answer("to_billing", tools=offering("to_billing"))
    assert model.calls[-1].answer.parts[0].name == "refund", "a step that led nowhere is not taken again"


def test_an_outage_reaches_every_call_about_its_question(model):
    opened(model, title_first)
    model.script("Hello.", [Rejection(503, outage=True)])
    title = [system("Nomme ce dialogue en trois mots."), user("Hello.")]
    assert {post(model.url, "chat", title)[0] for _ in range(25)} == {embed(model, "Hello.")} == {503}
    model.script("Bye.", [says("Bye.")])
    assert (embed(model, "Bye."), embed(model, "Hello.")) == (200, 503)
    model.forget("Hello.")
    assert embed(model, "Hello.") == 200


def test_every_call_to_a_slow_model_waits(model):
    model.script("Hello.", [])
    model.delay("Hello.", hold := Hold(""), model="embedding")
    with ThreadPoolExecutor() as pool:
        calls = [pool.submit(embed, model, "Hello.") for _ in range(2)]
        assert model.wait_for(lambda: len(model.embeddings) == 2, 10)
        assert not any(call.done() for call in calls)
        model.release(hold)
        assert [call.result(10) for call in calls] == [200, 200]
