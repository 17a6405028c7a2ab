"""What the backend keeps."""

from typing import Any

from turnspec.harness._checks.answers import produced
from turnspec.harness._checks.comparing import as_json, expect_same
from turnspec.harness._errors import BrokenPromise
from turnspec.harness._stage import Stage
from turnspec.protocol import FunctionCall, Response

_ESSENTIALS = {"type", "content", "name", "success"}


def comparable(stage: Stage, response: Response) -> dict[str, Any]:
    """Two accounts of a turn must agree in these. Other protocols promise no ids, times or model names."""
    if stage.backend.offers("contract"):
        return response.model_dump(mode="json", include=set(Response.model_fields) - {"updated_at"})
    items = [
        item.model_dump(include=_ESSENTIALS)
        | ({"arguments": as_json(item.arguments)} if isinstance(item, FunctionCall) else {})
        for item in produced(response)
    ]
    return {"output_items": items}


def expect_stored_as_seen(stage: Stage) -> None:
    stage.need("store")
    for turn in stage.turns or [stage.turn]:
        if not turn.given_up:
            seen, stored = comparable(stage, stage.finished(turn)), comparable(stage, stage.stored(turn))
            for field in seen:
                message = f"What is stored differs from what the reader saw, in its {field}."
                expect_same(message, seen[field], stored[field])


def expect_stored_answer(stage: Stage, text: str) -> None:
    expect_same("The stored answer is not what the model said.", text, stage.stored().text)


def expect_not_stored(stage: Stage) -> None:
    if response := stage.api.stored(stage.turn.run):
        raise BrokenPromise(f"The turn is reported as {response.status}, though the store does not have it.")


def expect_own_logs(stage: Stage) -> None:
    cluster = stage.reference.cluster
    ids = [stage.finished(turn).id for turn in stage.turns]
    for run_id in ids:
        log = repr(cluster.redis.xrange(cluster.log_key(run_id)))
        named = [each for each in ids if each in log]
        expect_same(f"The log at {cluster.log_key(run_id)} does not hold that turn alone.", [run_id], named)
