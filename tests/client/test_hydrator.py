import json
import socket
from contextlib import suppress
from uuid import uuid4

import httpx
import pytest

from tests.protocol.events import DONE, START, answer, closed, delta, numbered, opened
from turnspec.client import (
    ApiError,
    Client,
    ConnectionFailed,
    MalformedEvent,
    SchemaViolation,
    StreamHydrator,
    StreamTimeout,
)
from turnspec.protocol import parse_event

SSE = (200, "text/event-stream")
TIDE = answer("High", " tide", " at six")


def frames(events):
    return b"".join(f"id: {event['event_id']}\ndata: {json.dumps(event)}\n\n".encode() for event in events)


def keep_alive_for_ever(connection):
    with suppress(OSError):
        while True:
            connection.write(b": still here\n\n")


def test_events_may_be_models_dicts_or_json_and_each_call_starts_afresh():
    hydrator = StreamHydrator()
    assert hydrator.get_partial() is None
    for form in (parse_event, dict, json.dumps, lambda event: json.dumps(event).encode()):
        assert hydrator.hydrate_from_events(map(form, TIDE)).text == "High tide at six"
    unended = hydrator.hydrate_from_events(TIDE[:3])
    assert (unended.status, unended.text, hydrator.get_partial()) == ("in_progress", "High", unended)


@pytest.mark.parametrize(
    ("events", "kind", "so_far"),
    [
        ([*TIDE[:3], "{"], MalformedEvent, "High"),
        ([*TIDE[:3], {}], SchemaViolation, "High"),
        ([], SchemaViolation, None),
    ],
)
def test_an_error_carries_the_response_so_far(events, kind, so_far):
    with pytest.raises(kind) as raised:
        StreamHydrator().hydrate_from_events(events)
    assert (raised.value.partial and raised.value.partial.text) == so_far


def test_a_resume_outlasts_a_gateway_error_and_a_server_that_starts_over(server):
    server.replies += [(*SSE, frames(TIDE[:3])), (502, "text/html"), (*SSE, frames(TIDE))]
    seen = []
    hydrator = StreamHydrator(headers={"x-team": "tides"}, on_event=seen.append)
    assert hydrator.hydrate_from_sse(server.url).text == "High tide at six"
    assert seen == list(map(parse_event, TIDE))
    sent = [(request.headers["last-event-id"], request.headers["x-team"]) for request in server.requests]
    assert sent == [(None, "tides"), ("3", "tides"), ("3", "tides")]


def test_a_cursor_goes_back_as_it_came(server):
    server.replies += [
        (*SSE, frames(TIDE[:3]).replace(b"id: 3", "id: é3".encode())),
        (*SSE, frames(TIDE[3:])),
    ]
    StreamHydrator().hydrate_from_sse(server.url)
    assert server.requests[1].headers["last-event-id"].encode("latin-1").decode() == "é3"


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((404, "application/json", b'{"error": {"code": "unknown_run", "message": "Gone."}}'), "404 Gone."),
        ((204, "text/plain"), "204"),
        ((200, "text/html", b"Please sign in"), "not an event stream"),
    ],
)
def test_a_refused_resume_is_not_tried_again(server, reply, cause):
    server.replies += [(*SSE, frames(TIDE[:3])), reply]
    with pytest.raises(ConnectionFailed, match=cause) as raised:
        StreamHydrator().hydrate_from_sse(server.url)
    assert (raised.value.partial.text, len(server.requests)) == ("High", 2)


def test_a_stream_that_cannot_be_opened_fails_at_once():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for url in (
            f"http://127.0.0.1:{deaf.getsockname()[1]}",
            "/api/v2/stream/run",
            "http://127.0.0.1:port",
        ):
            with pytest.raises(ConnectionFailed, match="could not be opened"):
                StreamHydrator().hydrate_from_sse(url)


def test_with_no_deadline_a_backend_that_stays_down_is_still_given_up(server):
    server.replies += [(*SSE, frames(TIDE[:3])), *[(503, "text/plain")] * 20]
    with pytest.raises(ConnectionFailed, match=r"could not be resumed.*503") as raised:
        StreamHydrator(timeout=None, resume_seconds=0.1).hydrate_from_sse(server.url)
    assert raised.value.partial.text == "High"


def test_keep_alives_do_not_put_off_the_deadline(server):
    server.replies.append((*SSE, frames(TIDE[:3]), keep_alive_for_ever))
    with pytest.raises(StreamTimeout, match=r"0\.3 s"):
        StreamHydrator(timeout=0.3).hydrate_from_sse(server.url)


def test_a_callbacks_own_http_error_is_not_taken_for_a_dropped_stream(server):
    def forward(event):
        raise httpx.ReadError("the webhook is down")

    server.replies += [(*SSE, frames(TIDE))] * 10
    with pytest.raises(httpx.ReadError, match="webhook"):
        StreamHydrator(on_event=forward).hydrate_from_sse(server.url)


def test_the_earlier_generations_dialect(server):
    start = {name: value for name, value in START.items() if name != "input"}
    events = numbered(
        start | {"region": "west"},
        closed("asked", content="When?", origin="user"),
        {"type": "heartbeat"},
        opened("said"),
        delta("said", "At six"),
        closed("ran", "script_execution", code="1 + 1"),
        DONE | {"status": "complete"},
        name=lambda _: str(uuid4()),
    )
    named = [
        f"id: 17-{at}\nevent: {it['type']}\ndata: {json.dumps(it)}\n\n".encode()
        for at, it in enumerate(events)
    ]
    accepted = json.dumps({"runId": "run", "threadId": "thread", "turnId": "turn"}).encode()
    server.replies += [(202, "application/json", accepted), (*SSE, *named[:3]), (*SSE, *named[3:])]
    with Client(server.url) as client:
        run = client.submit("When?")
        response = client.hydrate(run.run_id)
    assert (run.stream_url, server.requests[2].headers["last-event-id"]) == ("/api/v2/stream/run", "17-2")
    assert (response.status, response.text, response.input) == ("completed", "At six", None)
    assert response.output_items[2].code == "1 + 1"


@pytest.mark.parametrize("body", [b"<html>Welcome</html>", b"[]", b"{}"])
def test_a_server_that_is_no_backend_is_an_api_error(server, body):
    server.replies += [(200, "text/html", body)] * 2
    with Client(server.url) as client:
        for call in (client.submit, client.run):
            with pytest.raises(ApiError, match="does not follow the protocol"):
                call("x")
