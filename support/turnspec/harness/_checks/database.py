"""A stored turn as the database itself gives it, with no help from the pipeline."""

import json
import sqlite3
from contextlib import closing
from typing import Any

from pydantic.alias_generators import to_snake

from turnspec.harness._backends.reference.backend import Reference
from turnspec.harness._backends.reference.convex import ConvexProblem
from turnspec.harness._checks.comparing import expect_same
from turnspec.harness._errors import BrokenPromise, CannotTell
from turnspec.harness._stage import Stage
from turnspec.protocol._items import summary_of

_FIELDS = {"thread_id", "turn_id", "model_id", "provider_id", "status", "finish_reason", "usage", "input"}


def expect_row_as_seen(stage: Stage) -> None:
    reference, seen = stage.reference, stage.finished()
    stage.stored()
    row = _row(reference, seen.id)
    if row is None:
        raise BrokenPromise("The turn is reported as stored, but the database does not have it.")
    stage.timeline.note("store", "note", "gives the turn's row")
    columns = seen.model_dump(include=_FIELDS)
    columns["output_items"] = [summary_of(item).model_dump() for item in seen.output_items]
    if reference.convex:
        columns["text"] = seen.text  # for the dashboard
    for name, value in columns.items():
        expect_same(f"The database differs from what the reader saw, in its {name}.", value, row.get(name))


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
