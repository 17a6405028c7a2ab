"""An operator starts a server by hand."""

import re
from ipaddress import ip_address

import psutil

from turnspec.harness._backends.process import Process
from turnspec.harness._backends.reference.launcher import START_SECONDS
from turnspec.harness._checks.comparing import expect_mention
from turnspec.harness._errors import BrokenPromise
from turnspec.harness._stage import Stage
from turnspec.harness._waiting import until

_SERVER = "server started by an operator"


def start_server(stage: Stage, *options: str) -> None:
    server = stage.reference.cluster.serve("The server", "--role=api", "--port=0", *options)
    stage.cleanups.callback(server.kill)
    until(lambda: server.exit_code is not None or "Serving on" in server.log(), START_SECONDS)
    stage.timeline.note("backend", "note", re.sub(r"^[\d :,-]+INFO ", "", server.log().strip()))
    stage.keep(_SERVER, server)


def expect_loopback_only(stage: Stage) -> None:
    server: Process = stage.kept(_SERVER)
    if server.exit_code is not None:
        raise BrokenPromise(f"The server did not start. {server.tail()}")
    sockets = psutil.Process(server.pid).net_connections("tcp")
    addresses = [each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN and each.laddr]
    if not addresses or not all(ip_address(address).is_loopback for address in addresses):
        raise BrokenPromise("Other machines can connect.", expected="127.0.0.1", seen=", ".join(addresses))


def expect_refusal_to_start(stage: Stage, words: str) -> None:
    server: Process = stage.kept(_SERVER)
    if not server.exit_code:
        raise BrokenPromise("The server started.", seen=server.log())
    expect_mention("The server's refusal to start", words, server.log())
