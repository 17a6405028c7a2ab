"""A job is a fork with a backend of its own. It stops, as at Ctrl-C, when its parent says so or dies."""

import os
import signal
import threading
from multiprocessing import get_context
from multiprocessing.connection import Connection

FORKS = get_context("fork")


def follow_parent(lifeline: Connection) -> None:
    """For a job to call first. It is interrupted when anything comes down the line, or the line closes."""

    def interrupt_when_told() -> None:
        lifeline.poll(None)
        os.kill(os.getpid(), signal.SIGTERM)  # which is handled as Ctrl-C is, and is never ignored

    os.setsid()  # so that Ctrl-C reaches it once, by way of the parent
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    threading.Thread(target=interrupt_when_told, daemon=True).start()
