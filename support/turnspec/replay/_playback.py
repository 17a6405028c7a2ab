"""Sends one call's frames: at their pace, stopping at each hold, in writes of the size asked for."""

import asyncio
import time
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise

from turnspec.replay._fixture_call import FixtureCall
from turnspec.replay._progress import Progress
from turnspec.replay._reply import Hold, Reply
from turnspec.replay._wire import Span, Wire
from turnspec.replay.server import Connection

_WRITE_BYTES = 128 * 1024
_SPLIT_PAUSE_SECONDS = 0.001
_SPLIT_PAUSES = 100


class Playback:
    def __init__(
        self, connection: Connection, wire: Wire, pace: Reply | FixtureCall, progress: Progress
    ) -> None:
        self.connection, self.wire, self._progress = connection, wire, progress
        self.bytes_per_write = pace.bytes_per_write if isinstance(pace, Reply) else None
        self._sent, self._pauses_left = 0, _SPLIT_PAUSES
        self.paced_frames = [span.frames for span in wire.spans]
        if isinstance(pace, FixtureCall):
            self.interval, self.paced_frames = pace.event_delay_ms / 1000, [range(len(wire.frames))]
        else:
            self.interval = 1 / pace.deltas_per_second if pace.deltas_per_second else 0

    async def play(self, holds: Sequence[Hold]) -> bytes:
        """Returns the last write unsent, so that the record is complete before the backend sees the end."""
        pauses = [(self.wire.position_after(hold.after), hold) for hold in holds]
        stretches = (each for span in self.wire.spans for each in _split(span, [at for at, _ in pauses]))
        cues: list[tuple[int, Hold | Span | None]] = [
            *pauses,
            *((index, None) for frames in self.paced_frames if self.interval for index in frames),
            *((span.frames[0], span) for span in stretches),
        ]
        due = time.monotonic()
        for position, cue in sorted(cues, key=lambda cue: cue[0]):
            if isinstance(cue, Hold):
                self.connection.write(await self._send(position))
                await self._progress.pause_at(cue)
                due = time.monotonic()
            elif cue:
                self._progress.report_text(cue)
            elif (due := due + self.interval) > time.monotonic():
                self.connection.write(await self._send(position))
                await asyncio.sleep(due - time.monotonic())
        return await self._send(len(self.wire.frames))

    async def _send(self, position: int) -> bytes:
        data = b"".join(self.wire.frames[self._sent : position])
        self._sent = position
        size = self.bytes_per_write or _WRITE_BYTES
        end = 0
        for end in range(size, len(data), size):
            self.connection.write(data[end - size : end])
            await self.connection.drain()
            # The peer's kernel joins writes that come close together, so a split character gets a gap.
            if self.bytes_per_write and self._pauses_left and data[end] & 0xC0 == 0x80:
                self._pauses_left -= 1
                await asyncio.sleep(_SPLIT_PAUSE_SECONDS)
            await asyncio.sleep(0)
        return data[end:]


def _split(span: Span, pauses: Sequence[int]) -> Iterator[Span]:
    """The stretches of a text between its pauses, so that no word is reported before it is sent."""
    cuts = {0, len(span.frames), *(bisect_left(span.frames, position) for position in pauses)}
    for start, end in pairwise(sorted(cuts)):
        yield Span(span.kind, span.deltas[start:end], span.frames[start:end])
