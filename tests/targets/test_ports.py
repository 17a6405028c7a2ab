"""A backend takes its port some time after the suite has chosen it, and nothing else may get there first."""

import socket
import subprocess
import sys
from pathlib import Path

import pytest

from turnspec.harness.backends.ports import free_port
from turnspec.harness.errors import CannotTell

_CHOOSE_AND_STAY = """
from turnspec.harness.backends.ports import free_port
print(*[free_port() for _ in range(200)], flush=True)
input()
"""


def test_runs_side_by_side_are_never_given_the_same_port():
    command = [sys.executable, "-c", _CHOOSE_AND_STAY]
    runs = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(3)]
    ports = [port for run in runs for port in run.stdout.readline().split()]
    for run in runs:
        run.communicate(b"\n")
    assert len(set(ports)) == 600


def test_the_system_gives_the_port_to_no_other_socket():
    lowest, highest = map(int, Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split())
    assert not lowest <= free_port() <= highest


def test_a_backend_needs_no_socket_option_to_take_the_port():
    with socket.socket() as backend:
        backend.bind(("0.0.0.0", port := free_port()))
        assert backend.getsockname()[1] == port


def test_a_port_that_a_server_has_is_passed_over(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as server:
        monkeypatch.setattr("turnspec.harness.backends.ports._PORTS", [server.getsockname()[1]])
        with pytest.raises(CannotTell, match="No port"):
            free_port()
