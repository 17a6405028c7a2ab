"""A held call runs once if it is allowed, and never otherwise."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from tests.pipeline.deployed import MODELS, eventually
from turnspec.client import ApiError
from turnspec.pipeline import Settings, needs_approval
from turnspec.pipeline._api import follow_ups
from turnspec.pipeline._api.runs import Runs
from turnspec.pipeline._worker.tools import Toolbox
from turnspec.replay import CallTool, Rejection, Reply, Say

DONE = Reply((Say("Done"),))


def refund(order, call_id=None):
    return CallTool("refund", f'{{"order": "{order}"}}', call_id or f"call_{order}")


def hold(deployed, *calls, then=(DONE,), **options):
    deployed.model.script("Refund.", [Reply(calls or (refund("A"),)), *then])
    return deployed.follow(deployed.client.submit("Refund.", thread_id="chat", **options))


@pytest.mark.parametrize("model", MODELS)
def test_a_held_call_outlives_a_restart_and_runs_once_when_allowed(deployed, model):
    held = hold(deployed, model=model)
    assert (held.status, held.finish_reason, deployed.refunds) == ("completed", "approval_required", [])
    deployed.forget_logs()
    deployed.start()
    (reloaded,) = deployed.client.thread("chat", view="summary").runs
    assert [(it.name, it.arguments) for it in reloaded.approval_requests] == [("refund", '{"order": "A"}')]
    assert deployed.client.hydrate(held.id).approval_requests == held.approval_requests

    run = deployed.follow(deployed.client.decide(reloaded, approved=True))

    assert [item.type for item in run.output_items] == [
        "approval_response",
        "function_call_output",
        "message",
    ]
    assert deployed.sent() == ["Refund.", "call refund", "result refunded A"]
    with pytest.raises(ApiError, match="not a held call"):
        deployed.client.decide(reloaded, approved=True)
    deployed.ask("Thanks.")
    assert deployed.sent() == ["Refund.", "call refund", "result refunded A", "Done", "Thanks."]
    assert deployed.refunds == ["A"]


@pytest.mark.parametrize("model", MODELS)
def test_each_call_of_a_round_is_allowed_denied_or_ignored_by_itself(deployed, model):
    held = hold(deployed, refund("A"), CallTool("look"), refund("B"), refund("C"), model=model)
    assert [it.call_id for it in held.approval_requests] == ["call_A", "call_B", "call_C"]
    approvals = [
        {"call_id": "call_B", "approved": False, "reason": "Wrong order."},
        {"call_id": "call_A", "approved": True},
    ]

    deployed.follow(deployed.client.submit(thread_id="chat", approvals=approvals))

    assert deployed.refunds == ["A"]
    assert deployed.sent()[5:] == [
        "result refunded A",
        "result seen",
        "result The user denied this call, so it was not run. Their reason: Wrong order.",
        "result This call was never answered.",
    ]


def test_an_ignored_call_never_runs_and_the_conversation_goes_on(deployed):
    held = hold(deployed)

    assert deployed.ask("Never mind.", "Fine").text == "Fine"

    assert deployed.sent() == [
        "Refund.",
        "call refund",
        "result This call was never answered.",
        "Never mind.",
    ]
    with pytest.raises(ApiError, match="not a held call"):
        deployed.client.decide(held, approved=True)
    assert deployed.refunds == []


def test_many_clicks_at_once_run_the_call_once(deployed):
    held = hold(deployed)
    body = {"threadId": "chat", "approvals": [{"callId": "call_A", "approved": True}]}

    with ThreadPoolExecutor(8) as clicks:
        replies = list(clicks.map(lambda _: deployed.http.post("/submit", json=body), range(8)))

    runs = [deployed.client.hydrate(reply.json()["runId"]) for reply in replies if reply.is_success]
    assert [run.error and run.error.code for run in runs if run.text != "Done"] == ["already_decided"] * (
        len(runs) - 1
    )
    assert (held.status, deployed.refunds) == ("completed", ["A"])


def test_a_decision_that_another_turn_overtook_runs_nothing(deployed, monkeypatch):
    held = hold(deployed, refund("A", "same"), then=[Reply((refund("B", "same"),))])
    deployed.follow(deployed.client.decide(held, approved=False))

    async def as_it_was(*_):
        return Runs([held], None)

    monkeypatch.setattr(follow_ups, "latest_runs", as_it_was)
    late = deployed.follow(deployed.client.decide(held, approved=True))

    assert (late.error.code, deployed.refunds) == ("already_decided", [])


def test_regenerating_after_an_allowed_call_does_not_run_it_again(deployed):
    held = hold(deployed, then=[Rejection(500), DONE])
    failed = deployed.follow(deployed.client.decide(held, approved=True))
    assert failed.status == "error"

    assert deployed.follow(deployed.client.regenerate(failed.id)).text == "Done"

    assert deployed.sent() == ["Refund.", "call refund", "result refunded A"]
    assert deployed.refunds == ["A"]


def test_the_model_is_told_when_an_allowed_call_was_stopped_half_way(deployed):
    deployed.refunding.clear()
    run = deployed.client.decide(hold(deployed), approved=True)
    eventually(lambda: deployed.refunds)
    deployed.client.cancel(run.run_id)

    deployed.ask("Did it work?")

    assert "may have taken effect" in deployed.sent()[2]
    assert deployed.refunds == ["A"]


def test_a_call_with_invalid_arguments_fails_without_asking(deployed):
    run = hold(deployed, CallTool("refund", "{}"))

    assert (run.approval_requests, run.text, deployed.refunds) == ([], "Done", [])
    assert "order: Field required" in deployed.sent()[-1]


def test_what_is_not_a_plain_decision_is_refused(deployed):
    held = hold(deployed)
    allow = {"callId": "call_A", "approved": True}
    for body, cause in [
        ({"toolOutputs": [{"callId": "call_A", "output": "refunded"}]}, "not an unanswered call"),
        ({"approvals": [allow, allow]}, "not a held call"),
        ({"approvals": [allow | {"approved": "no"}]}, "approved: Input should be a valid boolean"),
        ({"approvals": [{"callId": "call_A"}]}, "approved: Field required"),
        ({"approvals": [allow], "replaces": held.id}, "would run again"),
        ({"approvals": [allow], "threadId": None}, "not a held call"),
    ]:
        reply = deployed.http.post("/submit", json={"threadId": "chat"} | body)
        assert (reply.status_code, cause in reply.text) == (400, True), reply.text
    assert deployed.refunds == []


def test_the_mark_holds_on_methods_coroutines_and_partials_and_leaves_the_original_free():
    class Shop:
        def cancel(self, order: str = "A") -> str:
            return order

    async def pay(order: str = "A") -> str:
        return order

    tools = {
        "method": needs_approval(Shop().cancel),
        "coroutine": needs_approval(pay),
        "partial": partial(needs_approval(pay), order="B"),
        "free": pay,
    }
    toolbox = Toolbox(tools, Settings())

    assert [spec.name for spec in toolbox.specs_without_approval] == ["free"]
    assert {tuple(spec.parameters["properties"]) for spec in toolbox.specs} == {("order",)}


@pytest.mark.parametrize(
    ("approved", "told"),
    [(True, "result refunded A"), (False, "result The user denied this call, so it was not run.")],
)
def test_editing_the_run_that_decided_a_call_leaves_the_decision_standing(deployed, approved, told):
    run = deployed.follow(deployed.client.decide(hold(deployed), approved=approved))

    for prompt in ("Edited.", "Edited again."):
        run = deployed.ask(prompt, replaces=run.id)
        assert deployed.sent() == ["Refund.", "call refund", told, prompt]
        deployed.forget_logs()
    deployed.ask("Thanks.")

    assert (deployed.sent()[2], deployed.refunds) == (told, ["A"] * approved)


def test_an_edit_while_the_allowed_call_runs_tells_the_model_that_it_may_have_taken_effect(deployed):
    deployed.refunding.clear()
    run = deployed.client.decide(hold(deployed), approved=True)
    eventually(lambda: deployed.refunds)

    deployed.ask("Wait.", replaces=run.run_id)

    assert ("may have taken effect" in deployed.sent()[2], deployed.refunds) == (True, ["A"])
