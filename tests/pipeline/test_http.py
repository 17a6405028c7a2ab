import json
import re
import zlib
from uuid import UUID

import httpx
import pytest

from turnspec.client import ApiError, Client
from turnspec.harness import Harness
from turnspec.replay import CallTool, Hold, Reply, Say, Think

HELLO = "Say hello."
EXEC = {"name": "exec", "description": "Runs a command.", "parameters": {"type": "object", "properties": {}}}


@pytest.fixture(scope="module")
def running():
    with (
        Harness(settings={"TURNSPEC_INSTRUCTIONS": "Be kind.", "TURNSPEC_MAX_BODY_BYTES": "9999"}) as harness,
        httpx.Client(base_url=f"{harness.url}/api/v2") as http,
        Client(harness.url) as client,
    ):
        yield harness, http, client


@pytest.fixture
def model(running):
    running[0].reset()
    return running[0].provider


@pytest.fixture
def http(running, model):
    return running[1]


@pytest.fixture
def client(running, model):
    return running[2]


def ask(client, prompt=HELLO, **options):
    return client.hydrate(client.submit(prompt, **options).run_id)


def events(stream):
    return [json.loads(data) for data in re.findall(r"^data: (.*)$", stream.text, re.MULTILINE)]


def refusal(reply):
    (error,) = reply.json().values()
    assert (list(reply.json()), list(error)) == (["error"], ["code", "message"])
    return f"{reply.status_code} {error['code']} {error['message']}"


@pytest.mark.parametrize(
    ("request_line", "expected"),
    [
        ("GET /nowhere", "404 not_found .*/nowhere"),
        ("GET /submit", "405 method_not_allowed"),
        ("GET /runs/absent", "404 unknown_run .*absent"),
        ("GET /runs/absent/items/1", "404 unknown_run"),
        ("POST /runs/absent/cancel", "404 unknown_run"),
        ("GET /threads/absent", "404 unknown_thread .*absent"),
        ("GET /runs/a.b", "400 invalid_request .*runId"),
        ("DELETE /threads/a%0A", "400 invalid_request .*threadId"),
        ("GET /runs/a?view=brief", "400 invalid_request .*view"),
        ("GET /threads?limit=0", "400 invalid_request .*limit"),
        ("GET /threads?cursor=next", "400 invalid_request .*cursor"),
    ],
)
def test_every_error_has_one_shape_and_names_its_cause(http, request_line, expected):
    assert re.match(expected, refusal(http.request(*request_line.split())))


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ([], "400 invalid_request .*object"),
        (b"\xff", "400 invalid_request .*UTF-8"),
        ({"prompt": " "}, "400 invalid_request prompt is required"),
        ({"thread_id": "a"}, "400 invalid_request thread_id: not a field"),
        ({"runId": "a" * 129}, "400 invalid_request runId"),
        ({"turnId": "a\n"}, "400 invalid_request turnId"),
        ({"maxOutputTokens": 0}, "400 invalid_request maxOutputTokens"),
        ({"maxOutputTokens": 1024, "thinkingBudget": 1024}, "400 invalid_request thinkingBudget"),
        ({"tools": [EXEC, EXEC]}, "400 invalid_request .*one name"),
        ({"model": "llama"}, "400 unknown_provider .*llama.*providerId"),
        ({"providerId": "agent"}, "400 unknown_agent"),
        ({"toolOutputs": [{"callId": "c", "output": ""}]}, "400 unknown_call_id"),
        ({"prompt": "x" * 9999}, "413 body_too_large .*9,999 bytes"),
    ],
)
def test_a_bad_submit_is_refused_and_leaves_nothing(http, body, expected):
    body = {"prompt": HELLO} | body if isinstance(body, dict) else body
    chunked = iter([body if isinstance(body, bytes) else json.dumps(body).encode()])
    assert re.match(expected, refusal(http.post("/submit", content=chunked)))
    assert http.get("/threads").json() == {"threads": [], "nextCursor": None}


def test_null_is_the_same_as_leaving_a_field_out(http, client):
    body = dict.fromkeys(["model", "threadId", "tools", "toolOutputs"]) | {"prompt": HELLO, "runId": "once"}
    first = http.post("/submit", json=body)
    assert first.json() == http.post("/submit", json={"runId": "once", "prompt": HELLO}).json()
    assert client.hydrate("once").status == "completed"


def test_ids_and_frames_are_as_the_protocol_says(http):
    trace = f"00-{'a' * 32}-{'b' * 16}-01"
    reply = http.post("/submit", json={"prompt": HELLO}, headers={"traceparent": trace})
    run = reply.json()
    assert reply.status_code == 202
    assert len({UUID(run[name]) for name in ("runId", "threadId", "turnId")}) == 3
    stream = http.get(reply.url.join(run["streamUrl"]))
    assert re.fullmatch(r'(id: (\d+)\ndata: \{"event_id":"\2",[^\r\n]+\n\n)+', stream.text)
    seen = events(stream)
    assert [event["event_id"] for event in seen] == [str(number + 1) for number in range(len(seen))]
    assert {event["trace_context"]["traceparent"] for event in seen} == {trace}
    assert seen[1]["payload"] == {"type": "item_start", "item_id": "1", "item_type": "message"}


def test_the_callers_ids_are_kept(client):
    run = ask(client, run_id="R" * 128, thread_id="t_1", turn_id="u-1", agent_id="helper")
    assert (run.id, run.thread_id, run.turn_id, run.agent_id) == ("R" * 128, "t_1", "u-1", "helper")
    assert client.run(run.id) == run


def test_from_is_a_cursor_and_a_browsers_header_overrides_it(http, client):
    path = f"/stream/{ask(client).id}"
    whole = events(http.get(path))
    assert events(http.get(f"{path}?from=1")) == whole[1:]
    assert events(http.get(f"{path}?from=1", headers={"last-event-id": "3"})) == whole[3:]
    assert http.get(f"{path}?from={len(whole)}").status_code == 204
    assert refusal(http.get(f"{path}?from={len(whole) + 1}")).startswith("400 bad_cursor")


def test_a_summary_cuts_only_tool_outputs_and_the_item_route_has_them_whole(model, client):
    hold, long = Hold("Long"), "Long words. " * 20
    model.script("Run it.", [Reply((CallTool("exec", call_id="c1"),))])
    model.script("And?", [Reply((Think(long.lower()), Say(long)))], [hold])
    thread_id = ask(client, "Run it.", tools=[EXEC]).thread_id
    outputs = [{"call_id": "c1", "output": "é" * 81}]
    run_id = client.submit("And?", thread_id=thread_id, tool_outputs=outputs, reasoning_effort="low").run_id
    assert hold.reached.wait(20)
    live = client.run(run_id, view="summary")
    assert (live.status, client.item(run_id, "1").output) == ("in_progress", "é" * 81)
    with pytest.raises(ApiError, match=r"404 .* no finished item 3") as raised:
        client.item(run_id, "3")
    assert (raised.value.status, raised.value.code) == (404, "unknown_item")

    model.release(hold)
    summary = client.hydrate(run_id, view="summary")
    cut, *texts = summary.output_items
    assert (cut.output, cut.truncated, cut.output_bytes) == ("é" * 80, True, 162)
    assert ([item.content for item in texts], live.output_items[0]) == ([long.lower(), long], cut)
    assert summary == client.run(run_id, view="summary") == client.thread(thread_id, view="summary").runs[1]
    whole = client.hydrate(run_id).output_items
    assert whole == [client.item(run_id, name) for name in "123"] == client.run(run_id).output_items
    assert (whole[0].output, whole[0].truncated) == ("é" * 81, None)


def test_gzip_holds_no_event_back(model, http, client):
    hold = Hold("High tide")
    model.script("When?", [Reply((Say("High tide is at six"),))], [hold])
    run_id, unzip, text = client.submit("When?").run_id, zlib.decompressobj(31), b""
    with http.stream("GET", f"/stream/{run_id}", headers={"accept-encoding": "gzip"}, timeout=10) as stream:
        for chunk in stream.iter_raw():
            if b'tide"' in (text := text + unzip.decompress(chunk)):
                model.release(hold)
    assert (unzip.eof, b"response_done" in text) == (True, True)
    for path in (f"/stream/{run_id}", f"/runs/{run_id}", "/threads"):
        for accepted, used in (("br, GZIP;q=0.5", "gzip"), ("gzip;q=0", None), ("identity", None)):
            assert (
                http.get(path, headers={"accept-encoding": accepted}).headers.get("content-encoding") == used
            )


def test_threads_are_paged_newest_first_and_a_new_one_shifts_no_page(client):
    for name in "abc":
        ask(client, thread_id=name)
    first = client.threads(limit=2)
    ask(client, thread_id="d")
    second = client.threads(limit=2, cursor=first.next_cursor)
    assert [[thread.id for thread in page.threads] for page in (first, second)] == [["c", "b"], ["a"]]
    assert (second.next_cursor, second.threads[0].title) == (None, HELLO)


def test_a_thread_shows_its_latest_fifty_runs_oldest_first_queued_or_stored(model, client):
    hold, names = Hold(""), [f"run-{number}" for number in range(52)]
    model.script("Go.", [Reply((Say("Gone."),))], [hold])
    for name in names:
        client.submit("Go.", thread_id="long", run_id=name)
    assert hold.reached.wait(20)
    for name in names[1:-1:5]:
        client.cancel(name)
    latest = client.thread("long")
    before = client.thread("long", cursor=latest.next_cursor)
    assert [[run.id for run in page.runs] for page in (before, latest)] == [names[:2], names[2:]]
    assert (before.next_cursor, latest.runs[-1].status) == (None, "queued")


@pytest.mark.parametrize(
    ("options", "chosen", "sent"),
    [
        ({}, ("anthropic", "claude-haiku-4.5"), "claude-haiku-4-5"),
        ({"model": "claude-sonnet-4.5"}, ("anthropic", "claude-sonnet-4.5"), "claude-sonnet-4-5"),
        ({"model": "gpt-5-codex"}, ("openai", "gpt-5-codex"), "gpt-5-codex"),
        ({"provider_id": "openai"}, ("openai", "gpt-6-luna"), "gpt-6-luna"),
        ({"provider_id": "openai", "model": "local/llama"}, ("openai", "local/llama"), "local/llama"),
    ],
)
def test_the_model_is_inferred_or_defaulted_and_the_thread_keeps_it(model, client, options, chosen, sent):
    first = ask(client, **options)
    second = ask(client, thread_id=first.thread_id)
    assert [(run.provider_id, run.model_id) for run in (first, second)] == [chosen] * 2
    assert [(call.api, call.model) for call in model.calls] == [(chosen[0], sent)] * 2


def test_the_options_reach_the_provider(model, client):
    shared = {"max_output_tokens": 3000, "tools": [EXEC]}
    ask(client, model="gpt-5-mini", reasoning_effort="low", instructions="Be brief.", **shared)
    ask(client, model="claude-sonnet-4.5", thinking_budget=2000, **shared)
    openai, anthropic = model.calls
    assert (openai.instructions, anthropic.instructions) == ("Be brief.", "Be kind.")
    assert (openai.body["max_output_tokens"], openai.body["reasoning"]["effort"]) == (3000, "low")
    assert (anthropic.body["max_tokens"], anthropic.body["thinking"]["budget_tokens"]) == (3000, 2000)
    assert openai.body["tools"][-1].items() >= EXEC.items()
    assert anthropic.body["tools"][-1]["description"] == EXEC["description"]


@pytest.mark.parametrize("name", ["gpt-5-codex", "claude-sonnet-4.5"])
def test_signatures_go_back_to_the_model_and_never_to_a_reader(model, http, client, name):
    run = ask(client, "What is 17 times 23?", model=name, reasoning_effort="low")
    ask(client, thread_id=run.thread_id, reasoning_effort="low")
    (seal,) = re.findall(r'"(?:signature|encrypted_content)": "([^"]+)"', json.dumps(model.calls[1].body))
    paths = [f"stream/{run.id}", f"runs/{run.id}", f"runs/{run.id}/items/1", f"threads/{run.thread_id}"]
    for shown in (http.get(f"/{path}?view={view}").text for path in paths for view in ("full", "summary")):
        assert ('"reasoning"' in shown, seal in shown) == (True, False)


def test_openapi_describes_every_route_and_each_reference_resolves(http):
    reply = http.get(http.base_url.join("/openapi.json"))
    document = reply.json()
    assert sum(map(len, document["paths"].values())) == 9
    schemas = document["components"]["schemas"]
    assert set(re.findall(r'"\$ref":"([^"]+)"', reply.text)) <= {
        f"#/components/schemas/{it}" for it in schemas
    }
    assert {"prompt", "threadId", "toolOutputs"} <= schemas["SubmitRequest"]["properties"].keys()
    assert {"status", "output_items"} <= schemas["Response"]["properties"].keys()
    assert "422" not in document["paths"]["/api/v2/threads"]["get"]["responses"]
    assert "/openapi.json" in http.get(http.base_url.join("/docs")).text
