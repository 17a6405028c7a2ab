"""Sends one call's frames: at their pace, stopping at each hold, in writes of the size asked for."""

import asyncio
import time
from bisect import bisect_left
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from turnspec.replay._reply import Hold
from turnspec.replay._wire import Span, Wire
from turnspec.replay.server import Connection

_WRITE_BYTES = 128 * 1024
_SPLIT_PAUSE_SECONDS = 0.001
_SPLIT_PAUSES = 100


@dataclass(slots=True, kw_only=True)
class Playback:
    connection: Connection
    wire: Wire
    bytes_per_write: int | None
    paced_frames: Sequence[int]
    interval: float
    on_text: Callable[[Span], None]
    on_hold: Callable[[Hold], Awaitable[None]]
    _sent: int = 0
    _pauses_left: int = _SPLIT_PAUSES

    async def play(self, holds: Sequence[Hold]) -> bytes:
        """Returns the last write unsent, so that the record is complete before the backend sees the end."""
        pauses = [(self.wire.position_after(hold.after), hold) for hold in holds]
        stretches = (each for span in self.wire.spans for each in _split(span, [at for at, _ in pauses]))
        cues: list[tuple[int, Hold | Span | None]] = [
            *pauses,
            *((index, None) for index in self.paced_frames),
            *((span.frames[0], span) for span in stretches),
        ]
        due = time.monotonic()
        for position, cue in sorted(cues, key=lambda cue: cue[0]):
            if isinstance(cue, Hold):
                self.connection.write(await self._send(position))
                await self.on_hold(cue)
                due = time.monotonic()
            elif cue:
                self.on_text(cue)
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
