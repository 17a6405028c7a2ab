"""Redis's append-only file keeps every command, and so all that was deleted, until it is rewritten."""

import asyncio
import re
import time

from redis.exceptions import ResponseError

from turnspec.pipeline._log.link import Link

_UNDER_WAY = re.compile(rb"aof_rewrite_(in_progress|scheduled):1")
_POLL_SECONDS = 0.02  # Redis announces nothing when a rewrite ends


class AppendOnlyFile:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._rewriting = asyncio.Lock()
        self._last_began = 0.0

    async def rewrite(self) -> None:
        """Returns once the file holds nothing that was deleted before the call. Callers share a rewrite."""
        asked_at = time.monotonic()
        async with self._rewriting:
            if self._last_began > asked_at:
                return
            began = time.monotonic()
            while not await self._start():
                await self._await_end()  # that one may be from before the deletion
            if b"aof_last_bgrewrite_status:ok" not in await self._await_end():
                raise ResponseError("its append-only file could not be rewritten")
            self._last_began = began

    async def _start(self) -> bool:
        try:
            await self._link.call("BGREWRITEAOF")
        except ResponseError as error:
            if "already in progress" in str(error):
                return False
            raise
        return True

    async def _await_end(self) -> bytes:
        while True:
            state: bytes = await self._link.call("INFO", "persistence")
            if not _UNDER_WAY.search(state):
                return state
            await asyncio.sleep(_POLL_SECONDS)
