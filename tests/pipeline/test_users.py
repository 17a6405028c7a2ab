"""A thread belongs to the user who began it, and does not exist for anyone else."""

from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from turnspec.replay import Reply, Say


def as_user(user):
    return {"x-turnspec-user": user} if user else {}


def attempts(deployed, user, run_id, thread_id):
    """The reply of each route that names a run or a thread."""
    requests = [
        ("GET", f"/runs/{run_id}", None),
        ("GET", f"/runs/{run_id}/items/1", None),
        ("GET", f"/stream/{run_id}", None),
        ("GET", f"/stream/{run_id}?from=1", None),
        ("POST", f"/runs/{run_id}/cancel", None),
        ("POST", "/submit", {"replaces": run_id}),
        ("GET", f"/threads/{thread_id}", None),
        ("POST", "/submit", {"prompt": "And?", "threadId": thread_id}),
        ("POST", "/submit", {"approvals": [{"callId": "c", "approved": True}], "threadId": thread_id}),
        ("DELETE", f"/threads/{thread_id}", None),
    ]
    return [deployed.http.request(*line, json=body, headers=as_user(user)) for *line, body in requests]


@pytest.mark.parametrize("state", ["answering", "stored"])
@pytest.mark.parametrize(("owner", "other"), [("ann", "bob"), ("ann", None), (None, "bob")])
def test_every_route_is_a_404_to_another_user(deployed, state, owner, other):
    client = deployed.client_of(owner)
    run, hold = deployed.begin("Secret?", client=client)
    if state == "stored":
        deployed.model.release(hold)
        deployed.follow(run, client)
        deployed.forget_logs()

    replies = attempts(deployed, other, run.run_id, "chat")

    assert [(reply.status_code, reply.json()["error"]["message"]) for reply in replies] == [
        *[(404, f"There is no run {run.run_id}.")] * 6,
        *[(404, "There is no thread chat.")] * 4,
    ]
    assert deployed.http.get("/threads", headers=as_user(other)).json()["threads"] == []
    deployed.model.release(hold)
    assert deployed.follow(run, client).text == "Half an answer"
    assert [thread.id for thread in client.threads().threads] == ["chat"]
    assert [it.id for it in client.thread("chat").runs] == [run.run_id]
    client.delete_thread("chat")
    assert client.threads().threads == []


def test_no_route_is_left_out_of_that_list(deployed):
    paths = deployed.http.get(f"{deployed.url}/openapi.json").json()["paths"]
    tried = attempts(deployed, "bob", "runId", "threadId")

    described = {
        (method.upper(), path.replace("{itemId}", "1").replace("{", "").replace("}", ""))
        for path, methods in paths.items()
        for method in methods
        if "{" in path
    }
    assert described <= {(reply.request.method, reply.request.url.path) for reply in tried}


def test_each_user_pages_through_their_own_threads(deployed):
    clients = {name: deployed.client_of(name) for name in ("Zoë", "zoë")}
    for number in range(3):
        if number == 2:
            deployed.forget_logs()
            deployed.saving.clear()
        for at, client in enumerate(clients.values()):
            deployed.ask("Hi.", client=client, thread_id=f"t{at}-{number}")

    first = clients["Zoë"].threads(limit=2)
    rest = clients["Zoë"].threads(limit=2, cursor=first.next_cursor)

    assert [thread.id for thread in first.threads + rest.threads] == ["t0-2", "t0-1", "t0-0"]


def test_repeating_anothers_submit_does_not_give_their_stream(deployed):
    deployed.ask("Hi.", client=deployed.client_of("ann"), thread_id=None, run_id="hers")

    reply = deployed.http.post("/submit", json={"prompt": "Hi.", "runId": "hers"}, headers=as_user("bob"))

    assert (reply.status_code, list(reply.json())) == (409, ["error"])


def test_of_those_who_begin_one_thread_at_once_only_one_has_it(deployed):
    deployed.model.script("Hi.", [Reply((Say("Hello"),))])

    def begin(user):
        return deployed.http.post("/submit", json={"prompt": "Hi.", "threadId": "new"}, headers=as_user(user))

    with ThreadPoolExecutor(8) as users:
        assert sorted(reply.status_code for reply in users.map(begin, "abcdefgh")) == [202, *[404] * 7]


def test_a_streams_token_serves_a_browser_but_not_another_named_user(deployed):
    deployed.model.script("Hi.", [Reply((Say("Hello"),))])
    url = deployed.url + deployed.client_of("ann").submit("Hi.").stream_url

    assert "Hello" in httpx.get(url).text
    assert httpx.get(url, headers=as_user("bob")).status_code == 404


def test_a_name_that_is_empty_doubled_or_huge_is_refused(deployed):
    for names in ([""], ["ann", "bob"], ["a" * 257]):
        reply = deployed.http.get("/threads", headers=[("x-turnspec-user", name) for name in names])
        assert (reply.status_code, "X-Turnspec-User" in reply.text) == (400, True)
