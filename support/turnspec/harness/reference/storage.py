"""Turns as Redis and the database themselves give them, with no help from the pipeline."""

import json
import sqlite3
from contextlib import closing
from typing import Any

from pydantic.alias_generators import to_snake

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.backends.reference.backend import Reference
from turnspec.harness.checks.comparing import expect_same
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.history import Turn
from turnspec.harness.history.facts import Fact
from turnspec.harness.reference._pipeline import pipeline_of

_FIELDS = {"thread_id", "turn_id", "model_id", "provider_id", "status", "finish_reason", "usage", "input"}
_PREVIEW_CHARACTERS = 80


class RowRead(Fact):
    row: dict[str, Any] | None
    has_text: bool  # Convex keeps the answer in a column too, for its dashboard


class LogsRead(Fact):
    entries: dict[str, list[str]]  # by run id


def read_row(scenario: Scenario) -> RowRead:
    reference, run_id = pipeline_of(scenario), scenario.settled_turn().response.id
    scenario.stored_turn()
    scenario.note("store", "note", "is asked for the turn's row")
    return RowRead(row=_row(reference, run_id), has_text=bool(reference.convex))


def row_is_as_seen(read: RowRead, turn: Turn) -> None:
    seen = turn.response
    if (row := read.row) is None:
        raise BrokenPromise("The turn is reported as stored, but the database does not have it.")
    columns = seen.model_dump(include=_FIELDS) | ({"text": seen.text} if read.has_text else {})
    columns["output_items"] = [_previewed(item.model_dump()) for item in seen.output_items]
    for name, value in columns.items():
        expect_same(f"The database differs from what the reader saw, in its {name}.", value, row.get(name))


def read_logs(scenario: Scenario) -> LogsRead:
    """Reads each turn's log in Redis. On any other backend there is none to read."""
    if not scenario.offers("reference"):
        return LogsRead(entries={})
    cluster, ids = pipeline_of(scenario).cluster, [turn.run.run_id for turn in scenario.turns]
    return LogsRead(entries={it: [*map(repr, cluster.redis.xrange(cluster.log_key(it)) or ())] for it in ids})


def logs_are_apart(logs: LogsRead, turn: Turn) -> None:
    turn.history.need("reference")
    for run_id, entries in logs.entries.items():
        named = [each for each in logs.entries if any(each in entry for entry in entries)]
        expect_same(f"The log of turn {run_id} does not hold that turn alone.", [run_id], named)


def log_ends_with_the_turn(logs: LogsRead, turn: Turn) -> None:
    """Only the log shows an event that was written after the ending and never sent."""
    if logs.entries:
        read, logged = turn.views[-1].events, logs.entries[turn.asked.run_id]
        expect_same(
            "The log holds more events than lead to the ending.", len(read), len(logged), "events: {}"
        )


def logs_are_gone(logs: LogsRead, turn: Turn) -> None:
    if any(logs.entries.get(each.asked.run_id) for each in (*turn.earlier, turn)):
        raise BrokenPromise("The deleted conversation's words are still in Redis.")


def _previewed(item: dict[str, Any]) -> dict[str, Any]:
    """Worked out here from the contract, so that a mistake in the pipeline's own previews shows."""
    if len(output := item.get("output", "")) > _PREVIEW_CHARACTERS:
        cut = {
            "output": output[:_PREVIEW_CHARACTERS],
            "truncated": True,
            "output_bytes": len(output.encode()),
        }
        return item | cut
    if "data" in item:
        return {name: value for name, value in item.items() if name != "data"} | {"truncated": True}
    return item


def _row(reference: Reference, run_id: str) -> dict[str, Any] | None:
    if reference.convex:
        row = reference.convex.stored_run(run_id, reference.cluster.prefix)
        return row and {to_snake(name): value for name, value in row.items()}
    with closing(sqlite3.connect(reference.cluster.folder / "turnspec.sqlite3")) as database:
        found = database.execute("SELECT summary FROM runs WHERE id = ?", (run_id,)).fetchone()
    return json.loads(found[0]) if found else None
