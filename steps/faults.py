"""What happens to the backend's processes, its Redis and its store."""

from collections.abc import Callable

from turnspec.harness._acts import faults
from turnspec.harness._checks import replies
from turnspec.harness._runners.sentences import given, then, when
from turnspec.harness._stage import Stage

Act = Callable[[Stage], None]
TO_THE_WORKER = {
    "killed": faults.kill_worker,
    "frozen": faults.freeze_worker,
    "asked to shut down": faults.shut_down_worker,
}


@given("a second server is running")
def second_server(stage: Stage) -> None:
    stage.reference.cluster.add_server()


@given("a second worker is running")
def second_worker(stage: Stage) -> None:
    stage.reference.cluster.add_worker()


@given("Redis keeps its data on disk")
def durable_redis(stage: Stage) -> None:
    stage.reference.fragile_redis()


@when("the whole backend is killed and started again")
def restarts(stage: Stage) -> None:
    faults.restart_backend(stage)


@when("the server is killed")
def server_is_killed(stage: Stage) -> None:
    faults.kill_server(stage)


@when("the reader moves to the other server")
def moves(stage: Stage) -> None:
    faults.move_to_other_server(stage)


@when("the other server and the other worker take the next turn")
def swaps(stage: Stage) -> None:
    faults.swap_server_and_worker(stage)


@when("the worker is {fault}", fault=TO_THE_WORKER)
def worker_suffers(stage: Stage, fault: Act) -> None:
    fault(stage)


@when("the frozen worker wakes")
def worker_wakes(stage: Stage) -> None:
    faults.wake_worker(stage)


@when("another worker takes over")
def takes_over(stage: Stage) -> None:
    faults.take_over(stage)


@when("Redis {change}", change={"is killed": faults.kill_redis, "comes back": faults.revive_redis})
@when("the store {change}", change={"is down": faults.take_store_down, "comes back": faults.revive_store})
@when("the turn's log {change}", change={"expires": faults.expire_log, "is damaged": faults.damage_log})
def changes(stage: Stage, change: Act) -> None:
    change(stage)


@given("the worker has tried to store it and failed")
def save_failed(stage: Stage) -> None:
    faults.await_failed_save(stage)


@when("the worker has tried to log the rest and failed")
def write_failed(stage: Stage) -> None:
    faults.await_failed_write(stage)


@then("the worker exits cleanly")
def exits(stage: Stage) -> None:
    faults.expect_clean_exit(stage)


@then("the health check passes")
def healthy(stage: Stage) -> None:
    replies.expect_healthy(stage)


@then('the health check fails, mentioning "{words:Text}"')
def unhealthy(stage: Stage, words: str) -> None:
    replies.expect_unhealthy(stage, words)
