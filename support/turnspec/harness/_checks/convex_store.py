"""A stored turn as Convex itself gives it."""

from turnspec.harness._capabilities import why_not
from turnspec.harness._checks.comparing import expect_same
from turnspec.harness._convex import ConvexProblem
from turnspec.harness._errors import BrokenPromise, CannotTell, NotChecked
from turnspec.harness._stage import Stage
from turnspec.protocol._items import summary_of


def expect_row_as_seen(stage: Stage) -> None:
    if (convex := stage.reference.convex) is None:
        raise NotChecked(why_not("convex"))
    seen = stage.finished()
    stage.stored()
    try:
        row = convex.stored_run(seen.id, stage.reference.cluster.prefix)
    except ConvexProblem as error:
        raise CannotTell(str(error)) from error
    if row is None:
        raise BrokenPromise("The turn is reported as stored, but Convex does not have it.")
    stage.timeline.note("store", "note", "gives the turn's row to messages:getByRunId")
    columns = {
        "threadId": seen.thread_id,
        "turnId": seen.turn_id,
        "modelId": seen.model_id,
        "providerId": seen.provider_id,
        "status": seen.status,
        "finishReason": seen.finish_reason,
        "usage": seen.usage and seen.usage.model_dump(),
        "input": seen.input,
        "text": seen.text,
        "outputItems": [summary_of(item).model_dump() for item in seen.output_items],
    }
    for name, value in columns.items():
        expect_same(
            f"What Convex holds differs from what the reader saw, in its {name}.", value, row.get(name)
        )
