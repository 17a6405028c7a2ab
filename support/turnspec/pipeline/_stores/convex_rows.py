"""A finished run as the arguments of the `runs:save` calls that store it. See support/convex/schema.ts."""

import hashlib
from collections.abc import Iterator
from typing import Any

from turnspec.pipeline._stores.base import FinishedRun, thread_of

Row = dict[str, Any]

# Listing runs reads their rows, so only what is small stays in the row.
INLINE_BYTES = 128 * 1024
# A document may take 1 MiB, and a character four bytes.
CHUNK_CHARACTERS = 250_000
# Half of what a deployment takes in a second, so that other runs get their turn.
BATCH_BYTES = 2 * 1024 * 1024
# A function works on a batch's rows at once, and may have 1,000 operations under way.
BATCH_ROWS = 500
_TEXT_CHARACTERS = 2000
_TOKEN_COUNTS = {"prompt_tokens", "completion_tokens", "total_tokens"}


def saves_of(finished: FinishedRun) -> list[Row]:
    """One call for an ordinary run. The last call carries the run's row, which makes the run visible."""
    run, response = finished.run, finished.run.summary
    summary = response.model_dump_json().encode()
    inline, chunked = {}, []
    for part, data in (("summary", summary), ("turn", finished.turn)):
        if len(data) <= INLINE_BYTES:
            inline[part] = data.decode()
        else:
            chunked.append((part, None, data.decode()))
    bodies = [("bodies", item_id, body.decode()) for item_id, body in finished.bodies.items()]
    batches = _batches(_chunks([*chunked, *bodies]))
    place = {"runId": response.id, "threadId": response.thread_id, "position": run.position}
    place["digest"] = _digest(batches)
    saves: list[Row] = [{**place, "chunks": batch} for batch in batches]
    saves[-1]["last"] = {
        "turn": {"turn": inline.get("turn"), "turnBytes": len(finished.turn)},
        "run": {
            "turnId": response.turn_id,
            "status": response.status,
            "modelId": response.model_id,
            "providerId": response.provider_id,
            "createdAt": response.created_at,
            "updatedAt": response.updated_at,
            "finishReason": response.finish_reason,
            "usage": response.usage.model_dump(include=_TOKEN_COUNTS) if response.usage else None,
            "title": thread_of(response).title,
            "text": response.text[:_TEXT_CHARACTERS],
            "summary": inline.get("summary"),
            "summaryBytes": len(summary),
            "fingerprint": run.fingerprint,
            "traceparent": run.traceparent,
            "eventCount": run.event_count,
        },
    }
    # Left out when empty, as they are in the rows of format 1.
    optional = {"user": run.user, "replacesFrom": run.replaces_from}
    saves[-1]["last"]["run"] |= {name: value for name, value in optional.items() if value}
    return saves


def _chunks(parts: list[tuple[str, str | None, str]]) -> Iterator[Row]:
    pieces = (
        (part, item_id, data[start : start + CHUNK_CHARACTERS])
        for part, item_id, data in parts
        for start in range(0, len(data) or 1, CHUNK_CHARACTERS)
    )
    for sequence, (part, item_id, data) in enumerate(pieces):
        yield {"part": part, "itemId": item_id, "sequence": sequence, "data": data}


def _batches(chunks: Iterator[Row]) -> list[list[Row]]:
    batches: list[list[Row]] = [[]]
    size = 0
    for chunk in chunks:
        chunk_size = len(chunk["data"].encode())
        if size + chunk_size > BATCH_BYTES or len(batches[-1]) == BATCH_ROWS:
            batches.append([])
            size = 0
        batches[-1].append(chunk)
        size += chunk_size
    return batches


def _digest(batches: list[list[Row]]) -> str:
    """Of the content and of how it is cut, since `runs:save` knows a repeated batch by its first chunk."""
    digest = hashlib.sha256()
    for number, batch in enumerate(batches):
        for chunk in batch:
            digest.update(repr((number, chunk["part"], chunk["itemId"], len(chunk["data"]))).encode())
            digest.update(chunk["data"].encode())
    return digest.hexdigest()[:32]
