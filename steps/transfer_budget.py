"""Heavy conversations, and the bytes that they cost."""

from turnspec.harness import Scenario
from turnspec.harness.contract import heavy_turns, transfer
from turnspec.harness.sentences import columns, given, size_in, then, when


@given("the conversation has {turns:Number} heavy turns")
def has_heavy_turns(scenario: Scenario, turns: int) -> None:
    heavy_turns.fill(scenario, turns)


@when("a phone opens the conversation")
def phone_opens(scenario: Scenario) -> None:
    heavy_turns.open_on_a_phone(scenario)


@when("the phone watches a heavier turn")
def phone_watches(scenario: Scenario) -> None:
    heavy_turns.watch_on_a_phone(scenario)


@when('the phone asks "{prompt:Text}"')
def phone_asks(scenario: Scenario, prompt: str) -> None:
    heavy_turns.ask_on_a_phone(scenario, prompt)


@then("these stay within budget:")
def within_budget(scenario: Scenario, rows: list[dict[str, str]] | None = None) -> None:
    budgets = [(name, size_in(most)) for name, most in columns(rows, "measure", "at most")]
    transfer.expect_within(scenario, budgets)


@then("the phone has every answer in full, and a preview of every tool result")
def phone_has_everything(scenario: Scenario) -> None:
    transfer.expect_words_and_previews(scenario)


@then("every tool result can be fetched whole, byte for byte")
def results_are_whole(scenario: Scenario) -> None:
    transfer.expect_every_result_whole(scenario)


@then('the client gets a preview of "{name:Text}", and the whole of it on demand')
def client_fetches(scenario: Scenario, name: str) -> None:
    transfer.expect_client_fetches(scenario, name)


@given("the backend compresses its streams")
def compresses(scenario: Scenario) -> None:
    transfer.need_compression(scenario)


@then("the stream was compressed")
def was_compressed(scenario: Scenario) -> None:
    transfer.expect_compressed(scenario)
