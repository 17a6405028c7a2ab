import json
import threading
from contextlib import ExitStack, closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from websockets.sync.client import connect
from websockets.sync.server import serve

from tests.stranger.target import write_target
from turnspec.common.errors import UsageError
from turnspec.harness import load_target
from turnspec.harness.backends.balancer import Balancer

FEATURE = """Feature: Two copies
  Scenario: Asking
    Given the model will answer "At six"
    When the reader asks "When?"
    Then the finished answer reads "At six"

  Scenario: Stopping
    Given the model will answer "The train leaves at nine"
    And the reader has asked "When?" and seen as far as "The train"
    When the reader presses stop
    Then the turn is stopped

  Scenario: Coming back
    Given the model will answer "The train leaves at nine"
    And the reader has asked "When?" and seen as far as "The train"
    When the connection drops and comes back
    And the model finishes
    Then the finished answer reads "The train leaves at nine"

  Scenario: Wrong on any number of copies
    Given the model will answer "At six"
    When the reader asks "When?"
    Then the finished answer reads "At seven"
"""


class SaysItsPort(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.send_response(204)
        self.send_header("port", self.server.server_port)
        self.end_headers()

    do_POST = do_GET  # noqa: N815


def running(stack, server):
    threading.Thread(target=server.serve_forever, daemon=True).start()
    stack.enter_context(server)
    stack.callback(server.shutdown)
    return server.socket.getsockname()[1]


def test_a_request_lands_away_from_the_one_that_it_follows_up():
    with ExitStack() as stack:
        ports = [running(stack, ThreadingHTTPServer(("127.0.0.1", 0), SaysItsPort)) for _ in range(2)]
        balancer = stack.enter_context(closing(Balancer("127.0.0.1", 0, ports)))
        http = stack.enter_context(httpx.Client(base_url=balancer.url, trust_env=False))  # it keeps alive

        def copies(methods):
            return [ports.index(int(http.request(each, "/").headers["port"])) for each in methods.split()]

        assert copies("POST POST GET GET POST") == [1, 0, 1, 0, 1]
        assert copies("POST GET POST") == [0, 1, 1]  # submit, stream, stop
        with balancer.pinned():
            assert copies("POST GET POST") == [0, 0, 0]
        assert copies("POST") == [1]


def test_a_websocket_passes_both_ways():
    with ExitStack() as stack:
        port = running(stack, serve(lambda socket: socket.send(socket.recv() * 2), "127.0.0.1", 0))
        balancer = stack.enter_context(closing(Balancer("127.0.0.1", 0, [port, port])))
        with connect(balancer.url.replace("http", "ws"), proxy=None) as socket:
            socket.send("ho")
            assert socket.recv(60) == "hoho"


def test_state_in_one_process_is_one_finding_and_another_defect_stays_apart(shell):
    write_target(shell.folder, replicas=2, edition=1, patience_seconds=4)
    (shell.folder / "mine.feature").write_text(FEATURE)
    assert shell.run("turnspec", "check", "mine.feature").returncode == 1
    results = json.loads((shell.folder / "reports" / "results.json").read_text())
    assert {each["title"].startswith("State lives"): each["scenarios"] for each in results["findings"]} == {
        True: ["Stopping", "Coming back"],
        False: ["Wrong on any number of copies"],
    }
    assert len(results["findings"]) == 2
    assert not shell.leftovers()


@pytest.mark.parametrize("url", ["http://127.0.0.1:3000", "https://127.0.0.1:{port}"])
def test_replicas_need_a_port_of_the_suites_choosing(tmp_path, url):
    with pytest.raises(UsageError, match="replicas: this needs a command, and a url that begins"):
        load_target(write_target(tmp_path, replicas=2, url=url))
