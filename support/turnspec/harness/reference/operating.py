"""An operator changes the settings, or starts a server by hand."""

import re
from ipaddress import ip_address

import psutil

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness._waiting import until
from turnspec.harness.actions.action import given, when
from turnspec.harness.backends.reference.launcher import START_SECONDS
from turnspec.harness.checks.comparing import expect_mention
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.history import History
from turnspec.harness.history.facts import Fact
from turnspec.harness.reference._pipeline import pipeline_of
from turnspec.processes.interruptions import uninterrupted

_TIME_LIMITS = {
    "a quiet stream": "TURNSPEC_KEEP_ALIVE_SECONDS",
    "provider silence": "TURNSPEC_SILENCE_SECONDS",
    "tool time": "TURNSPEC_TOOL_SECONDS",
}
_SIZE_LIMITS = {"one item": "TURNSPEC_MAX_ITEM_BYTES", "one provider frame": "TURNSPEC_MAX_FRAME_BYTES"}
_COUNT_LIMITS = {"turns running at once": "TURNSPEC_MAX_RUNNING", "turns waiting": "TURNSPEC_MAX_WAITING"}
_SHORT_LIMITS = {
    "proxy": {"TURNSPEC_KEEP_ALIVE_SECONDS": "0.1"},
    "silence-limit": {"TURNSPEC_SILENCE_SECONDS": "1.0"},
}


class _ServerStarted(Fact):
    exit_code: int | None
    log: str
    addresses: list[str]  # that it listens on


@given("the limit on {setting} is {value:Seconds}", setting=_TIME_LIMITS)
@given("the limit on {setting} is {value:Size}", setting=_SIZE_LIMITS)
@given("the limit on {setting} is {value:Number}", setting=_COUNT_LIMITS)
def set_limit(scenario: Scenario, setting: str, value: float) -> None:
    pipeline_of(scenario).configure(**{setting: str(value)})


@given("a proxy in front hangs up on quiet connections", capability="proxy")
@given("the backend has a limit on provider silence", capability="silence-limit")
def need_idle_limit(scenario: Scenario, capability: str) -> None:
    """Our own pipeline is given a short limit. Any other backend has the one that its file states."""
    scenario.need(capability)
    if scenario.offers("reference"):
        pipeline_of(scenario).configure(**_SHORT_LIMITS[capability])


@when("an operator starts a server")
@when('an operator starts a server on the address "{host:Text}"')
def start_server(scenario: Scenario, host: str | None = None) -> None:
    cluster, options = pipeline_of(scenario).cluster, [] if host is None else [f"--host={host}"]
    with uninterrupted():
        server = cluster.serve("The server", "--role=api", "--port=0", *options)
        scenario.cleanups.callback(server.kill)
    until(lambda: server.exit_code is not None or "Serving on" in server.log(), START_SECONDS)
    scenario.note("backend", "note", re.sub(r"^[\d :,-]+INFO ", "", server.log().strip()))
    sockets = psutil.Process(server.pid).net_connections("tcp") if server.exit_code is None else []
    addresses = [each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN and each.laddr]
    scenario.record(_ServerStarted(exit_code=server.exit_code, log=server.log(), addresses=addresses))


def listens_on_loopback_only(history: History) -> None:
    server = history.latest(_ServerStarted, "server started by an operator")
    if server.exit_code is not None:
        raise BrokenPromise("The server did not start.", seen=server.log)
    if not server.addresses or not all(ip_address(address).is_loopback for address in server.addresses):
        raise BrokenPromise(
            "Other machines can connect.", expected="127.0.0.1", seen=", ".join(server.addresses)
        )


def refuses_to_start(history: History, words: str) -> None:
    server = history.latest(_ServerStarted, "server started by an operator")
    if not server.exit_code:
        raise BrokenPromise("The server started.", seen=server.log)
    expect_mention("The server's refusal to start", words, server.log)
