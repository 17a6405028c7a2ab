"""Things that happen to the reference pipeline's processes, Redis and store."""

import signal
import sqlite3
from contextlib import closing

from turnspec.harness._backends.process import Process
from turnspec.harness._errors import BrokenPromise, CannotTell
from turnspec.harness._stage import Stage
from turnspec.harness._waiting import until

_LOG_SECONDS = 3600
_LOGGED = "outage of Redis"


def restart_backend(stage: Stage) -> None:
    stage.need("restart")
    stage.timeline.note("backend", "fault", "every process is killed")
    stage.backend.restart()
    stage.backend.driver()
    stage.timeline.note("backend", "resume", "starts again")


def kill_server(stage: Stage) -> None:
    cluster = stage.reference.cluster
    stage.timeline.note("backend", "fault", "the server is killed")
    cluster.remove_server(cluster.servers[0])
    cluster.restore()


def move_to_other_server(stage: Stage) -> None:
    servers = stage.reference.cluster.servers
    if len(servers) < 2:
        raise CannotTell("There is no other server: an earlier step must start one.")
    servers.reverse()
    stage.timeline.note("reader", "note", "moves to the other server")


def swap_server_and_worker(stage: Stage) -> None:
    """Only a frozen worker is sure not to take a turn. It must hold no lock on the store when it freezes."""
    stage.stored()
    move_to_other_server(stage)
    workers = stage.reference.cluster.workers
    workers.reverse()
    workers[0].freeze(stage.backend.patience)
    workers[-1].thaw()


def kill_worker(stage: Stage) -> None:
    stage.timeline.note("backend", "fault", "the worker is killed")
    _worker(stage).kill()


def freeze_worker(stage: Stage) -> None:
    stage.timeline.note("backend", "fault", "the worker is frozen")
    _worker(stage).freeze(stage.backend.patience)


def wake_worker(stage: Stage) -> None:
    """It is then shut down, since only a worker that has exited is known to have nothing more to write."""
    stage.timeline.note("backend", "resume", "the frozen worker wakes")
    _worker(stage).thaw()
    _worker(stage).signal(signal.SIGTERM)
    expect_clean_exit(stage)


def take_over(stage: Stage) -> None:
    reference = stage.reference
    if not until(lambda: not _worker(stage).working, reference.patience):
        raise CannotTell("No worker can take over, since the first is still at work.")
    reference.pass_lease()
    reference.cluster.add_worker()
    reference.cluster.await_ready()
    stage.timeline.note("backend", "resume", "the lease runs out, and another worker starts")


def shut_down_worker(stage: Stage) -> None:
    stage.timeline.note("backend", "fault", "the worker gets SIGTERM")
    _worker(stage).signal(signal.SIGTERM)
    _await_log(stage, "Draining")


def expect_clean_exit(stage: Stage) -> None:
    worker = _worker(stage)
    until(lambda: worker.exit_code is not None, stage.backend.patience)
    if worker.exit_code != 0:
        raise BrokenPromise("The worker did not exit cleanly.", expected="0", seen=str(worker.exit_code))


def kill_redis(stage: Stage) -> None:
    redis = stage.reference.fragile_redis()
    stage.keep(_LOGGED, len(_worker(stage).log()))  # this starts the pipeline, if no step has yet
    stage.timeline.note("backend", "fault", "Redis is killed")
    redis.kill()


def revive_redis(stage: Stage) -> None:
    stage.reference.fragile_redis().start()
    stage.timeline.note("backend", "resume", "Redis comes back")


def take_store_down(stage: Stage) -> None:
    """Another program holds SQLite's write lock, so every write fails."""
    stage.reference.store_lock = _private_store(stage)
    stage.reference.store_lock.execute("BEGIN IMMEDIATE")
    stage.timeline.note("store", "fault", "goes down")


def revive_store(stage: Stage) -> None:
    stage.reference.release_store()
    stage.timeline.note("store", "resume", "comes back")


def advance_store_format(stage: Stage) -> None:
    store = stage.cleanups.enter_context(closing(_private_store(stage)))
    (version,) = store.execute("PRAGMA user_version").fetchone()
    store.execute(f"PRAGMA user_version = {version + 1}")
    stage.cleanups.callback(store.execute, f"PRAGMA user_version = {version}")
    stage.timeline.note("store", "fault", f"is now in format {version + 1}")


def await_failed_save(stage: Stage) -> None:
    _await_log(stage, f"Run {stage.turn.run.run_id} is not stored yet")


def await_failed_write(stage: Stage) -> None:
    _await_log(stage, "Redis is not taking events", since=stage.kept(_LOGGED))


def expire_log(stage: Stage) -> None:
    """Redis is about to do this anyway: the keys must be set to expire before they are removed early."""
    stage.stored()
    cluster = stage.reference.cluster
    log = cluster.log_key(stage.turn.run.run_id)
    for key in (log, log.removesuffix(":events")):
        if not 0 < (seconds := cluster.redis.ttl(key)) <= _LOG_SECONDS:
            raise BrokenPromise(f"The stored turn's log is not set to expire: its TTL is {seconds}.")
    cluster.redis.delete(log, log.removesuffix(":events"))
    stage.timeline.note("backend", "fault", "the turn's log expires")


def damage_log(stage: Stage) -> None:
    """The number of entries stays the same, so that the worker can still end the turn."""
    turn, cluster = stage.turn, stage.reference.cluster
    turn.given_up = True
    turn.reader.leave()
    log = cluster.log_key(turn.run.run_id)
    with cluster.redis.pipeline() as rewrite:
        entries = cluster.redis.xlen(log)
        rewrite.delete(log)
        for number in range(1, entries + 1):
            rewrite.xadd(log, {"event": "not an event"}, id=f"0-{number}")
        rewrite.execute()
    stage.timeline.note("backend", "fault", "the turn's log is overwritten with nonsense")
    stage.model.release(turn.script)


def _private_store(stage: Stage) -> sqlite3.Connection:
    reference = stage.reference
    reference.fragile_redis()
    return sqlite3.connect(reference.cluster.folder / "turnspec.sqlite3", timeout=reference.patience)


def _worker(stage: Stage) -> Process:
    return stage.reference.cluster.workers[0]


def _await_log(stage: Stage, words: str, since: int = 0) -> None:
    worker = _worker(stage)
    if not until(lambda: words in worker.log()[since:], stage.backend.patience):
        raise BrokenPromise(f'The worker never logged "{words}". {worker.tail()}')
