"""What the client's shorthands put on the wire."""

import json

import httpx
import pytest

from turnspec.client import Client
from turnspec.protocol import ApprovalRequest, Response


@pytest.fixture
def sent(monkeypatch):
    requests = []

    def accept(_, request):
        requests.append(request)
        return httpx.Response(202, json={"runId": "r2", "threadId": "chat", "turnId": "t"})

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", accept)
    return requests


def holding(*call_ids):
    items = [
        ApprovalRequest(id=str(at), call_id=it, name="refund", arguments="{}")
        for at, it in enumerate(call_ids)
    ]
    names = dict.fromkeys(["id", "turn_id", "model_id", "provider_id"], "x")
    return Response(
        **names, thread_id="chat", created_at=0, updated_at=0, status="completed", output_items=items
    )


def test_a_regenerate_names_only_the_run_and_the_user(sent):
    with Client(user="Zoë") as client:
        client.regenerate("r1")

    assert json.loads(sent[0].content) == {"replaces": "r1"}
    assert (b"x-turnspec-user", "Zoë".encode()) in sent[0].headers.raw


def test_a_decision_names_each_held_call_once_and_needs_one(sent):
    with Client() as client:
        client.decide(holding("a", "b", "a"), approved=False, reason="No.")
        with pytest.raises(ValueError, match="holds no call"):
            client.decide(holding(), approved=True)

    (request,) = sent
    approvals = [{"callId": call_id, "approved": False, "reason": "No."} for call_id in "ab"]
    assert json.loads(request.content) == {"threadId": "chat", "approvals": approvals}
