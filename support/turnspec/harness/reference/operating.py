"""An operator changes the settings, or starts a server by hand."""

import re
from ipaddress import ip_address

import psutil

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness._waiting import until
from turnspec.harness.backends.reference.launcher import START_SECONDS, Serve
from turnspec.harness.checks.comparing import expect_mention
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.reference._pipeline import pipeline_of
from turnspec.processes.interruptions import uninterrupted

_SERVER = "server started by an operator"


def configure(scenario: Scenario, **settings: str) -> None:
    """Environment variables for the pipeline that this scenario will use."""
    pipeline_of(scenario).configure(**settings)


def shorten_wait(scenario: Scenario, capability: str, **settings: str) -> None:
    """Our own pipeline is given a short limit. Any other backend has the one that its file states."""
    scenario.need(capability)
    if scenario.offers("reference"):
        configure(scenario, **settings)


def require_key(scenario: Scenario) -> None:
    pipeline_of(scenario).require_key()


def start_server(scenario: Scenario, *options: str) -> None:
    cluster = pipeline_of(scenario).cluster
    with uninterrupted():
        server = cluster.serve("The server", "--role=api", "--port=0", *options)
        scenario.cleanups.callback(server.kill)
    until(lambda: server.exit_code is not None or "Serving on" in server.log(), START_SECONDS)
    scenario.note("backend", "note", re.sub(r"^[\d :,-]+INFO ", "", server.log().strip()))
    scenario.keep(server)


def expect_loopback_only(scenario: Scenario) -> None:
    server = scenario.kept(Serve, _SERVER)
    if server.exit_code is not None:
        raise BrokenPromise(f"The server did not start. {server.tail()}")
    sockets = psutil.Process(server.pid).net_connections("tcp")
    addresses = [each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN and each.laddr]
    if not addresses or not all(ip_address(address).is_loopback for address in addresses):
        raise BrokenPromise("Other machines can connect.", expected="127.0.0.1", seen=", ".join(addresses))


def expect_refusal_to_start(scenario: Scenario, words: str) -> None:
    server = scenario.kept(Serve, _SERVER)
    if not server.exit_code:
        raise BrokenPromise("The server started.", seen=server.log())
    expect_mention("The server's refusal to start", words, server.log())
