"""The short cuts that save CPU change nothing that a reader or the store gets."""

from tests.pipeline.served import eventually
from turnspec.replay import Hold, Reply, Say


def read_until(lines, words):
    seen = []
    while not seen or words not in seen[-1]:
        seen.append(next(lines))
    return seen


def test_a_run_that_is_written_here_is_read_with_no_subscription_and_as_the_log_has_it(serve, raw):
    answer, hold = "It left the depot " + "x" * 9000 + " at nine", Hold("It left")
    with serve() as pipeline:
        pipeline.model.script("Where?", [Reply((Say(answer),), deltas_per_second=100)], [hold])
        run_id = pipeline.client.submit("Where?").run_id
        with pipeline.http.stream("GET", f"/api/v2/stream/{run_id}") as stream:
            live = read_until(lines := stream.iter_lines(), "left")
            eventually(lambda: raw.pubsub_channels("codex:run:*") == [])
            pipeline.model.release(hold)
            live += lines
        logged = [fields[b"event"].decode() for _, fields in raw.xrange(f"codex:run:{run_id}:events")]
        assert [line.removeprefix("data: ") for line in live if line.startswith("data: ")] == logged
        assert pipeline.stored(run_id).text == answer


def test_its_reader_still_hears_an_ending_that_another_server_writes(serve):
    with serve(keep_alive_seconds=600) as here:
        run_id, _ = here.begin(pause="It left")
        with serve() as there, here.http.stream("GET", f"/api/v2/stream/{run_id}") as stream:
            read_until(lines := stream.iter_lines(), "left")
            there.client.cancel(run_id)
            assert "turn_aborted_by_user" in "".join(lines)


def test_deltas_that_wait_for_company_are_written_though_none_comes(serve):
    holds = [Hold("It left") for _ in range(8)]
    with serve() as pipeline:
        for number, hold in enumerate(holds):
            pipeline.model.script(
                f"{number}?", [Reply((Say("It left today"),), deltas_per_second=50)], [hold]
            )
        runs = [pipeline.client.submit(f"{number}?").run_id for number in range(8)]
        eventually(lambda: {pipeline.client.run(run_id).text for run_id in runs} == {"It left"})


def test_deltas_are_stored_after_all_if_their_items_last_event_is_damaged(serve, raw):
    with serve() as pipeline:
        pipeline.refuse_saves()
        run_id = pipeline.client.hydrate(pipeline.begin()[0]).id
        log = f"codex:run:{run_id}:events"
        with raw.pipeline() as rewrite:
            rewrite.delete(log)
            for number, fields in raw.xrange(log):
                rewrite.xadd(log, {"event": "?"} if b"item_done" in fields[b"event"] else fields, id=number)
            rewrite.execute()
        failures = int(raw.hget(f"codex:run:{run_id}", "failures") or 0)
        eventually(lambda: int(raw.hget(f"codex:run:{run_id}", "failures") or 0) > failures)
        pipeline.allow_saves()
        assert pipeline.stored(run_id).text == "It left the depot"
