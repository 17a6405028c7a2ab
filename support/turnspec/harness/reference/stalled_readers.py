"""Readers who stop reading, and the memory that they cost the server."""

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.history.facts import Measured
from turnspec.harness.reference._pipeline import pipeline_of


def join(scenario: Scenario, count: int) -> None:
    """Opens streams that are never read. They are not compressed, or they would fit in the buffers."""
    driver = scenario.backend.driver()
    scenario.record(Measured(name="The server's memory", value=_memory(scenario)))
    for _ in range(count):
        request = driver.resume(scenario.turn.run, "")
        request.headers["accept-encoding"] = "identity"
        scenario.cleanups.callback(driver.succeeded(driver.http.send(request, stream=True)).close)
    scenario.note("reader", "hold", f"{count} more readers join, and stop reading")


def expect_memory_growth_below(scenario: Scenario, size: int) -> None:
    grown = _memory(scenario) - scenario.history.latest(Measured, "measure of the server's memory").value
    if grown >= size:
        raise BrokenPromise(f"The server's memory has grown by {grown / 1e6:,.0f} MB.")


def _memory(scenario: Scenario) -> int:
    return pipeline_of(scenario).cluster.servers[0].process.memory_bytes
