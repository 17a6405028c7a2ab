"""Turns as Redis and the database themselves give them, with no help from the pipeline."""

import json
import sqlite3
from contextlib import closing
from typing import Any

from pydantic.alias_generators import to_snake

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.backends.reference.backend import Reference
from turnspec.harness.backends.reference.convex import ConvexProblem
from turnspec.harness.checks.comparing import expect_same
from turnspec.harness.errors import BrokenPromise, CannotTell
from turnspec.harness.reference._pipeline import pipeline_of

_FIELDS = {"thread_id", "turn_id", "model_id", "provider_id", "status", "finish_reason", "usage", "input"}
_PREVIEW_CHARACTERS = 80


def expect_row_as_seen(scenario: Scenario) -> None:
    reference, seen = pipeline_of(scenario), scenario.settled_turn().response
    scenario.stored_turn()
    row = _row(reference, seen.id)
    if row is None:
        raise BrokenPromise("The turn is reported as stored, but the database does not have it.")
    scenario.note("store", "note", "gives the turn's row")
    columns = seen.model_dump(include=_FIELDS)
    columns["output_items"] = [_previewed(item.model_dump()) for item in seen.output_items]
    if reference.convex:
        columns["text"] = seen.text  # for the dashboard
    for name, value in columns.items():
        expect_same(f"The database differs from what the reader saw, in its {name}.", value, row.get(name))


def expect_own_logs(scenario: Scenario) -> None:
    cluster = pipeline_of(scenario).cluster
    ids = [turn.response.id for turn in scenario.settled_history().turns]
    for run_id in ids:
        log = repr(cluster.redis.xrange(cluster.log_key(run_id)))
        named = [each for each in ids if each in log]
        expect_same(f"The log at {cluster.log_key(run_id)} does not hold that turn alone.", [run_id], named)


def expect_log_ends_with_the_turn(scenario: Scenario) -> None:
    """Only the log shows an event that was written after the ending and never sent."""
    if scenario.offers("reference"):
        cluster, turn = pipeline_of(scenario).cluster, scenario.turn
        logged, read = cluster.redis.xlen(cluster.log_key(turn.run.run_id)), turn.readers[-1].view.events
        expect_same("The log holds more events than lead to the ending.", len(read), logged)


def expect_logs_gone(scenario: Scenario) -> None:
    if scenario.offers("reference"):
        cluster = pipeline_of(scenario).cluster
        if cluster.redis.exists(*(cluster.log_key(turn.run.run_id) for turn in scenario.conversation)):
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
        try:
            row = reference.convex.stored_run(run_id, reference.cluster.prefix)
        except ConvexProblem as error:
            raise CannotTell(str(error)) from error
        return row and {to_snake(name): value for name, value in row.items()}
    with closing(sqlite3.connect(reference.cluster.folder / "turnspec.sqlite3")) as database:
        found = database.execute("SELECT summary FROM runs WHERE id = ?", (run_id,)).fetchone()
    return json.loads(found[0]) if found else None
