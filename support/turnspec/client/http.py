"""Two things that httpx leaves to its caller."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import httpx


def error_of(reply: httpx.Response) -> tuple[str, str]:
    """The code, and a sentence with the status, from an error in the contract's shape or in any other."""
    reply.read()
    try:
        error = reply.json()["error"]
        return str(error["code"]), f"{reply.status_code} {error['message']}"
    except (ValueError, KeyError, TypeError):
        return "", f"{reply.status_code} {reply.text[:200] or reply.reason_phrase}"


def hang_up(reply: httpx.Response) -> None:
    """Ends a streaming reply from another thread, waking whoever is blocked reading it."""
    with suppress(OSError, KeyError):
        reply.extensions["network_stream"].get_extra_info("socket").shutdown(socket.SHUT_RDWR)


@contextmanager
def hang_up_after(seconds: float | None, reply: httpx.Response) -> Iterator[None]:
    """Httpx limits each read. A stream that keeps trickling needs a limit on the whole."""
    timer = threading.Timer(seconds or threading.TIMEOUT_MAX, hang_up, [reply])
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
