"""The store for many machines: a Convex deployment that runs the functions in support/convex."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from turnspec.pipeline._stores.base import (
    FORMAT,
    LAST_POSITION,
    NAMELESS,
    PAGE_BYTES,
    FinishedRun,
    RunPage,
    Span,
    StoredRun,
    StoredThread,
)
from turnspec.pipeline._stores.convex_calls import Budget, Deployment, Lane
from turnspec.pipeline._stores.convex_rows import BATCH_ROWS, Row, saves_of
from turnspec.protocol import Response, Thread

CHECKS = Budget(seconds=3, attempts=2, at_once=4)
READS = Budget(seconds=10, attempts=3, at_once=32)
# The pauses add up to over 3 s, which outlasts the second over which Convex measures its write rate.
# A deployment runs 16 mutations at once, and other processes need some of them.
WRITES = Budget(seconds=30, attempts=7, at_once=8)


class ConvexStore:
    def __init__(self, url: str, key: str | None, *, namespace: str) -> None:
        deployment = Deployment(url, key)
        self._checks, self._reads, self._writes = (Lane(deployment, it) for it in (CHECKS, READS, WRITES))
        self._caller = {"namespace": namespace, "format": FORMAT}
        self._opened = False

    async def check(self) -> None:
        self._reads.require_room()
        self._writes.require_room()
        if self._opened:
            await self._checks.call("query", "store:check", self._caller)
        else:
            await self._checks.call("mutation", "store:open", self._caller)
            self._opened = True

    async def close(self) -> None:
        """The client keeps no connection between calls."""

    async def save(self, finished: FinishedRun) -> None:
        for args in await asyncio.to_thread(saves_of, finished):
            if await self._mutation("runs:save", **args):
                return

    async def run(self, run_id: str) -> StoredRun | None:
        row = await self._query("runs:get", runId=run_id)
        return await self._stored_run(row) if row else None

    async def body(self, run_id: str, item_id: str) -> bytes | None:
        return (await self._read(run_id, "bodies", item_id=item_id)).get(item_id)

    async def bodies(self, run_id: str) -> dict[str, bytes]:
        return await self._read(run_id, "bodies")

    async def runs(
        self, thread_id: str, *, before: int | None, limit: int, replaced: Sequence[Span] = ()
    ) -> RunPage:
        rows, more = await self._list("runs:list", before, limit, PAGE_BYTES, **_thread(thread_id, replaced))
        return RunPage([run for row in rows if (run := await self._stored_run(row))], more)

    async def turns(
        self, thread_id: str, *, before: int, max_bytes: int, replaced: Sequence[Span] = ()
    ) -> list[tuple[int, bytes]]:
        rows, _ = await self._list(
            "runs:history", before, LAST_POSITION, max_bytes, **_thread(thread_id, replaced)
        )
        turns = [(int(row["position"]), await self._whole(row, "turn")) for row in rows]
        return [(position, turn) for position, turn in turns if turn is not None]

    async def thread(self, thread_id: str) -> StoredThread | None:
        row = await self._query("threads:get", threadId=thread_id)
        return _stored_thread(row) if row else None

    async def threads(self, *, before: int | None, limit: int, user: str = NAMELESS) -> list[StoredThread]:
        rows, _ = await self._list("threads:list", before, limit, PAGE_BYTES, user=user)
        return [_stored_thread(row) for row in rows]

    async def known_threads(self, thread_ids: Sequence[str]) -> set[str]:
        known: set[str] = set()
        for start in range(0, len(thread_ids), BATCH_ROWS):
            known.update(await self._query("threads:known", threadIds=thread_ids[start : start + BATCH_ROWS]))
        return known

    async def delete_thread(self, thread_id: str, *, through: int) -> None:
        done = False
        while not done:
            done = await self._mutation("threads:remove", threadId=thread_id, through=through)

    async def _stored_run(self, row: Row) -> StoredRun | None:
        if (summary := await self._whole(row, "summary")) is None:
            return None
        position, event_count = int(row["position"]), int(row["eventCount"])
        response = Response.model_validate_json(summary)
        user, replaces_from = row.get("user", NAMELESS), int(row.get("replacesFrom", 0)) or None
        return StoredRun(
            response, position, row["fingerprint"], row["traceparent"], event_count, user, replaces_from
        )

    async def _whole(self, row: Row, part: str) -> bytes | None:
        """A part from its row or its chunks. None if the run was deleted after the row was read."""
        if isinstance(inline := row[part], str):
            return inline.encode()
        return (await self._read(row["runId"], part, digest=row["digest"])).get(part)

    async def _read(
        self, run_id: str, part: str, *, item_id: str | None = None, digest: str | None = None
    ) -> dict[str, bytes]:
        """A part's chunks, joined by item id or else under its own name. Empty if the run has gone."""
        pieces = defaultdict(list)
        sequence, more = 0, True
        while more:
            page = await self._query("runs:read", runId=run_id, part=part, itemId=item_id, sequence=sequence)
            if page is None or digest not in {None, page["digest"]}:
                return {}
            digest, more = page["digest"], page["more"]
            for chunk in page["chunks"]:
                pieces[chunk["itemId"] or part].append(chunk["data"])
                sequence = chunk["sequence"] + 1
        return {name: "".join(data).encode() for name, data in pieces.items()}

    async def _list(
        self, name: str, before: int | None, limit: int, max_bytes: int, **args: object
    ) -> tuple[list[Row], bool]:
        """Rows up to either bound, over as many pages as that takes, and whether more follow."""
        rows: list[Row] = []
        before = LAST_POSITION if before is None else before
        while True:
            page = await self._query(name, before=before, limit=limit - len(rows), maxBytes=max_bytes, **args)
            rows += page["rows"]
            max_bytes -= page["weight"]
            if not page["more"] or len(rows) >= limit or max_bytes < 0:
                return rows, page["more"]
            before = rows[-1]["position"]

    async def _query(self, name: str, **args: object) -> Any:
        return await self._reads.call("query", name, self._caller | args)

    async def _mutation(self, name: str, **args: object) -> bool:
        return bool(await self._writes.call("mutation", name, self._caller | args))


def _thread(thread_id: str, replaced: Sequence[Span]) -> Row:
    return {"threadId": thread_id, "replaced": [span._asdict() for span in replaced]}


def _stored_thread(row: Row) -> StoredThread:
    thread = Thread(
        id=row["threadId"],
        title=row["title"],
        model_id=row["modelId"],
        provider_id=row["providerId"],
        created_at=row["createdAt"],
        updated_at=row["updatedAt"],
    )
    return StoredThread(thread, int(row["position"]), row.get("user", NAMELESS))
