"""A thread's earlier turns: from the store, and from the logs of runs that it does not hold yet."""

import asyncio
import logging
import time

from redis.exceptions import RedisError, ResponseError

from turnspec.pipeline._log.log import Log
from turnspec.pipeline._replayed import replay
from turnspec.pipeline._settings import Settings
from turnspec.pipeline._stores.base import Store, StoreError
from turnspec.pipeline._worker.output import RunFailure
from turnspec.protocol import ProtocolError
from turnspec.providers._transcript import Turn

_OUTAGE_SECONDS = 30
_RETRY_SECONDS = 0.25
logger = logging.getLogger("turnspec")


class History:
    def __init__(self, log: Log, store: Store, settings: Settings) -> None:
        self._log, self._store, self._settings = log, store, settings

    async def before(self, thread_id: str, position: int, *, keep_latest: bool) -> list[Turn]:
        """The latest whole turns that fit the limit, oldest first. A short outage is waited out."""
        deadline = time.monotonic() + _OUTAGE_SECONDS
        while True:
            try:
                found = await self._read(thread_id, position)
                break
            except (StoreError, RedisError) as error:
                if time.monotonic() > deadline:
                    raise RunFailure(
                        "history_unavailable", f"The thread could not be read: {error}"
                    ) from error
                await asyncio.sleep(_RETRY_SECONDS)
        turns: list[Turn] = []
        room = self._settings.max_history_bytes
        for _, turn in sorted(found.items(), reverse=True):
            if (room := room - len(turn)) < 0 and (turns or not keep_latest):
                break
            turns.append(Turn.model_validate_json(turn))
        return turns[::-1]

    async def _read(self, thread_id: str, position: int) -> dict[int, bytes]:
        # The log is read first: a run that leaves it meanwhile is in the store by then.
        found: dict[int, bytes] = {}
        room = limit = self._settings.max_history_bytes
        for run_id, earlier in await self._log.unstored_runs(thread_id, before=position, limit=-1):
            if turn := await self._logged_turn(run_id):
                found[earlier] = turn
                if (room := room - len(turn)) < 0:
                    break
        return found | dict(await self._store.turns(thread_id, before=position, max_bytes=limit))

    async def _logged_turn(self, run_id: str) -> bytes | None:
        try:
            if (replayed := await replay(self._log, run_id)) is None:
                return None
            turn = replayed.turn(replayed.response().input, self._settings.max_tool_output_bytes)
        except (ProtocolError, ResponseError) as error:
            logger.warning("Run %s is left out of its thread's history: %s", run_id, error)
            return None
        return turn.model_dump_json().encode()
