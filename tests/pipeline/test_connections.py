"""Requests that are too large or never finish, from callers with no key."""

import json
import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from tests.pipeline.served import PATIENCE
from turnspec.pipeline._api import connection, server

GET = b"GET /health HTTP/1.1\r\nhost: localhost\r\n"
POST = b"POST /api/v2/submit HTTP/1.1\r\nhost: localhost\r\n"
KEYED = POST + b"x-api-key: letmein\r\n"


@pytest.fixture
def hasty(monkeypatch):
    monkeypatch.setattr(connection, "_PATIENCE_SECONDS", 1.5)
    monkeypatch.setattr(server, "_IDLE_SECONDS", 3)


def call(pipeline, request):
    caller = socket.create_connection(("127.0.0.1", pipeline.port), PATIENCE)
    caller.sendall(request)
    return caller


def until_closed(caller, *, trickle=b""):
    """Everything that the server sends before it hangs up."""
    received, deadline = b"", time.monotonic() + PATIENCE
    caller.settimeout(0.05)
    with caller, suppress(ConnectionError):
        while True:
            assert time.monotonic() < deadline, "the connection is still open"
            try:
                if not (chunk := caller.recv(65536)):
                    break
                received += chunk
            except TimeoutError:
                caller.sendall(trickle)
    return received


def statuses(received):
    return [int(status) for status in re.findall(rb"HTTP/1.1 (\d+)", received)]


def test_headers_are_limited_to_64_kib_exactly(serve):
    start = GET + b"connection: close\r\ncookie: "
    with serve() as pipeline:
        fits = until_closed(call(pipeline, start.ljust(65536 - 4, b"x") + b"\r\n\r\n"))
        over = until_closed(call(pipeline, start.ljust(65536, b"x")))
    assert (statuses(fits), statuses(over)) == ([200], [431])
    assert json.loads(over.partition(b"\r\n\r\n")[2])["error"]["code"] == "headers_too_large"


def test_nothing_endless_is_buffered(serve):
    endless = [
        (b"GET /", b"x"),
        (GET + b"cookie: ", b"x"),
        (GET, b"a: b\r\n"),
        (POST + b"transfer-encoding: chunked\r\n\r\n0\r\ntrailer: ", b"x"),
        (b"", GET + b"\r\n"),
    ]
    with serve(api_key="letmein") as pipeline:
        for start, piece in endless:
            with call(pipeline, start) as caller, pytest.raises(ConnectionError):
                caller.sendall(piece * (32 * 2**20 // len(piece)))
        assert pipeline.health() == "ok"


@pytest.mark.usefixtures("hasty")
def test_a_stalled_request_is_closed_and_logs_no_traceback(serve, caplog):
    stalled = {
        b"": [],
        GET: [408],
        GET + b"\r\n" + GET: [200, 408],
        POST + b"content-length: 9\r\n\r\n{": [401],
        KEYED + b"content-length: 9\r\n\r\n{": [408],
    }
    with serve(api_key="letmein") as pipeline:
        call(pipeline, KEYED + b"content-length: 9\r\n\r\n{").close()
        callers = {request: call(pipeline, request) for request in stalled}
        assert {request: statuses(until_closed(caller)) for request, caller in callers.items()} == stalled
    assert "Traceback" not in caplog.text


@pytest.mark.usefixtures("hasty")
def test_a_trickle_does_not_keep_a_request_alive(serve):
    trickles = {
        GET + b"cookie: ": b"x",
        GET + b"\r\n": b"\r\n",
        KEYED + b"content-length: 99999\r\n\r\n": b" ",
        POST + b"content-length: 99999999\r\n\r\n": b" " * 4096,
    }

    def replies(start):
        return statuses(until_closed(call(pipeline, start), trickle=trickles[start]))

    with serve(api_key="letmein") as pipeline, ThreadPoolExecutor(len(trickles)) as callers:
        assert list(callers.map(replies, trickles)) == [[408], [200], [408], [401]]


@pytest.mark.usefixtures("hasty")
def test_a_connection_is_not_kept_for_ever_after_a_refused_body(serve):
    with serve(api_key="letmein") as pipeline:
        caller = call(pipeline, POST + b"content-length: 2\r\n\r\n")
        assert statuses(caller.recv(65536)) == [401]
        caller.sendall(b"{}")
        assert statuses(until_closed(caller)) == []


@pytest.mark.usefixtures("hasty")
def test_a_steady_upload_and_a_quiet_stream_outlast_the_limit(serve):
    with serve() as pipeline:
        run_id, hold = pipeline.begin(pause="It left")
        reader = call(pipeline, f"GET /api/v2/stream/{run_id} HTTP/1.1\r\nconnection: close\r\n\r\n".encode())
        reader.recv(1)
        reader.sendall(b"\r\n")  # as some clients add
        body = b'{"prompt": "Hello"}'.ljust(40 * 1024)
        upload = call(pipeline, POST + b"connection: close\r\ncontent-length: 40960\r\n\r\n" + body[:1024])
        assert statuses(until_closed(upload, trickle=b" " * 1024)) == [202]
        pipeline.model.release(hold)
        assert b'"type":"response_done"' in until_closed(reader)
