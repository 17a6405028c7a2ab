"""Whatever became of a thread's turns, the next request is one that the provider accepts."""

import json
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.providers.calls import KEY, MODELS, SPEECH, asking, decode
from turnspec.protocol import ToolSpec
from turnspec.providers import CallPart, ImagePart, ModelRequest, PromptPart, ResultPart, TextPart, Turn
from turnspec.providers.catalogue import PROVIDERS
from turnspec.providers.models import api_id, provider_of
from turnspec.replay import CallTool, Reply, Say, Think
from turnspec.replay._apis.anthropic.rules import check_thinking_is_kept
from turnspec.replay._ledger import Ledger

each_provider = pytest.mark.parametrize("provider", MODELS)
texts = st.sampled_from(["", " \n", "Two words", "Ends in a space "])
call_ids = st.sampled_from(["same", "a.b", "a_b", "x" * 90])
reply_parts = st.one_of(
    st.builds(Say, texts),
    st.builds(Think, texts),
    st.builds(CallTool, st.just("look up"), st.sampled_from(["{}", '{"a":', "[1]", '{"a":NaN}']), st.none()),
    st.builds(CallTool, st.just("look"), st.just("{}"), call_ids),
)
replies = st.builds(
    Reply,
    st.lists(reply_parts, max_size=4).map(tuple),
    stop=st.sampled_from(["stop", "length", "refusal", "content_filter"]),
    fault=st.sampled_from([None, None, None, "error", "closed"]),
)


def answer(provider, reply, ledger):
    wire, _ = SPEECH[provider].render(reply, {"model": MODELS[provider]})
    ledger.note(wire, api_id(MODELS[provider]))
    return wire.frames


def body_for(provider, request, model=None):
    body = PROVIDERS[provider].request(model or MODELS[provider], request)
    return json.loads(json.dumps(body, allow_nan=False))


def broken_off_turn(draw, ledger):
    provider = draw(st.sampled_from(sorted(MODELS)))
    parts = [
        ResultPart(call_id=one, output="", success=False) for one in draw(st.lists(call_ids, max_size=1))
    ]
    parts += [PromptPart(text=text) for text in draw(st.lists(texts, max_size=1))]
    for reply in draw(st.lists(replies, max_size=2)):
        frames = answer(provider, reply, ledger)
        heard = decode(provider, frames[: draw(st.none() | st.integers(0, len(frames)))])
        parts += heard.all_parts()
        if heard.error:
            break
        answered = [call for call in heard.calls() if draw(st.booleans())]
        parts += [ResultPart(call_id=call.call_id, output="Done.", success=True) for call in answered]
    return Turn(provider_id=provider, model=MODELS[provider], parts=parts)


def expect_acceptance(turns, ledger):
    for provider, spoken in PROVIDERS.items():
        body = body_for(provider, ModelRequest(turns=turns))
        SPEECH[provider].check(body, spoken.headers(KEY), ledger)
        if provider == "openai":
            SPEECH[provider].check_strictly(body, ledger)
        sent, _ = SPEECH[provider].read(body, ledger)
        for kind in ("prompt", "message"):
            said = [
                part.text for turn in turns for part in turn.parts if part.kind == kind and part.text.strip()
            ]
            texts = [part.text for part in sent if part.kind == kind]
            if (provider, kind) == ("openai-chat", "message"):  # one answer has one text in this API
                assert "".join(texts) == "".join(said)
            else:
                assert [text for text in texts if text in said] == said


@settings(derandomize=True, max_examples=250, deadline=None, database=None)
@given(data=st.data())
def test_any_history_is_accepted_by_every_api(data):
    ledger = Ledger()
    turns = [broken_off_turn(data.draw, ledger) for _ in range(data.draw(st.integers(0, 3)))]
    turns += turns[: data.draw(st.integers(0, 1))]  # as when a fixture is played twice
    ledger.repeats.clear()
    expect_acceptance(turns, ledger)


@each_provider
def test_an_answer_of_any_three_parts_is_accepted_wherever_it_broke_off(provider):
    """Random histories seldom put a blank message between reasoning and what follows it."""
    for parts in product([Think("Hm."), Say("Yes."), Say(" "), CallTool("look")], repeat=3):
        frames = answer(provider, Reply(parts), ledger := Ledger())
        for count in range(len(frames) + 1):
            said = decode(provider, frames[:count]).all_parts()
            broken_off = asking("Go.", *said, provider=provider)
            expect_acceptance([*broken_off.turns, *asking("More.").turns], ledger)


@each_provider
def test_reasoning_goes_back_only_to_the_model_that_sealed_it(provider):
    ledger = Ledger()
    parts = decode(
        provider, answer(provider, Reply((Think("Hm."), CallTool("look", call_id="c"))), ledger)
    ).parts
    request = asking(
        "Hello.", *parts, ResultPart(call_id="c", output="Done.", success=True), provider=provider
    )

    def kinds(api, model=None):
        return [part.kind for part in SPEECH[api].read(body_for(api, request, model), ledger)[0]]

    assert kinds(provider) == ["prompt", "reasoning", "call", "result"]
    for other in [kinds(provider, "another-model"), *map(kinds, set(MODELS) - {provider})]:
        assert other == ["prompt", "call", "result"]
    check_thinking_is_kept(body_for("anthropic", request), ledger)


def test_results_in_the_next_turn_answer_their_calls_and_the_rest_fail():
    calls = [CallPart(call_id=name, name="exec", arguments="{}") for name in ("a", "b")]
    later = asking(ResultPart(call_id="b", output="Done.", success=True), "And now?")
    body = body_for("anthropic", ModelRequest(turns=[*asking("Go.", *calls).turns, *later.turns]))
    assert body["messages"][-1]["content"] == [
        {
            "type": "tool_result",
            "tool_use_id": "a",
            "content": "This call was never answered.",
            "is_error": True,
        },
        {"type": "tool_result", "tool_use_id": "b", "content": "Done."},
        {"type": "text", "text": "And now?"},
    ]


def test_a_message_keeps_its_phase_but_not_its_id_when_it_has_no_reasoning():
    native = {"id": "msg_1", "after": None, "phase": "commentary"}
    body = body_for("openai", asking("Go.", TextPart(kind="message", text="Going.", native=native), "More."))
    assert body["input"][1] == {
        "type": "message",
        "role": "assistant",
        "content": "Going.",
        "phase": "commentary",
    }


@pytest.mark.parametrize(
    ("model", "reasons"),
    [("gpt-5-mini", True), ("o4-mini", True), ("gpt-4o", False), ("gpt-5-chat-latest", False)],
)
def test_reasoning_is_asked_only_of_models_that_can_reason(model, reasons):
    body = body_for("openai", asking("Go.", reasoning_effort="low"), model)
    assert body.get("reasoning") == ({"effort": "low", "summary": "auto"} if reasons else None)
    assert ("include" in body) == reasons


@pytest.mark.parametrize(
    ("options", "budget", "max_tokens"),
    [
        ({}, None, 8192),
        ({"thinking_budget": 20000}, 20000, 28192),
        ({"thinking_budget": 60000}, 60000, 64000),
        ({"reasoning_effort": "low"}, 2048, 10240),
        ({"reasoning_effort": "none"}, None, 8192),
        ({"reasoning_effort": "high", "max_output_tokens": 4000}, 2000, 4000),
        ({"reasoning_effort": "high", "max_output_tokens": 500}, None, 500),
    ],
)
def test_a_thinking_budget_fits_under_the_token_limit(options, budget, max_tokens):
    body = body_for("anthropic", asking("Go.", **options))
    assert (body.get("thinking", {}).get("budget_tokens"), body["max_tokens"]) == (budget, max_tokens)


@pytest.mark.parametrize(
    ("model", "mode"),
    [
        ("claude-sonnet-4-20250514", "enabled"),
        ("claude-opus-4-7", "adaptive"),
        ("claude-fable-5", "adaptive"),
    ],
)
def test_later_claude_models_think_adaptively(model, mode):
    assert body_for("anthropic", asking("Go.", thinking_budget=2048), model)["thinking"]["type"] == mode


def test_a_provider_is_told_from_the_model_name():
    names = ["gpt-5-codex", "o3", "claude-sonnet-4.5", "olmo-2"]
    assert [provider_of(name) for name in names] == ["openai", "openai", "anthropic", None]


@pytest.mark.parametrize(
    ("model", "effort", "sent", "max_tokens"),
    [
        ("claude-opus-4-7", None, None, 8192),
        ("claude-sonnet-5-6", None, {}, 32768),
        ("claude-sonnet-5-6", "none", {"effort": "low"}, 32768),
        ("claude-opus-4-7", "max", {"effort": "max"}, 64000),
    ],
)
def test_a_claude_that_thinks_is_asked_to_show_it_and_has_room(model, effort, sent, max_tokens):
    body = body_for("anthropic", asking("Go.", reasoning_effort=effort), model)
    assert (body.get("output_config", {}) if "thinking" in body else None, body["max_tokens"]) == (
        sent,
        max_tokens,
    )


@pytest.mark.parametrize(
    ("model", "asked", "sent"),
    [("gpt-5-mini", "none", "minimal"), ("gpt-5.4", "minimal", "low"), ("gpt-6-luna", "none", "none")],
)
def test_openai_is_sent_the_nearest_effort_and_limit_that_it_takes(model, asked, sent):
    body = body_for("openai", asking("Go.", reasoning_effort=asked, max_output_tokens=5), model)
    assert (body["reasoning"]["effort"], body["max_output_tokens"]) == (sent, 16)


@pytest.mark.parametrize(
    ("provider", "model", "options", "sent"),
    [
        ("openai", "gpt-4o", {"temperature": 0}, 0),
        ("openai-chat", "qwen3", {"temperature": 0}, 0),
        ("anthropic", "claude-haiku-4.5", {"temperature": 0}, 0),
        ("anthropic", "claude-haiku-4.5", {"temperature": 1.5}, 1),
        ("anthropic", "claude-haiku-4.5", {"temperature": 0.5, "reasoning_effort": "low"}, None),
        ("anthropic", "claude-opus-4-7", {"temperature": 0.5}, None),
    ],
)
def test_a_temperature_goes_to_the_models_that_take_one(provider, model, options, sent):
    assert body_for(provider, asking("Go.", **options), model).get("temperature") == sent


@each_provider
@pytest.mark.parametrize("schema", [{}, {"properties": {"at": {"type": "array", "prefixItems": [{}]}}}])
def test_a_loosely_written_tool_schema_is_accepted(provider, schema):
    body = body_for(provider, asking("Go.", tools=[ToolSpec(name="look", parameters=schema)]))
    SPEECH[provider].check(body, PROVIDERS[provider].headers(KEY), Ledger())


def test_chat_completions_gets_one_user_message_at_a_time_and_the_limit_under_the_name_it_knows():
    image = ImagePart(media_type="image/png", data="AAAA")
    request = asking("Go.", image, "More.", instructions="Be brief.", max_output_tokens=9)
    body = body_for("openai-chat", request)
    assert [message["role"] for message in body["messages"]] == ["system", "user"]
    assert SPEECH["openai-chat"].read(body, Ledger()) == (request.turns[0].parts, "Be brief.")
    assert (body["max_tokens"], body_for("openai-chat", request, "o3")["max_completion_tokens"]) == (9, 9)


@pytest.mark.parametrize(
    ("model", "asked", "sent"),
    [
        (PROVIDERS["openai-chat"].usual_model, None, "none"),
        ("gpt-5.4", "high", "none"),
        ("gpt-5.2", "high", "high"),
        ("gpt-35-turbo", None, None),
        ("qwen3", None, None),
    ],
)
def test_chat_completions_offers_tools_with_an_effort_that_the_model_takes(model, asked, sent):
    build = PROVIDERS["openai-chat"].request

    assert (
        build(model, asking("Hi.", tools=[ToolSpec(name="look")], reasoning_effort=asked)).get(
            "reasoning_effort"
        )
        == sent
    )
    assert build(model, asking("Hi.", reasoning_effort=asked)).get("reasoning_effort") == asked


@pytest.mark.parametrize(
    ("name", "sent"),
    [
        ("claude-sonnet-4.6", "claude-sonnet-4-6"),
        ("claude-3.5-haiku-latest", "claude-3-5-haiku-latest"),
        ("glm-4.6", "glm-4.6"),
    ],
)
def test_a_claude_version_is_sent_with_a_hyphen(name, sent):
    assert PROVIDERS["anthropic"].request(name, asking("Hi."))["model"] == sent
