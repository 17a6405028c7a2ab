"""Finished runs for the stores to keep."""

import random

from turnspec.pipeline._stores.base import FinishedRun, StoredRun
from turnspec.protocol import Message, Response, Usage

MIB = 1024 * 1024
# A reading of the Redis clock, in microseconds.
START = 1_790_000_000_000_000


def finished(number, *, thread="thread", answer="Hello", turn=None, bodies=None, **fields):
    """The run `run-NUMBER`, at position START + number."""
    response = {
        "id": f"run-{number}",
        "turn_id": f"turn-{number}",
        "thread_id": thread,
        "model_id": "gpt-5-mini",
        "provider_id": "openai",
        "created_at": 1_790_000_000_000 + number,
        "updated_at": 1_790_000_001_000 + number,
        "input": f"Prompt {number}",
        "status": "completed",
        "output_items": [Message(id="1", content=answer)],
        "usage": Usage.of(12, 30),
        "finish_reason": "stop",
    }
    run = StoredRun(Response(**response | fields), START + number, f"fingerprint-{number}", "00-ab-cd-01", 7)
    return FinishedRun(run, b"turn %d" % number if turn is None else turn, bodies or {})


def noise(size, seed=0):
    """Text in which a piece lost, repeated or out of order would show."""
    return random.Random(seed).randbytes(int(size) // 2).hex().encode()


def ids(page):
    return [run.summary.id for run in page.runs]
