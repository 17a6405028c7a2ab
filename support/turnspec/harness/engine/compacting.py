"""Keeps a run's memory small. Every scenario's outcome is held until the report is written."""

import fcntl
import gc
import os
import pickle
import tempfile
import zlib
from contextlib import suppress
from functools import cache, partial
from itertools import accumulate, groupby
from typing import cast

from turnspec.harness.errors import BrokenPromise
from turnspec.harness.outcome import Evidence, Outcome, TurnRecord

_MOST_BYTES_KEPT = 64 * 1024
_COLLECT_AFTER_BYTES = 1024 * 1024
_END_FRAMES = 100
_END_CHARACTERS = 16_000  # several times what a report shows, so no half of a key is left in sight


@cache
def evidence_file() -> int:
    """A temporary file with no name. Jobs share the one that was opened before they were forked."""
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


def compact(outcome: Outcome) -> int:
    """Shortens the outcome, moves large evidence to a file, and gives the size that it had.

    It is cut to the report's size only at the end of the run, when every secret is known.
    """
    for failure in outcome.failures:
        failure.message, failure.event = _ends(failure.message), failure.event and _ends(failure.event)
        failure.seen = failure.seen and _ends(failure.seen, len(failure.expected or ""))
    size = sum(_thin_out(turn) for turn in outcome.evidence.turns)
    whole = pickle.dumps(outcome.evidence)
    if len(whole) > _MOST_BYTES_KEPT:
        packed = zlib.compress(whole, 1)
        with suppress(OSError):  # on a full disk, it stays in memory
            outcome.put_evidence_away(partial(_fetch, _append(packed), len(packed)))
    return size + len(whole)


def collect_after(evidence_bytes: int) -> None:
    """Collects garbage after a large scenario.

    A History is full of cycles, and Python decides when to collect by counting objects, not bytes.
    """
    if evidence_bytes > _COLLECT_AFTER_BYTES:
        gc.collect()


def _thin_out(turn: TurnRecord) -> int:
    """Drops the frames and text that no report shows, but keeps their counts. Gives the frames' old size."""
    size = sum(len(frame.data) for frame in turn.frames)
    if (middle := len(turn.frames) - 2 * _END_FRAMES) > 0:
        turn.frames[_END_FRAMES:-_END_FRAMES] = [turn.frames[_END_FRAMES]] * middle
    for frame in turn.frames[: _END_FRAMES + 1] + turn.frames[-_END_FRAMES:]:
        frame.data = _ends(frame.data)
    for item in (turn.response or {}).get("output_items") or ():
        item.update({name: _ends(text) for name, text in item.items() if isinstance(text, str)})
    for _, run in groupby(turn.text, key=lambda piece: piece.kind):
        pieces = [*run]
        ends = [*accumulate(len(piece.text) for piece in pieces)]
        for piece, end in zip(pieces, ends, strict=True):
            if end - len(piece.text) > _END_CHARACTERS and end < ends[-1] - _END_CHARACTERS:
                piece.text = " " * len(piece.text)
    return size


def _append(packed: bytes) -> int:
    with open(evidence_file(), "r+b", closefd=False) as file:
        fcntl.lockf(file, fcntl.LOCK_EX)
        try:
            place = file.seek(0, os.SEEK_END)
            file.write(packed)
            file.flush()
        finally:
            fcntl.lockf(file, fcntl.LOCK_UN)
    return place


def _fetch(place: int, size: int) -> Evidence:
    whole = zlib.decompress(os.pread(evidence_file(), size, place))
    return cast("Evidence", pickle.loads(whole))  # noqa: S301 - only this run can have written it


def drop_traceback(error: Exception) -> None:
    """Frees the scenario's History, which a runner would keep through the error that it holds."""
    error.__traceback__ = error.__cause__ = error.__context__ = None
    if isinstance(error, BrokenPromise):
        error.message = _ends(error.message)
        error.args = (error.message,)
        error.seen, error.event = error.seen and _ends(error.seen), error.event and _ends(error.event)


def _ends(text: str, more: int = 0) -> str:
    end = _END_CHARACTERS + more
    if len(text) <= 4 * end:
        return text
    return f"{text[:end]}[… {len(text) - 2 * end:,} characters cut …]{text[-end:]}"
