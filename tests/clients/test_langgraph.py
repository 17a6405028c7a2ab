"""Our LangGraph driver against the official client: the same requests, and the same reading of a stream."""

import json

import httpx
import pytest
from langgraph_sdk.client import SyncLangGraphClient

from turnspec.harness import CannotTell, Driver, Run
from turnspec.harness.drivers.narrator import Narrator
from turnspec.harness.drivers.protocols import PROTOCOLS
from turnspec.protocol import SubmitRequest
from turnspec.protocol.sse import SSEFrame, SSEParser

COUNTS = {"input_tokens": 5, "output_tokens": 2}
CALLING = {"type": "ai", "id": "a", "content": "", "tool_calls": [{"id": "c", "name": "weather", "args": {}}]}
RESULT = {"type": "tool", "id": "t", "tool_call_id": "c", "content": "Wet", "status": "error"}
THINKING = {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hmm"}]}
ANSWER = {
    "type": "ai",
    "id": "b",
    "content": [THINKING, {"type": "text", "text": "Take a coat"}],
    "usage_metadata": COUNTS,
    "response_metadata": {"stop_reason": "max_tokens"},
}


def chunk(key, content):
    return "messages", [
        {"type": "AIMessageChunk", "id": key, "content": content},
        {"langgraph_node": "model"},
    ]


EVENTS = [
    ("metadata", {"run_id": "R"}),
    ("updates", {"trim": {"messages": [{"type": "ai", "id": "of an earlier turn", "content": "Hello"}]}}),
    chunk("a", ""),
    ("updates", {"model": {"messages": [CALLING | {"usage_metadata": COUNTS}]}}),
    ("messages", [RESULT, {}]),
    ("updates", {"tools": [{"messages": [RESULT]}], "quiet": None}),
    chunk("b", [THINKING]),
    chunk("b", "Take a"),
    chunk("b", [{"type": "text", "text": " coat"}]),
    ("updates", {"model": {"messages": ANSWER}}),
]


def checkpoint(state, parent):
    name, messages = state
    return {
        "values": {"messages": messages},
        "checkpoint": {"checkpoint_id": name},
        "parent_checkpoint": parent and {"checkpoint_id": parent},
    }


class Server:
    def __init__(self):
        self.requests, self.status, self.graphs, self.question = [], "success", ["agent"], {}
        self.http = httpx.Client(base_url="http://127.0.0.1", transport=httpx.MockTransport(self._reply))

    def _reply(self, request):
        body, path = json.loads(request.content or "{}"), request.url.path
        self.requests.append((request.method, path, body, request.headers.get("last-event-id")))
        if path.endswith("/stream"):
            text = "".join(f"event: {name}\ndata: {json.dumps(data)}\n\n" for name, data in EVENTS)
            return httpx.Response(200, text=text, headers={"content-type": "text/event-stream"})
        if path == "/assistants/search":
            return httpx.Response(200, json=[{"graph_id": graph} for graph in self.graphs])
        if path.endswith("/history"):
            states = {"answered": [self.question, ANSWER], "asked": [self.question], "before": []}
            return httpx.Response(200, json=[*map(checkpoint, states.items(), ["asked", "before", None])])
        if body.get("input"):
            [self.question] = body["input"]["messages"]
        earlier, later = ([{"type": "human", "id": key, "content": "Hi"}, ANSWER] for key in "02")
        values = {"messages": [*earlier, self.question, CALLING, RESULT, ANSWER, *later]}
        return httpx.Response(
            200, json={"thread_id": "T", "run_id": "R", "status": self.status, "values": values}
        )


def asked(server):
    driver, run = PROTOCOLS["langgraph"](server.http, {}, {}), Run(request=SubmitRequest(prompt="Rain?"))
    driver.submit(run)
    return driver, run


def read(driver, run, frames):
    translate = driver.translator(run)
    return Narrator(run).response(*map(translate, [*frames, SSEFrame("", Driver.CLOSED)]))


def shown(turn):
    return [item.model_dump(exclude={"id", "origin"}) for item in turn.output_items]


def test_it_makes_the_requests_that_the_official_client_makes():
    ours, theirs = Server(), Server()
    driver, run = asked(ours)
    ours.http.send(driver.resume(run, "7-0"))
    driver.cancel(run)
    driver.stored(run)
    driver.forget(run)
    client = SyncLangGraphClient(theirs.http)
    client.assistants.search(limit=100)
    client.threads.create()
    modes = ["messages-tuple", "updates", "custom"]
    client.runs.create(
        "T", "agent", input={"messages": [ours.question]}, stream_mode=modes, stream_resumable=True
    )
    list(client.runs.join_stream("T", "R", last_event_id="7-0"))
    client.runs.cancel("T", "R")
    client.runs.get("T", "R")
    client.threads.get_state("T")
    client.threads.delete("T")
    for (*route, body, cursor), (*their_route, their_body, their_cursor) in zip(
        ours.requests, theirs.requests, strict=True
    ):
        assert (route, cursor) == (their_route, their_cursor)
        assert body.items() <= their_body.items()


def test_the_turn_is_the_same_live_through_the_official_client_and_stored():
    driver, run = asked(server := Server())
    live = read(driver, run, SSEParser(10_000).feed(server.http.send(driver.stream(run)).content))
    parts = SyncLangGraphClient(server.http).runs.join_stream("T", "R")
    official = read(driver, run, [SSEFrame(json.dumps(part.data), part.event) for part in parts])
    assert shown(live) == shown(official) == shown(driver.stored(run))
    assert [item.type for item in live.output_items] == [
        "function_call",
        "function_call_output",
        "reasoning",
        "message",
    ]
    assert (live.text, live.finish_reason, live.usage.total_tokens) == ("Take a coat", "length", 14)
    assert not live.output_items[1].success


def test_a_subgraphs_events_are_read_as_the_graphs_own():
    driver, run = asked(Server())
    own, nested = (
        read(driver, run, [SSEFrame(json.dumps(data), name + namespace) for name, data in EVENTS])
        for namespace in ("", "|support:1f0|model:2a1")
    )
    assert (nested.text, shown(nested), nested.usage) == ("Take a coat", shown(own), own.usage)


@pytest.mark.parametrize(
    ("status", "ending"), [("success", "completed"), ("interrupted", "aborted"), ("timeout", "error")]
)
def test_the_runs_status_is_the_turns_ending(status, ending):
    driver, run = asked(server := Server())
    server.status = status
    assert read(driver, run, []).status == driver.stored(run).status == ending


@pytest.mark.parametrize(("prompt", "start", "asks"), [("Rain?", "asked", False), ("Snow?", "before", True)])
def test_a_second_thought_branches_from_a_checkpoint(prompt, start, asks):
    driver, old = asked(server := Server())
    driver.submit(
        run := Run(request=SubmitRequest(prompt=prompt, thread_id="T"), thread_id="T", replaced=old)
    )
    body = server.requests[-1][2]
    assert (body["checkpoint"], bool(body["input"])) == ({"checkpoint_id": start}, asks)
    assert driver.stored(run).text == "Take a coat"
    assert [(each.question, each.answer) for each in driver.reopen(run)][1] == (prompt, "Take a coat")


def test_a_run_that_is_going_is_not_stored():
    driver, run = asked(server := Server())
    server.status = "running"
    assert driver.stored(run) is None


def test_a_server_with_several_graphs_must_be_told_which():
    (server := Server()).graphs = ["helper", "agent"]
    with pytest.raises(CannotTell, match="assistant_id in the body: agent, helper"):
        asked(server)
