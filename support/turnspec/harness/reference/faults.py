"""Things that happen to the reference pipeline's processes, Redis and store."""

import signal
import sqlite3
from contextlib import closing

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness._waiting import until
from turnspec.harness.actions.action import given, when
from turnspec.harness.backends.process import Process
from turnspec.harness.checks import premises
from turnspec.harness.errors import BrokenPromise, CannotTell
from turnspec.harness.history.facts import Fact, FaultInjected, GivenUp
from turnspec.harness.reference._pipeline import pipeline_of

_LOG_SECONDS = 3600


class _RedisKilled(FaultInjected):
    logged: int  # how much the worker had logged by then


class WorkerExited(Fact):
    code: int | None  # None if it is still running


@given("a second server is running")
def add_server(scenario: Scenario) -> None:
    pipeline_of(scenario).cluster.add_server()


@given("a second worker is running")
def add_worker(scenario: Scenario) -> None:
    pipeline_of(scenario).cluster.add_worker()


@given("Redis keeps its data on disk")
def keep_redis_on_disk(scenario: Scenario) -> None:
    pipeline_of(scenario).fragile_redis()


@when("the server is killed")
def kill_server(scenario: Scenario) -> None:
    cluster = pipeline_of(scenario).cluster
    scenario.record(FaultInjected(label="the server is killed"))
    cluster.remove_server(cluster.servers[0])
    cluster.restore()


@when("the reader moves to the other server")
def move_to_other_server(scenario: Scenario) -> None:
    servers = pipeline_of(scenario).cluster.servers
    if len(servers) < 2:
        raise CannotTell("There is no other server: an earlier step must start one.")
    servers.reverse()
    scenario.note("reader", "note", "moves to the other server")


@when("the other server and the other worker take the next turn")
def swap_server_and_worker(scenario: Scenario) -> None:
    """Moves the reader to the other server, and freezes the first worker so that the other takes over.

    The turn is stored first, so that the frozen worker holds no lock on the store.
    """
    scenario.stored_turn()
    move_to_other_server(scenario)
    workers = pipeline_of(scenario).cluster.workers
    workers.reverse()
    workers[0].freeze(scenario.backend.patience)
    workers[-1].thaw()


@when("the worker is killed")
def kill_worker(scenario: Scenario) -> None:
    scenario.record(FaultInjected(label="the worker is killed"))
    _worker(scenario).kill()


@when("the worker is frozen")
def freeze_worker(scenario: Scenario) -> None:
    scenario.record(FaultInjected(label="the worker is frozen"))
    _worker(scenario).freeze(scenario.backend.patience)


@when("the frozen worker wakes")
def wake_worker(scenario: Scenario) -> None:
    """Thaws the worker and shuts it down. Only once it has exited is it known to have no more to write."""
    premises.fault_is_injected(scenario.history)
    scenario.note("backend", "resume", "the frozen worker wakes")
    _worker(scenario).thaw()
    _worker(scenario).signal(signal.SIGTERM)
    exited_cleanly(await_exit(scenario))


@when("another worker takes over")
def take_over(scenario: Scenario) -> None:
    reference = pipeline_of(scenario)
    if not until(lambda: not _worker(scenario).working, reference.patience):
        raise CannotTell("No worker can take over, since the first is still at work.")
    reference.pass_lease()
    reference.cluster.add_worker()
    reference.cluster.await_ready()
    scenario.note("backend", "resume", "the lease runs out, and another worker starts")


@when("the worker is asked to shut down")
def shut_down_worker(scenario: Scenario) -> None:
    scenario.record(FaultInjected(label="the worker gets SIGTERM"))
    _worker(scenario).signal(signal.SIGTERM)
    _await_log(scenario, "Draining")


@when("Redis is killed")
def kill_redis(scenario: Scenario) -> None:
    redis = pipeline_of(scenario).fragile_redis()
    logged = len(_worker(scenario).log())  # this starts the pipeline, if no step has yet
    scenario.record(_RedisKilled(label="Redis is killed", logged=logged))
    redis.kill()


@when("Redis comes back")
def restart_redis(scenario: Scenario) -> None:
    pipeline_of(scenario).fragile_redis().start()
    scenario.note("backend", "resume", "Redis comes back")


@when("the store is down")
def lock_store(scenario: Scenario) -> None:
    """Another program holds SQLite's write lock, so every write fails."""
    pipeline_of(scenario).store_lock = lock = _private_store(scenario)
    lock.execute("BEGIN IMMEDIATE")
    scenario.record(FaultInjected(actor="store", label="goes down"))


@when("the store comes back")
def unlock_store(scenario: Scenario) -> None:
    pipeline_of(scenario).release_store()
    scenario.note("store", "resume", "comes back")


@given("a newer release has written to the store")
def advance_store_format(scenario: Scenario) -> None:
    store = scenario.cleanups.enter_context(closing(_private_store(scenario)))
    (version,) = store.execute("PRAGMA user_version").fetchone()
    store.execute(f"PRAGMA user_version = {version + 1}")
    scenario.cleanups.callback(store.execute, f"PRAGMA user_version = {version}")
    scenario.record(FaultInjected(actor="store", label=f"is now in format {version + 1}"))


@given("the worker has tried to store it and failed")
def await_failed_save(scenario: Scenario) -> None:
    _await_log(scenario, f"Run {scenario.turn.run.run_id} is not stored yet")


@when("the worker has tried to log the rest and failed")
def await_failed_write(scenario: Scenario) -> None:
    since = scenario.history.latest(_RedisKilled, "outage of Redis").logged
    _await_log(scenario, "Redis is not taking events", since)


@when("the turn's log expires")
def expire_log(scenario: Scenario) -> None:
    """Checks that the turn's log is set to expire, and then deletes it, as Redis would later."""
    scenario.stored_turn()
    cluster = pipeline_of(scenario).cluster
    log = cluster.log_key(scenario.turn.run.run_id)
    for key in (log, log.removesuffix(":events")):
        if not 0 < (seconds := cluster.redis.ttl(key)) <= _LOG_SECONDS:
            raise BrokenPromise(f"The stored turn's log is not set to expire: its TTL is {seconds}.")
    cluster.redis.delete(log, log.removesuffix(":events"))
    scenario.record(FaultInjected(label="the turn's log expires"))


@when("the turn's log is damaged")
def damage_log(scenario: Scenario) -> None:
    """Overwrites the turn's log with as many unreadable entries, so that the worker can still end it."""
    turn, cluster = scenario.turn, pipeline_of(scenario).cluster
    scenario.record(GivenUp(turn=turn.number))
    turn.reader.leave()
    log = cluster.log_key(turn.run.run_id)
    with cluster.redis.pipeline() as rewrite:
        entries = cluster.redis.xlen(log)
        rewrite.delete(log)
        for number in range(1, entries + 1):
            rewrite.xadd(log, {"event": "not an event"}, id=f"0-{number}")
        rewrite.execute()
    scenario.record(FaultInjected(label="the turn's log is overwritten with nonsense"))
    scenario.model.release(turn.script)


def await_exit(scenario: Scenario) -> WorkerExited:
    premises.fault_is_injected(scenario.history)
    worker = _worker(scenario)
    until(lambda: worker.exit_code is not None, scenario.backend.patience)
    return WorkerExited(code=worker.exit_code)


def exited_cleanly(exited: WorkerExited) -> None:
    if exited.code != 0:
        raise BrokenPromise(
            "The worker did not exit cleanly.", expected="exit code 0", seen=f"exit code {exited.code}"
        )


def _private_store(scenario: Scenario) -> sqlite3.Connection:
    reference = pipeline_of(scenario)
    reference.fragile_redis()
    return sqlite3.connect(reference.cluster.folder / "turnspec.sqlite3", timeout=reference.patience)


def _worker(scenario: Scenario) -> Process:
    return pipeline_of(scenario).cluster.workers[0]


def _await_log(scenario: Scenario, words: str, since: int = 0) -> None:
    worker = _worker(scenario)
    if not until(lambda: words in worker.log()[since:], scenario.backend.patience):
        raise BrokenPromise(f'The worker never logged "{words}". {worker.tail()}')
