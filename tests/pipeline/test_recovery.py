"""A Redis that is full, demoted or particular, and a store that takes nothing."""

import json
import re
import socket
from contextlib import closing

import pytest
from redis import Redis

from tests.pipeline.served import eventually
from turnspec.common.errors import UsageError
from turnspec.processes.redis_server import PrivateRedis
from turnspec.replay import Reply, Say

WAITING = "Redis is not taking events, so they wait"
LONG = "x" * 200_000


@pytest.mark.parametrize(
    ("setting", "named"), [("maxmemory", "Redis is full"), ("min-replicas-to-write", "good replicas")]
)
def test_a_turn_waits_while_redis_refuses_writes(serve, raw, caplog, setting, named):
    with serve() as pipeline:
        run_id, hold = pipeline.begin(pause="It left")
        raw.config_set(setting, 1)
        pipeline.model.release(hold)
        eventually(lambda: WAITING in caplog.text)
        refused = pipeline.http.post("/api/v2/submit", json={"prompt": "And mine?"})
        assert (refused.status_code, named in refused.text, named in pipeline.health()) == (503, True, True)
        raw.config_set(setting, 0)
        run = pipeline.stored(run_id)
        assert (run.error, run.text, pipeline.health()) == (None, "It left the depot", "ok")


def test_a_full_redis_lets_a_turn_be_watched_stopped_stored_and_deleted(serve, raw):
    with serve() as pipeline:
        run_id, _ = pipeline.begin(pause="It left")
        raw.config_set("maxmemory", 1)
        with pipeline.http.stream("GET", f"/api/v2/stream/{run_id}") as stream:
            pipeline.client.cancel(run_id)
            assert b'"type":"turn_aborted_by_user"' in stream.read()
        run = pipeline.stored(run_id)
        assert (run.status, run.text) == ("aborted", "It left")
        assert pipeline.http.delete(f"/api/v2/threads/{run.thread_id}").status_code == 204


def test_a_turn_that_fills_redis_by_itself_is_let_finish_after_a_lease(serve, raw):
    with serve(lease_seconds=1) as pipeline:
        run_id, hold = pipeline.begin("It left today", pause="It left")
        raw.config_set("maxmemory", 1)
        pipeline.model.release(hold)
        run = pipeline.stored(run_id)
        assert (run.error, run.text) == (None, "It left today")


@pytest.mark.parametrize("restarted", [False, True])
def test_a_redis_that_filled_during_a_store_outage_empties_when_the_store_is_back(serve, raw, restarted):
    def recovers(pipeline):
        pipeline.allow_saves()
        assert [pipeline.stored(run_id).text for run_id in backlog] == [LONG] * 4
        eventually(lambda: pipeline.health() == "ok")
        assert pipeline.stored(pipeline.begin()[0]).status == "completed"
        assert [pipeline.client.hydrate(run_id).text for run_id in backlog] == [LONG] * 4

    with serve() as pipeline:
        pipeline.refuse_saves()
        empty = raw.info("memory")["used_memory"]  # later it holds clients' buffers too, which come and go
        backlog = [pipeline.client.hydrate(pipeline.begin(LONG)[0]).id for _ in range(4)]
        logs = sum(raw.memory_usage(f"codex:run:{run_id}:events", samples=0) for run_id in backlog)
        raw.config_set("maxmemory", empty + logs * 3 // 4)
        assert pipeline.health().startswith("Redis is full")
        if not restarted:
            recovers(pipeline)
    if restarted:
        with serve() as pipeline:
            recovers(pipeline)


def test_health_fails_while_saves_do_but_not_for_one_run_among_others(serve, raw):
    with serve() as pipeline:
        pipeline.refuse_saves(when="NEW.summary LIKE '%cursed%'")
        cursed, _ = pipeline.begin("A cursed answer")
        eventually(lambda: pipeline.health() != "ok")
        assert pipeline.health().startswith("The store is not taking runs: SQLite")
        pipeline.stored(pipeline.begin()[0])
        failures = raw.hget(f"codex:run:{cursed}", "failures")
        eventually(lambda: raw.hget(f"codex:run:{cursed}", "failures") != failures)
        assert pipeline.health() == "ok"


def test_after_a_failover_everything_moves_to_the_new_primary(serve, own_redis, raw):
    address, next_address = own_redis.folder / "primary", own_redis.folder / "next"
    address.symlink_to(own_redis.folder / "socket")
    with (
        serve(redis_url=f"unix://{address}") as pipeline,
        closing(PrivateRedis()) as successor,
        socket.socket() as unheard,
    ):
        run_id, hold = pipeline.begin(pause="It left")
        unheard.bind(("127.0.0.1", 0))
        successor.start()
        raw.replicaof(*unheard.getsockname())
        assert pipeline.health() == "Redis is a read-only replica"
        with Redis.from_url(successor.url) as new:
            for key in raw.scan_iter():
                new.restore(key, 0, raw.dump(key))
        next_address.symlink_to(successor.folder / "socket")
        next_address.replace(address)
        with pipeline.http.stream("GET", f"/api/v2/stream/{run_id}") as stream:
            pipeline.model.release(hold)
            assert b'"type":"response_done"' in stream.read()
        assert pipeline.stored(run_id).text == "It left the depot"
        eventually(lambda: pipeline.health() == "ok")


def test_what_is_stored_can_be_read_while_redis_is_down(serve, own_redis):
    with serve() as pipeline:
        run = pipeline.stored(pipeline.begin()[0])
        paths = [f"runs/{run.id}", f"runs/{run.id}/items/1", f"threads/{run.thread_id}", "threads"]
        before = [pipeline.http.get(f"/api/v2/{path}").raise_for_status().json() for path in paths]
        own_redis.kill()
        assert [pipeline.http.get(f"/api/v2/{path}").json() for path in paths] == before
        assert pipeline.client.hydrate(run.id).text == "It left the depot"
        # Another user learns no more than of ids that do not exist, and nobody learns where Redis is.
        for path in [*paths[:3], "runs/absent", "threads/absent"]:
            reply = pipeline.http.get(f"/api/v2/{path}", headers={"x-turnspec-user": "eve"})
            assert (reply.status_code, reply.json()["error"]["message"]) == (503, "Redis is down")


def test_a_stream_that_is_opened_during_an_outage_waits_for_its_end(serve, own_redis):
    with serve() as pipeline:
        run_id, hold = pipeline.begin(pause="It left")
        own_redis.kill()
        with (
            pipeline.http.stream("GET", f"/api/v2/stream/{run_id}?from=1") as stream,
            pipeline.http.stream("GET", "/api/v2/stream/absent") as absent,
        ):
            assert (stream.status_code, stream.headers["content-type"][:17]) == (200, "text/event-stream")
            own_redis.start()
            pipeline.model.release(hold)
            assert (b"data:" in absent.read(), b'"type":"response_done"' in stream.read()) == (False, True)
        ids = re.findall(r"^id: (\d+)", stream.text, re.MULTILINE)
        assert ids == [str(number) for number in range(2, len(ids) + 2)]
        assert pipeline.http.get("/api/v2/stream/absent").status_code == 404


@pytest.mark.parametrize("depth", [128, 129, 197])
def test_a_deep_tool_schema_is_played_or_else_refused(serve, depth):
    deep = json.loads('{"type": "object", "default": ' + "[" * (depth - 1) + "]" * (depth - 1) + "}")
    with serve() as pipeline:
        pipeline.model.script("Dig.", [Reply((Say("Dug"),))])
        body = {"prompt": "Dig.", "tools": [{"name": "dig", "parameters": deep}]}
        reply = pipeline.http.post("/api/v2/submit", json=body)
        if depth == 128:
            assert pipeline.stored(reply.json()["runId"]).text == "Dug"
        else:
            assert (reply.status_code, "dig are nested deeper than the limit of 128" in reply.text) == (
                400,
                True,
            )


@pytest.mark.parametrize("rights", ["", "&codex:signals", "&* -subscribe", "&* -publish"])
def test_a_user_without_channel_rights_is_told_at_start_up(serve, own_redis, raw, rights):
    raw.execute_command(f"ACL SETUSER chat on >hunter2 ~codex:* +@all resetchannels {rights}")
    url = own_redis.url.replace("//", "//chat:hunter2@")
    with pytest.raises(UsageError, match=r"needs .* the channels &codex:\*"), serve(redis_url=url):
        pass


def test_the_rights_and_options_that_the_manual_gives_are_enough(serve, own_redis, raw):
    raw.execute_command("ACL SETUSER chat on >hunter2 ~codex:* &codex:* +@all -@dangerous")
    url = own_redis.url.replace("//", "//chat:hunter2@") + "?family=0&decode_responses=true&protocol=3"
    with serve(redis_url=url) as pipeline:
        assert pipeline.client.hydrate(pipeline.begin()[0]).text == "It left the depot"
        assert pipeline.health() == "ok"
