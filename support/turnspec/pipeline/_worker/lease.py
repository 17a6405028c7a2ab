"""What a worker knows of its lease. One that was frozen may have lost its runs without having heard yet."""

import asyncio
import time


class Lease:
    def __init__(self, seconds: float) -> None:
        self._seconds, self._until = seconds, 0.0
        self._renewed = asyncio.Event()

    def note_renewal(self, asked_at: float) -> None:
        self._until = asked_at + self._seconds
        self._renewed.set()

    async def confirmed(self) -> None:
        """Waits only if the lease may be over. The heartbeat that ends the wait cancels the lost runs."""
        while time.monotonic() > self._until:
            self._renewed.clear()
            await self._renewed.wait()
