"""What the provider refuses neither ends a conversation nor reaches the reader in the provider's words."""

import asyncio
import json
import socket

import pytest

from tests.pipeline.deployed import MODELS
from turnspec.providers.rejections import rejection
from turnspec.replay import CallTool, Rejection, Reply, Say

BILLING = "Limit reached in organization org-Acme123, please check your plan and billing"


@pytest.mark.parametrize("model", MODELS)
def test_a_prompt_that_is_too_long_fails_alone_and_is_never_sent_again(deployed, model):
    deployed.model.limit_context(2000)
    deployed.ask("One?", "1", model=model)
    refused = deployed.ask("Long " * 1000)
    assert (refused.error.code, refused.input) == ("context_too_long", "Long " * 1000)

    for history in (["One?", "1"], ["One?", "1", "Two?", "2"]):
        calls = len(deployed.model.calls)
        deployed.ask("Two?", "2")
        assert (deployed.sent(), len(deployed.model.calls)) == ([*history, "Two?"], calls + 1)
        deployed.forget_logs()


@pytest.mark.parametrize("model", MODELS)
def test_a_thread_that_outgrows_the_model_loses_its_oldest_turns(deployed, model):
    deployed.model.limit_context(3000)
    prompts = [f"Question {number}." + " word" * 100 for number in range(10)]

    runs = [deployed.ask(prompt, "Yes", model=model) for prompt in prompts]

    assert {run.text for run in runs} == {"Yes"}
    asked = deployed.sent()[::2]
    assert 1 < len(asked) < len(prompts)
    assert asked == prompts[-len(asked) :]


@pytest.mark.parametrize("model", MODELS)
def test_wherever_history_is_cut_the_request_is_valid_and_calls_keep_their_results(deployed, model):
    """The calls of one turn are answered in the next, so a cut between whole turns can part them."""
    client, tools = deployed.client, [{"name": "exec"}]
    for name in "AB":
        calls = (CallTool("exec", call_id=f"exec{name}"), CallTool("refund", '{"order": "1"}', name))
        deployed.model.script(
            f"Do {name}.", [Reply((CallTool("look"),)), Reply(calls), Reply((Say("Done"),))]
        )
        held = deployed.follow(client.submit(f"Do {name}.", thread_id="chat", model=model, tools=tools))
        outputs = [{"call_id": f"exec{name}", "output": "ran"}]
        assert deployed.follow(client.decide(held, approved=True, tool_outputs=outputs)).text == "Done"
    deployed.forget_logs()
    store, sizes, last = deployed.backend.store, [], None
    for _, turn in asyncio.run(store.turns("chat", before=2**53 - 1, max_bytes=2**30)):
        sizes.append(len(turn) + sum(sizes[-1:]))
    results = []

    for limit in [1, *sizes]:
        deployed.start(max_history_bytes=limit)
        last = deployed.ask("And?", replaces=last and last.id)
        sent = deployed.sent()
        assert (last.text, sent[-1]) == ("Yes", "And?")
        assert "result This call was never answered." not in sent
        results.append(sum(part.startswith("result") for part in sent))

    assert results == [0, 0, 3, 3, 6]


def test_the_call_that_a_turn_answers_is_never_trimmed_away(deployed):
    deployed.ask("Earlier." + " word" * 400)
    deployed.model.script("Refund.", [Reply((CallTool("refund", '{"order": "A"}'),)), Reply((Say("Done"),))])
    held = deployed.follow(deployed.client.submit("Refund.", thread_id="chat"))
    deployed.model.limit_context(1500)

    assert deployed.follow(deployed.client.decide(held, approved=True)).text == "Done"

    assert (deployed.sent(), deployed.refunds) == (["Refund.", "call refund", "result refunded A"], ["A"])


@pytest.mark.parametrize(
    ("status", "words", "code"),
    [
        (400, "prompt is too long: 210000 tokens > 200000 maximum", "context_too_long"),
        (400, "Your input exceeds the context window of this model.", "context_too_long"),
        (400, "This model's maximum context length is 4096 tokens.", "context_too_long"),
        (400, "the request exceeds the available context size", "context_too_long"),
        (413, "", "context_too_long"),
        (400, "Invalid 'tools[0].name': string too long", "provider_rejected"),
        (429, "Request too large: the prompt is too long for your rate limit", "provider_rate_limited"),
    ],
)
def test_a_refusal_for_length_is_told_from_other_refusals(status, words, code):
    assert rejection(status, {}, json.dumps({"error": {"message": words}})).code == code


def everything_shown(deployed, run):
    routes = (f"/runs/{run.id}", f"/stream/{run.id}", "/threads/chat")
    return "".join(deployed.http.get(route).text for route in routes)


@pytest.mark.parametrize(
    ("status", "code"),
    [
        (400, "provider_rejected"),
        (401, "provider_auth"),
        (413, "context_too_long"),
        (429, "provider_rate_limited"),
        (500, "provider_unavailable"),
    ],
)
def test_the_providers_words_go_to_the_log_and_not_to_the_reader(deployed, caplog, status, code):
    deployed.model.script("Hi.", [Rejection(status, message=BILLING)])

    run = deployed.follow(deployed.client.submit("Hi.", thread_id="chat"))

    assert run.error.code == code
    assert "Acme" not in everything_shown(deployed, run)
    assert [BILLING in line for line in caplog.messages if run.id in line] == [True]


@pytest.mark.parametrize("fault", ["error", "malformed"])
def test_what_goes_wrong_inside_a_stream_is_not_quoted_either(deployed, caplog, fault):
    deployed.model.script("Hi.", [Reply((Say("Half"),), fault=fault)])

    run = deployed.follow(deployed.client.submit("Hi.", thread_id="chat"))

    (logged,) = (line for line in caplog.messages if run.id in line)
    assert run.error.message.startswith("The model's provider")
    assert run.error.message not in logged


def test_the_providers_address_goes_to_the_log_and_not_to_the_reader(deployed, caplog):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{closed.getsockname()[1]}"
        deployed.start(anthropic_base_url=f"http://{place}")
        run = deployed.follow(deployed.client.submit("Hi.", thread_id="chat"))

    assert run.error.code == "provider_unavailable"
    assert "127.0.0.1" not in everything_shown(deployed, run)
    assert place in caplog.text
