"""Which hosts a command may reach, and when."""

import socket
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cache

import psutil

from turnspec.common.loopback import is_loopback

_MOST_REFUSED = 100


def is_this_machine(host: str) -> bool:
    """No name is looked up, since a query would itself leave the machine."""
    return is_loopback(host) or host.lower().endswith(".localhost") or host.lower() in _own_names()


@cache
def _own_names() -> set[str]:
    addresses = {each.address.partition("%")[0] for some in psutil.net_if_addrs().values() for each in some}
    return {*addresses, socket.gethostname().lower(), "0.0.0.0", "::", "host.docker.internal"}  # noqa: S104


class HostPolicy:
    def __init__(self, allowed: Sequence[str]) -> None:
        self.is_ready = False
        self.is_first_start = True
        self.refused: set[str] = set()
        self.reached: set[str] = set()
        self._allowed = [pattern.lower().rstrip(".") for pattern in allowed]
        self._reached_while_starting: set[str] = set()

    def permits(self, host: str) -> bool:
        """A first start may install from anywhere. A restart may go only where the first start went."""
        is_installing = not self.is_ready and (self.is_first_start or host in self._reached_while_starting)
        is_allowed = any(fnmatchcase(host, pattern) for pattern in self._allowed)
        return is_installing or is_allowed or is_this_machine(host)

    def note_reached(self, host: str) -> None:
        if not is_this_machine(host):
            (self.reached if self.is_ready else self._reached_while_starting).add(host)

    def note_refused(self, host: str) -> None:
        if len(self.refused) < _MOST_REFUSED:
            self.refused.add(host)
