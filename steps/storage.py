"""The store itself, reached without the backend's help."""

from turnspec.harness._acts import faults
from turnspec.harness._checks import database
from turnspec.harness._runners.sentences import given, then
from turnspec.harness._stage import Stage


@given("a newer release has written to the store")
def store_is_newer(stage: Stage) -> None:
    faults.advance_store_format(stage)


@then("the database holds what the reader saw, with a preview of each long tool result")
def database_holds_the_turn(stage: Stage) -> None:
    database.expect_row_as_seen(stage)
