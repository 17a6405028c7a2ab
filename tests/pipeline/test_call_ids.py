"""A decision or an output belongs to exactly the call that was shown, though the model repeats its ids."""

import pytest

from tests.pipeline.test_approval import DONE, hold, refund
from turnspec.client import ApiError
from turnspec.replay import CallTool, Reply

CHAT = {"provider_id": "openai-chat", "model": "qwen3"}
each_api = pytest.mark.parametrize("api", [CHAT, {"model": "claude-haiku-4.5"}], ids=["chat", "messages"])
each_id = pytest.mark.parametrize("same", ["call_0", "call_0123456789abcdef"])


def refuses(deployed, held):
    with pytest.raises(ApiError, match="not a held call"):
        deployed.client.decide(held, approved=True)


@each_api
@each_id
def test_a_repeated_decision_does_not_reach_the_next_held_call(deployed, api, same):
    first = hold(deployed, refund("A", same), then=[Reply((refund("B", same),)), DONE], **api)
    second = deployed.follow(deployed.client.decide(first, approved=True))

    refuses(deployed, first)
    assert deployed.refunds == ["A"]

    deployed.follow(deployed.client.decide(second, approved=True))
    assert deployed.sent()[1:] == ["call refund", "result refunded A", "call refund", "result refunded B"]


@each_api
def test_of_three_calls_with_one_id_each_has_its_own_fate(deployed, api):
    held = hold(deployed, refund("A", "one"), refund("B", "one"), CallTool("look", call_id="one"), **api)
    allowed = {"call_id": held.approval_requests[1].call_id, "approved": True}

    deployed.follow(deployed.client.submit(thread_id="chat", approvals=[allowed]))

    assert deployed.refunds == ["B"]
    assert deployed.sent()[4:] == ["result This call was never answered.", "result refunded B", "result seen"]


@each_api
def test_a_decision_on_a_replaced_call_does_not_reach_the_call_in_its_place(deployed, api):
    replaced = hold(deployed, refund("A", "call_0"), then=(), **api)
    assert hold(deployed, refund("B", "call_0"), replaces=replaced.id).approval_requests

    refuses(deployed, replaced)


def test_a_counted_id_is_not_trusted_where_the_earlier_call_is_out_of_sight(deployed):
    deleted = hold(deployed, refund("A", "call_0"), then=(), **CHAT)
    deployed.client.delete_thread("chat")
    assert hold(deployed, refund("B", "call_0"), **CHAT).approval_requests

    refuses(deployed, deleted)


def test_the_callers_calls_with_one_id_each_take_their_own_output(deployed):
    calls = [CallTool("exec", f'{{"n": {number}}}', "call_0") for number in (1, 2)]
    run = hold(deployed, *calls, tools=[{"name": "exec"}], **CHAT)
    outputs = [{"call_id": call.call_id, "output": call.arguments} for call in reversed(run.output_items)]

    deployed.follow(deployed.client.submit(thread_id="chat", tool_outputs=outputs))

    assert deployed.sent()[3:] == ['result {"n": 1}', 'result {"n": 2}']
