"""Readers who stop reading, and the memory that they cost the server."""

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.actions.action import when
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.history.facts import Fact, Measured
from turnspec.harness.reference._pipeline import pipeline_of


class MemoryGrew(Fact):
    by: float  # bytes


@when("{count:Number} more readers join and then stop reading")
def join_and_stall(scenario: Scenario, count: int) -> None:
    """Opens streams that are never read. They are not compressed, or they would fit in the buffers."""
    driver = scenario.backend.driver()
    scenario.record(Measured(name="The server's memory", value=_memory(scenario)))
    for _ in range(count):
        request = driver.resume(scenario.turn.run, "")
        request.headers["accept-encoding"] = "identity"
        scenario.cleanups.callback(driver.succeeded(driver.http.send(request, stream=True)).close)
    scenario.note("reader", "hold", f"{count} more readers join, and stop reading")


def measure_growth(scenario: Scenario) -> MemoryGrew:
    return MemoryGrew(
        by=_memory(scenario) - scenario.history.latest(Measured, "measure of the server's memory").value
    )


def growth_is_below(grew: MemoryGrew, size: int) -> None:
    if grew.by >= size:
        raise BrokenPromise(f"The server's memory has grown by {grew.by / 1e6:,.0f} MB.")


def _memory(scenario: Scenario) -> int:
    return pipeline_of(scenario).cluster.servers[0].process.memory_bytes
