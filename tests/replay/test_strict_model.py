"""Each rule is shown by one change to a request that is otherwise accepted."""

import json

import httpx
import pytest

from tests.replay.wire import FIXTURES, HEADERS, post, user
from turnspec.replay import CallTool, Reply, Say, ScriptedProvider, Think, load_fixture

PROMPT = user("Hello.")
THINKING = {"type": "enabled", "budget_tokens": 1024}


def assistant(*content):
    return {"role": "assistant", "content": list(content)}


def text(words):
    return {"type": "text", "text": words}


def without(item, key):
    return {name: value for name, value in item.items() if name != key}


def first_answer(model, api):
    model.script("Hello.", [Reply((Think("Hm."), CallTool("look", call_id="c"))), Reply((Say("Seen."),))])
    asking = {"thinking": THINKING} if api == "anthropic" else {}
    return json.loads(post(model.url, api, "Hello.", stream=False, **asking)[1])


def expect_refusal(model, api, history, reason, good, status=400, /, **fields):
    answer, body = post(model.url, api, history, **fields)
    error = json.loads(body)["error"]
    assert reason in error["message"]
    assert (answer, model.calls[-1].refusal) == (status, error["message"])
    assert error["type"] == (
        "authentication_error" if (api, status) == ("anthropic", 401) else "invalid_request_error"
    )
    assert post(model.url, api, good)[0] == 200, "the refusal used up the script, or the good history is bad"


OUTPUT = {"type": "function_call_output", "call_id": "c", "output": "Done."}
OPENAI_RULES = {
    "has no output": lambda thought, call: [thought, call],
    "answers no function call": lambda thought, call: [OUTPUT],
    "without the item that followed it": lambda thought, call: [thought, PROMPT],
    "without its reasoning item": lambda thought, call: [call, OUTPUT],
    "is not stored": lambda thought, call: [without(thought, "encrypted_content"), call, OUTPUT],
    "was altered": lambda thought, call: [thought | {"encrypted_content": "other"}, call, OUTPUT],
    "Two items have the id": lambda thought, call: [thought, call, OUTPUT] * 2,
    "not 'input_text'": lambda thought, call: [assistant({"type": "input_text", "text": "Hi."}), PROMPT],
    "has no 'summary'": lambda thought, call: [without(thought, "summary"), call, OUTPUT],
    "'call_id' is missing": lambda thought, call: [thought, without(call, "call_id"), OUTPUT],
}


@pytest.mark.parametrize("reason", OPENAI_RULES)
def test_openai_refuses(model, reason):
    items = first_answer(model, "openai")["output"]
    bad, status = [PROMPT, *OPENAI_RULES[reason](*items)], 404 if reason == "is not stored" else 400
    expect_refusal(model, "openai", bad, reason, [PROMPT, *items, OUTPUT], status)


RESULT = {"type": "tool_result", "tool_use_id": "c", "content": "Done."}
ANTHROPIC_RULES = {
    "not a type of block": lambda thought, call: [assistant({"type": "reasoning"}, text("Hi.")), PROMPT],
    "has no tool_result": lambda thought, call: [assistant(thought, call), PROMPT],
    "has no tool_use": lambda thought, call: [assistant(text("Hi.")), user([RESULT])],
    "ahead of any text": lambda thought, call: [assistant(thought, call), user([text("Hello."), RESULT])],
    "more than one tool_result": lambda thought, call: [assistant(thought, call), user([RESULT, RESULT])],
    "only letters": lambda thought, call: [
        assistant(call | {"id": "a.b"}),
        user([RESULT | {"tool_use_id": "a.b"}]),
    ],
    "is used twice": lambda thought, call: [assistant(thought, call, call), user([RESULT])],
    "must be an object": lambda thought, call: [assistant(thought, call | {"input": "{}"}), user([RESULT])],
    "was moved": lambda thought, call: [assistant(call, thought), user([RESULT])],
    "is not valid": lambda thought, call: [assistant(thought | {"signature": "x"}, call), user([RESULT])],
    "user message must not be empty": lambda thought, call: [assistant(text("Hi.")), user([]), PROMPT],
    "block must not be empty": lambda thought, call: [assistant(text(""), call), user([RESULT])],
    "half of a surrogate pair": lambda thought, call: [assistant(text("Hi \ud83d")), PROMPT],
    "more than whitespace": lambda thought, call: [assistant(text(" \n")), PROMPT],
    "end in whitespace": lambda thought, call: [assistant(text("Well "))],
    "was dropped": lambda thought, call: [assistant(call), user([RESULT])],
}


@pytest.mark.parametrize("reason", ANTHROPIC_RULES)
def test_anthropic_refuses_a_history(model, reason):
    blocks = first_answer(model, "anthropic")["content"]
    good = [PROMPT, assistant(*blocks), user([RESULT])]
    expect_refusal(model, "anthropic", [PROMPT, *ANTHROPIC_RULES[reason](*blocks)], reason, good)


@pytest.mark.parametrize(
    ("reason", "fields"),
    [
        ("at least 1024", {"thinking": THINKING | {"budget_tokens": 1023}}),
        ("below max_tokens", {"thinking": THINKING, "max_tokens": 1024}),
        ("cannot be forced", {"thinking": THINKING, "tool_choice": {"type": "any"}}),
        ("a number is required", {"max_tokens": None}),
        ("does not take adaptive", {"thinking": {"type": "adaptive"}}),
        ("anthropic-beta", {"thinking": THINKING | {"block_binding": {"prefix_mismatch_behavior": "error"}}}),
        ("system.0: a text block", {"system": [text("")]}),
        ("takes no prefill", {"model": "claude-opus-4-7"}),
        ("anthropic-version", {"headers": without(HEADERS, "anthropic-version")}),
        ("temperature", {"temperature": 0, "headers": HEADERS | {"anthropic-version": "2026-10-21"}}),
    ],
)
def test_anthropic_refuses_a_setting(model, reason, fields):
    model.script("Hello.", [Reply()])
    history = [PROMPT, assistant(text("Well"))]
    expect_refusal(model, "anthropic", history, reason, history, **fields)


def test_anthropic_refuses_instructions_as_the_first_message(model):
    model.script("Hello.", [Reply()])
    system = {"role": "system", "content": "Be brief."}
    expect_refusal(model, "anthropic", [system, PROMPT], "top-level system", [PROMPT, system])


def test_openai_refuses_what_it_did_not_store_and_stored_reasoning_ahead_of_a_message_with_no_id(model):
    model.script("Hello.", [Reply((Think("Hm."), Say("Hi.")))] * 6)
    unstored, stored = (
        json.loads(post(model.url, "openai", "Hello.", stream=False, store=store)[1])
        for store in (False, True)
    )

    def referring_to(response):
        return [
            PROMPT,
            *({"type": "item_reference", "id": item["id"]} for item in response["output"]),
            PROMPT,
        ]

    expect_refusal(
        model, "openai", referring_to(unstored), "not stored", referring_to(stored), 404, store=True
    )
    nameless = [PROMPT, stored["output"][0], without(stored["output"][1], "id"), PROMPT]
    expect_refusal(model, "openai", nameless, "without the item that followed", nameless, store=True)
    both = {"previous_response_id": stored["id"]}
    conversation = httpx.post(f"{model.url}/v1/conversations", trust_env=False).json()["id"]
    expect_refusal(
        model, "openai", "Hello.", "cannot be used with", "Hello.", conversation=conversation, **both
    )


@pytest.mark.parametrize(("store", "status"), [(True, 400), (False, 200)])
def test_your_backend_is_held_to_the_neighbours_of_reasoning_only_where_that_is_confirmed(store, status):
    with ScriptedProvider(lenient=True) as model:
        model.script("Hello.", [Reply((Think("Hm."), Say("Hi.")))] * 2)
        events = post(model.url, "openai", "Hello.", store=store)[1].split(b"data: ")
        thought = json.loads(events[-1])["response"]["output"][0]
        assert post(model.url, "openai", [PROMPT, thought, PROMPT], store=store)[0] == status


TOOL = {"role": "tool", "tool_call_id": "c", "content": "Done."}
CHAT_RULES = {
    "not followed by a tool message": lambda call: [call, PROMPT, TOOL],
    "answers no open tool call": lambda call: [call, TOOL, TOOL],
    "tool_calls is empty": lambda call: [call | {"tool_calls": []}, PROMPT],
    "has no content": lambda call: [{"role": "assistant", "content": None}, PROMPT],
}


@pytest.mark.parametrize("reason", CHAT_RULES)
def test_chat_completions_refuses(model, reason):
    message = first_answer(model, "chat")["choices"][0]["message"]
    expect_refusal(model, "chat", [PROMPT, *CHAT_RULES[reason](message)], reason, [PROMPT, message, TOOL])


@pytest.mark.parametrize("api", ["openai", "anthropic", "chat"])
def test_a_request_with_no_key_is_refused(model, api):
    model.script("Hello.", [Reply()])
    expect_refusal(
        model, api, "Hello.", "no API key", "Hello.", 401, headers=without(HEADERS, "authorization")
    )


def test_a_lenient_model_still_judges_scripted_calls_but_only_by_the_providers_rules():
    with ScriptedProvider(lenient=True) as model:
        model.script("Hello.", [Reply((Think("Hm."), CallTool("look", call_id="c"))), Reply()])
        post(model.url, "anthropic", "Hello.", thinking=THINKING)
        call = {"type": "tool_use", "id": "c", "name": "look", "input": {}}
        unthinking = [PROMPT, assistant(call), user([RESULT])]
        assert b"has no tool_result" in post(model.url, "anthropic", [PROMPT, assistant(call), PROMPT])[1]
        assert post(model.url, "anthropic", unthinking, thinking=THINKING)[0] == 200


def test_a_refusal_says_whose_rule_it_is(model):
    _, call = first_answer(model, "anthropic")["content"]
    for history in ([assistant(call), PROMPT], [assistant(call), user([RESULT])], [user("Other.")]):
        post(model.url, "anthropic", [PROMPT, *history])
    assert [call.refusal_kind for call in model.calls] == [None, "provider", "suite", "unscripted"]


def test_a_fixtures_signature_is_checked_too(model):
    (call,) = load_fixture(FIXTURES / "anthropic/thinking-message.json").calls
    model.script("Hello.", [call, Reply()])
    post(model.url, "anthropic", "Hello.")
    thought = {"type": "thinking", "thinking": call.wire.parts[0].text, **call.wire.parts[0].native}
    bad, good = (
        [PROMPT, assistant(one, text("391.")), PROMPT] for one in (thought | {"signature": "x"}, thought)
    )
    expect_refusal(model, "anthropic", bad, "is not valid", good)


def test_ids_that_a_fixture_gave_twice_may_come_back_twice(model):
    (call,) = load_fixture(FIXTURES / "openai/simple-message.json").calls
    model.script("Hello.", [call] * 3)
    said = assistant({"type": "output_text", "text": "A fact."}) | {"id": call.wire.parts[0].native["id"]}
    assert [post(model.url, "openai", [PROMPT, *[said, PROMPT] * turns])[0] for turns in range(3)] == [
        200
    ] * 3


def tool(api, schema, name="look", **fields):
    function = {"name": name, "input_schema" if api == "anthropic" else "parameters": schema, **fields}
    return {"anthropic": function, "openai": {"type": "function", **function}}.get(
        api, {"type": "function", "function": function}
    )


def taking(schema):
    return {"type": "object", "properties": {"at": schema}}


@pytest.mark.parametrize(
    ("api", "reason", "tools"),
    [
        *(
            (api, "only letters", [tool(api, taking({}), "look up")])
            for api in ("openai", "anthropic", "chat")
        ),
        ("anthropic", "two tools", [tool("anthropic", taking({}))] * 2),
        ("anthropic", "the type object", [{"name": "look"}]),
        ("anthropic", "at its top", [tool("anthropic", taking({}) | {"anyOf": [{}]})]),
        ("chat", "needs a name", [tool("openai", taking({}))]),
        ("chat", "at.type: str is not a type", [tool("chat", taking({"type": "str"}))]),
        ("chat", "list of names", [tool("chat", taking({"required": True}))]),
        ("openai", "what its items are", [tool("openai", taking({"anyOf": [{"type": "array"}]}))]),
        ("openai", "additionalProperties", [tool("openai", taking({}), strict=True)]),
        ("chat", "require all", [tool("chat", taking({}) | {"additionalProperties": False}, strict=True)]),
    ],
)
def test_a_tool_that_the_api_would_not_take_is_refused_whoever_sends_it(model, api, reason, tools):
    model.script("Hello.", [Reply()])
    expect_refusal(model, api, "Hello.", reason, "Hello.", tools=tools)
    with ScriptedProvider(lenient=True) as lenient:
        lenient.script("Hello.", [Reply()])
        expect_refusal(lenient, api, "Hello.", reason, "Hello.", tools=tools)


def test_a_server_that_only_imitates_openai_is_not_held_to_its_rules_on_tools_or_thinking(model):
    model.script("Hello.", [Reply((Think("Pondering"),))])
    tools = [tool("openai", taking({"type": "array"}), "look.up")]
    assert b"Pondering" in post(model.url, "openai", "Hello.", model="qwen3", tools=tools)[1]


SUMMARIZED = {"type": "adaptive", "display": "summarized"}


@pytest.mark.parametrize(
    ("api", "fields", "sealed", "shown"),
    [
        ("openai", {}, True, False),
        ("openai", {"reasoning": {"summary": "auto"}}, True, True),
        ("openai", {"reasoning": {"summary": "auto", "effort": "none"}}, False, False),
        ("anthropic", {}, False, False),
        ("anthropic", {"thinking": THINKING}, True, True),
        ("anthropic", {"model": "claude-sonnet-5-5"}, True, False),
        ("anthropic", {"model": "claude-sonnet-5-5", "thinking": SUMMARIZED}, True, True),
        ("chat", {}, False, True),
    ],
)
def test_the_model_thinks_aloud_only_when_it_is_asked_to(model, api, fields, sealed, shown):
    model.script("Hello.", [Reply((Think("Pondering"), Say("Hi.")))])
    stream = post(model.url, api, "Hello.", **fields)[1]
    assert (b"signature" in stream or b"encrypted" in stream, b"Pondering" in stream) == (sealed, shown)
    assert model.calls[0].thinking_hidden is not shown


def test_the_newest_claude_takes_thinking_back_only_after_what_it_followed(model):
    model.script("Hello.", [Reply((Think("Hm."), Say("Hi.")))] * 20)

    def ask(history, **fields):
        return post(model.url, "anthropic", history, stream=False, model="claude-opus-5-5", **fields)

    history = [PROMPT]
    for _ in range(3):
        history += [assistant(*json.loads(ask(history)[1])["content"]), PROMPT]

    def lacking(*places):
        return [assistant(text("Hi.")) if at in places else one for at, one in enumerate(history)]

    marked = [user([text("Hello.") | {"cache_control": {"type": "ephemeral"}}]), *history[1:]]
    dropping = {
        "thinking": SUMMARIZED | {"block_binding": {"prefix_mismatch_behavior": "drop_block"}},
        "headers": HEADERS | {"anthropic-beta": "thinking-binding-controls-2026-08-01"},
    }
    accepted = [ask(history), ask(marked), ask(lacking(1)), ask(lacking(5)), ask(history[2:], **dropping)]
    assert [status for status, _ in accepted] == [200] * 5
    tools = [tool("anthropic", taking({}))]
    for status, body in (
        ask(history[2:]),
        ask(history, system="Be brief."),
        ask(history, tools=tools),
        ask(lacking(3)),
    ):
        assert (status, b"bound to a different conversation" in body) == (400, True)


def test_a_fixtures_thinking_may_come_back_in_each_conversation_that_it_was_played_in(model):
    (call,) = load_fixture(FIXTURES / "anthropic/thinking-message.json").calls
    model.script("Hello.", [call] * 3)
    thought = {"type": "thinking", "thinking": call.wire.parts[0].text, **call.wire.parts[0].native}
    asked = [("One", []), ("Two", []), ("One", [assistant(thought, text("391.")), PROMPT])]
    for system, later in asked:
        assert (
            post(model.url, "anthropic", [PROMPT, *later], model="claude-opus-5-5", system=system)[0] == 200
        )
