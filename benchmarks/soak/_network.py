"""Network namespaces that stand for other machines, each on a link that can be cut. Linux alone has them.

The soak itself runs in a namespace of its own, so nothing here touches the machine's network. The links carry
127.x addresses, so the scripted model and the tools are reached across them as they are.
"""

import ctypes
import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from turnspec.harness import CannotTell
from turnspec.processes.forker_start import Forker

_CLONE_NEWNET = 0x40000000
_libc = ctypes.CDLL(None, use_errno=True)


def leave_the_machines_network() -> None:
    """Starts the soak again in a new namespace, unless this is that start."""
    if not os.environ.get("SOAK_HAS_A_NAMESPACE"):
        command = ["unshare", "--map-root-user", "--net", *sys.orig_argv]
        os.execvpe(command[0], command, os.environ | {"SOAK_HAS_A_NAMESPACE": "1"})  # noqa: S606
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise CannotTell("The new network namespace is not empty.")
    _route_loopback_addresses()
    _ip("link set lo up", "address del 127.0.0.1/8 dev lo", "address add 127.0.0.1/32 dev lo")


class Machine:
    """What its `forker` starts runs in its namespace, which goes with the last of them."""

    def __init__(self, number: int) -> None:
        self.address, self._link, near = f"127.0.{number}.2", f"link{number}", f"127.0.{number}.1"
        with _new_namespace() as home:
            _route_loopback_addresses()
            _ip(f"link add name uplink type veth peer name {self._link} netns {home}")
            _ip(f"address add {self.address}/24 scope global dev uplink", "link set uplink up")
            _ip(f"route add 127.0.0.1/32 via {near}")
            self.listener = socket.create_server((self.address, 0), backlog=2048)
            self.forker = Forker()
        _ip(f"address add {near}/24 scope global dev {self._link}", f"link set {self._link} up")

    @contextmanager
    def cut_off(self) -> Iterator[None]:
        """No connection is told: what is sent is simply lost."""
        _ip(f"link set {self._link} down")
        try:
            yield
        finally:
            _ip(f"link set {self._link} up")

    def close(self) -> None:
        self.forker.close()
        self.listener.close()


@contextmanager
def _new_namespace() -> Iterator[str]:
    """For this thread, and what it starts. Gives a path to the one that it has left."""
    with Path("/proc/thread-self/ns/net").open("rb") as home:
        if _libc.unshare(_CLONE_NEWNET):
            raise CannotTell(f"No network namespace could be made: {os.strerror(ctypes.get_errno())}")
        try:
            yield f"/proc/{os.getpid()}/fd/{home.fileno()}"
        finally:
            _libc.setns(home.fileno(), _CLONE_NEWNET)


def _route_loopback_addresses() -> None:
    for links in ("all", "default"):
        Path(f"/proc/sys/net/ipv4/conf/{links}/route_localnet").write_text("1")


def _ip(*commands: str) -> None:
    for command in commands:
        subprocess.run(["ip", *command.split()], check=True)
