"""A thread's earlier turns: from the store, and from the logs of runs that it does not hold yet."""

import asyncio
import logging
import time
from collections.abc import Sequence

from redis.exceptions import RedisError, ResponseError

from turnspec.pipeline._log.log import Log
from turnspec.pipeline._replayed import replay
from turnspec.pipeline._stores.base import Store, StoreError
from turnspec.pipeline._transcriber import KeptTurn
from turnspec.pipeline._worker.output import RunFailure
from turnspec.pipeline.settings import Settings
from turnspec.protocol import Attachment, OutputItem, ProtocolError
from turnspec.protocol.api import MAX_ATTACHMENTS

_OUTAGE_SECONDS = 30
_RETRY_SECONDS = 0.25
# As base64, and beside a full body, this stays under the 32 MB that Anthropic takes in a request.
_EARLIER_IMAGE_BYTES = 16 * 1024 * 1024
logger = logging.getLogger("turnspec")


class HistoryLoader:
    def __init__(self, log: Log, store: Store, settings: Settings) -> None:
        self._log, self._store, self._settings = log, store, settings

    async def before(self, thread_id: str, position: int, opening: Sequence[OutputItem]) -> list[KeptTurn]:
        """The latest whole turns that fit the limit, oldest first. A short outage is waited out.

        `opening` is the new turn's first items: its images, and its answers to the latest turn's calls.
        """
        images = sum(isinstance(item, Attachment) for item in opening)
        deadline = time.monotonic() + _OUTAGE_SECONDS
        while True:
            try:
                found = await self._read(thread_id, position)
                turns = self._latest(found, keep_latest=len(opening) > images)
                # With more images than this in a request, Anthropic refuses any that is over 2000 px.
                return await self._with_images(turns, MAX_ATTACHMENTS - images)
            except (StoreError, RedisError) as error:
                if time.monotonic() > deadline:
                    logger.warning("Thread %s could not be read: %s", thread_id, error)
                    message = "The conversation could not be read just now. Try again later."
                    raise RunFailure("history_unavailable", message) from error
                await asyncio.sleep(_RETRY_SECONDS)

    def _latest(self, found: dict[int, bytes], *, keep_latest: bool) -> list[KeptTurn]:
        turns: list[KeptTurn] = []
        room = self._settings.max_history_bytes
        for _, turn in sorted(found.items(), reverse=True):
            if (room := room - len(turn)) < 0 and (turns or not keep_latest):
                break
            turns.append(KeptTurn.model_validate_json(turn))
        return turns[::-1]

    async def _with_images(self, turns: Sequence[KeptTurn], count: int) -> list[KeptTurn]:
        """The latest images are fetched, up to a count and a size."""
        whole: list[KeptTurn] = []
        room = _EARLIER_IMAGE_BYTES
        for turn in reversed(turns):
            wanted = []
            for image in reversed(turn.images):
                count, room = count - 1, room - image.size_bytes
                if count >= 0 and room >= 0:
                    wanted.append(image.item_id)
            whole.append(
                turn.with_images(await self._images(turn.run_id, wanted) if turn.run_id and wanted else {})
            )
        return whole[::-1]

    async def _images(self, run_id: str, item_ids: list[str]) -> dict[str, Attachment]:
        logged = await self._log.run(run_id)
        if logged and logged.state != "stored" and (replayed := await replay(self._log, run_id)):
            items = replayed.response().output_items
            return {item.id: item for item in items if item.id in item_ids and isinstance(item, Attachment)}
        bodies = {item_id: await self._store.body(run_id, item_id) for item_id in item_ids}
        return {item_id: Attachment.model_validate_json(body) for item_id, body in bodies.items() if body}

    async def _read(self, thread_id: str, position: int) -> dict[int, bytes]:
        # The log is read first: a run that leaves it meanwhile is in the store by then.
        (replaced,) = await self._log.replaced(thread_id)
        found: dict[int, bytes] = {}
        room = limit = self._settings.max_history_bytes
        for run_id, earlier in await self._log.unstored_runs(thread_id, before=position, limit=-1):
            if turn := await self._logged_turn(run_id):
                found[earlier] = turn
                if (room := room - len(turn)) < 0:
                    break
        stored = await self._store.turns(thread_id, before=position, max_bytes=limit, replaced=replaced)
        return found | dict(stored)

    async def _logged_turn(self, run_id: str) -> bytes | None:
        try:
            if (replayed := await replay(self._log, run_id)) is None:
                return None
            turn = replayed.turn(replayed.response().input, self._settings.max_tool_output_bytes)
        except (ProtocolError, ResponseError) as error:
            logger.warning("Run %s is left out of its thread's history: %s", run_id, error)
            return None
        return turn.model_dump_json().encode()
