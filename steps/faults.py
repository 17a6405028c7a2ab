"""What happens to the backend's processes, its Redis and its store."""

from collections.abc import Callable

from turnspec.harness import Scenario, actions, checks
from turnspec.harness.contract import requests
from turnspec.harness.reference import faults
from turnspec.harness.sentences import given, then, when

Act = Callable[[Scenario], None]
TO_THE_WORKER = {
    "killed": faults.kill_worker,
    "frozen": faults.freeze_worker,
    "asked to shut down": faults.shut_down_worker,
}


@given("a second server is running")
def second_server(scenario: Scenario) -> None:
    faults.add_server(scenario)


@given("a second worker is running")
def second_worker(scenario: Scenario) -> None:
    faults.add_worker(scenario)


@given("Redis keeps its data on disk")
def durable_redis(scenario: Scenario) -> None:
    faults.keep_redis_on_disk(scenario)


@when("the whole backend is killed and started again")
def restarts(scenario: Scenario) -> None:
    scenario.do(actions.Restart())


@when("the server is killed")
def server_is_killed(scenario: Scenario) -> None:
    faults.kill_server(scenario)


@when("the reader moves to the other server")
def moves(scenario: Scenario) -> None:
    faults.move_to_other_server(scenario)


@when("the other server and the other worker take the next turn")
def swaps(scenario: Scenario) -> None:
    faults.swap_server_and_worker(scenario)


@when("the worker is {fault}", fault=TO_THE_WORKER)
def worker_suffers(scenario: Scenario, fault: Act) -> None:
    fault(scenario)


@when("the frozen worker wakes")
def worker_wakes(scenario: Scenario) -> None:
    faults.wake_worker(scenario)


@when("another worker takes over")
def takes_over(scenario: Scenario) -> None:
    faults.take_over(scenario)


@when("Redis {change}", change={"is killed": faults.kill_redis, "comes back": faults.revive_redis})
@when("the store {change}", change={"is down": faults.take_store_down, "comes back": faults.revive_store})
@when("the turn's log {change}", change={"expires": faults.expire_log, "is damaged": faults.damage_log})
def changes(scenario: Scenario, change: Act) -> None:
    change(scenario)


@given("the worker has tried to store it and failed")
def save_failed(scenario: Scenario) -> None:
    faults.await_failed_save(scenario)


@when("the worker has tried to log the rest and failed")
def write_failed(scenario: Scenario) -> None:
    faults.await_failed_write(scenario)


@then("the worker exits cleanly")
def exits(scenario: Scenario) -> None:
    faults.expect_clean_exit(scenario)


@then("the health check passes")
def healthy(scenario: Scenario) -> None:
    requests.await_health(scenario, 200)
    checks.reply_has_status(scenario.history, 200)


@then('the health check fails, mentioning "{words:Text}"')
def unhealthy(scenario: Scenario, words: str) -> None:
    requests.await_health(scenario, 503)
    checks.request_is_refused(scenario.history, 503, words)
