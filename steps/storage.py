"""The store itself, reached without the backend's help."""

from turnspec.harness import Scenario
from turnspec.harness.reference import faults, storage
from turnspec.harness.sentences import given, then


@given("a newer release has written to the store")
def store_is_newer(scenario: Scenario) -> None:
    faults.advance_store_format(scenario)


@then("the database holds what the reader saw, with a preview of each long tool result")
def database_holds_the_turn(scenario: Scenario) -> None:
    storage.expect_row_as_seen(scenario)
