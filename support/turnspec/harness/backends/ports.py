"""A port for a backend that has yet to start.

The backend takes its port some seconds after it was chosen, and lets go of it at each restart. Whoever took
it meanwhile would be judged in the backend's place. So it is not one that the system hands out by itself,
and the UDP port of the same number is held, which tells other runs and does not hinder the backend.
"""

import random
import socket
from contextlib import suppress

from turnspec.harness.errors import CannotTell

_PORTS = range(20_000, 30_000)  # Linux hands out ports from 32,768 up


def free_port() -> int:
    """No other run is given it for as long as this process lives."""
    for port in random.SystemRandom().sample(_PORTS, len(_PORTS)):
        with suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as claim, socket.socket() as trial:
            claim.bind(("127.0.0.1", port))
            trial.bind(("127.0.0.1", port))
            claim.detach()
            return port
    raise CannotTell(f"No port from {_PORTS[0]} to {_PORTS[-1]} is free. Name one in place of {{port}}.")
