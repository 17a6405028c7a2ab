"""How much a backend may send in one scenario. The suite keeps all that it reads, so there must be an end.

Each reply may be as large as what the scenario scripted could make it. Whatever goes past that is taken from
a margin, which the scenario's streams share.
"""

import sys
from collections.abc import Callable
from typing import NamedTuple

from turnspec.harness.errors import BrokenPromise, NotChecked
from turnspec.protocol import SSEFrame

MARGIN_BYTES, MARGIN_FRAMES = 16 * 1024 * 1024, 10_000
_FREE_BYTES, _FREE_FRAMES = 64 * 1024, 200  # for each stream, however little was said
_BYTES_FOR_A_CHARACTER = 32  # escaped, and repeated in the events that end an item and a turn
_BYTES_AT_LENGTH = 8  # the margin covers the worst escaping of all but a very long script
_BYTES_FOR_A_FILE_BYTE = 4
_BYTES_FOR_A_FRAME = 400
_SPELT_OUT = 70_000  # so many characters may each have a frame of their own
_KEEP_ALIVES_IN_A_FRAME = 10
_FEW_FRAMES = 8  # so many may each be longer than the last by chance


class Scripted(NamedTuple):
    """How much a scenario has scripted, and so how many frames and bytes a sound backend might send."""

    characters: int = 0  # of the questions, and of all that the model writes, as bytes of UTF-8
    file_bytes: int = 0  # of the files that it asks to read
    relayed: int = 0  # the most deltas that a reader has had, whose latest are still the model's words

    @property
    def frames(self) -> int:
        return max(min(self.characters, _SPELT_OUT), min(2 * self.relayed, self.characters))

    @property
    def size(self) -> int:
        words = min(
            _BYTES_FOR_A_CHARACTER * self.characters, _BYTES_AT_LENGTH * (self.characters + _SPELT_OUT)
        )
        return words + _BYTES_FOR_A_FILE_BYTE * self.file_bytes


UNLIMITED = Scripted(sys.maxsize, sys.maxsize, sys.maxsize)


class Allowance:
    """What is left of a scenario's margin. `scripted` is called only once a reply has grown large."""

    def __init__(self, scripted: Callable[[], Scripted] = Scripted) -> None:
        self.scripted = scripted
        self.bytes_left, self.frames_left = MARGIN_BYTES, MARGIN_FRAMES

    @property
    def largest_reply(self) -> int:
        return MARGIN_BYTES + self.scripted().size


class RepeatsTheAnswer(NotChecked):
    """Each frame holds all the words so far, which is sound until an answer is long."""


class Tally:
    """What one stream has brought. It raises once that is too much."""

    def __init__(self, allowance: Allowance) -> None:
        self._allowance, self._scripted = allowance, Scripted()
        self._bytes = self._frames = self._keep_alives = 0
        self._bytes_over = self._frames_over = 0
        self._longest = self._times_grown = 0

    def count_bytes(self, number: int) -> None:
        self._bytes += number
        self._settle()

    def count_frames(self, frames: list[SSEFrame], keep_alives: int) -> None:
        self._frames += len(frames)
        self._keep_alives += bool(keep_alives)
        for frame in frames:
            if len(frame.data) > self._longest:
                self._longest, self._times_grown = len(frame.data), self._times_grown + 1
        self._settle()

    def _over(self) -> tuple[int, int]:
        scripted = self._scripted
        envelopes = _BYTES_FOR_A_FRAME * min(self._frames, scripted.frames)
        frames = self._frames + self._keep_alives // _KEEP_ALIVES_IN_A_FRAME
        return (
            max(self._bytes - _FREE_BYTES - scripted.size - envelopes, 0),
            max(frames - _FREE_FRAMES - scripted.frames, 0),
        )

    def _settle(self) -> None:
        """Takes whatever this stream has newly gone over by from the shared margin."""
        allowance = self._allowance
        if not any(self._over()):
            return
        self._scripted = allowance.scripted()
        size, frames = self._over()
        allowance.bytes_left -= size - self._bytes_over
        allowance.frames_left -= frames - self._frames_over
        self._bytes_over, self._frames_over = size, frames
        if (size and allowance.bytes_left < 0) or (frames and allowance.frames_left < 0):
            raise self._too_much()

    def _too_much(self) -> Exception:
        read = f"The suite stopped reading after {self._frames:,} events and {self._bytes:,} bytes."
        keeps_growing = self._times_grown > min(_FREE_FRAMES, max(_FEW_FRAMES, self._frames // 2))
        if keeps_growing and self._longest < self._scripted.size:
            return RepeatsTheAnswer(
                f"Each event repeats the answer so far, and this one is too long for that. {read}"
            )
        return BrokenPromise(f"The backend sent far more than the model said. {read}", kind="flood")
