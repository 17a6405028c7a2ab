"""Finding conversations again, or not."""

from turnspec.harness._acts.requests import send
from turnspec.harness._checks.comparing import expect_same
from turnspec.harness._checks.storing import comparable
from turnspec.harness._errors import BrokenPromise
from turnspec.harness._stage import Stage
from turnspec.protocol import Response, ThreadList, ThreadPage


def expect_listed_first(stage: Stage) -> None:
    stage.stored()
    expect_same("The conversation is not first in the list.", [stage.turn.run.thread_id], _listed(stage)[:1])


def expect_paged(stage: Stage, size: int) -> None:
    api, turns = stage.api, stage.conversation
    stage.stored()
    runs: list[Response] = []
    query: dict[str, str | int] = {"limit": size}
    for _ in turns:  # no more pages than turns, whatever the cursors say
        page = api.body_of(api.http.get(api.path("thread", stage.turn.run), params=query), ThreadPage)
        if len(page.runs) > size:
            raise BrokenPromise(f"A page holds {len(page.runs)} turns, though {size} were asked for.")
        runs[:0] = page.runs
        if not page.next_cursor:
            break
        query["cursor"] = page.next_cursor
    message = "The reopened conversation is not the one that the reader had."
    expect_same(message, [stage.finished(turn).text for turn in turns], [run.text for run in runs])
    for turn, run in zip(turns, runs, strict=True):
        expect_same(message, comparable(stage, stage.finished(turn)), comparable(stage, run))


def expect_gone(stage: Stage) -> None:
    api, run = stage.api, stage.turn.run
    stage.turn.reader.wait(lambda: False, stage.backend.patience)
    if stage.turn.reader.connected:
        raise BrokenPromise("The deleted conversation's stream is still open.")
    paths = [api.path(route, turn.run) for turn in stage.conversation for route in ("run", "stream")]
    for path in (api.path("thread", run), *paths):
        if (status := send(stage, api.http.build_request("GET", path)).status_code) != 404:
            raise BrokenPromise(f"The deleted conversation can still be found: GET {path} gives {status}.")
    if run.thread_id in _listed(stage):
        raise BrokenPromise("The deleted conversation is still in the list of conversations.")
    if stage.backend.offers("reference"):
        cluster = stage.reference.cluster
        if cluster.redis.exists(*(cluster.log_key(turn.run.run_id) for turn in stage.conversation)):
            raise BrokenPromise("The deleted conversation's words are still in Redis.")


def _listed(stage: Stage) -> list[str]:
    api = stage.api
    return [thread.id for thread in api.body_of(api.http.get(api.path("threads")), ThreadList).threads]
