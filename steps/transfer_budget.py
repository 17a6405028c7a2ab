"""Heavy conversations, and the bytes that they cost."""

from turnspec.harness._acts import heavy_turns
from turnspec.harness._checks import transfer
from turnspec.harness._runners.sentences import columns, given, size_in, then, when
from turnspec.harness._stage import Stage


@given("the conversation has {turns:Number} heavy turns")
def has_heavy_turns(stage: Stage, turns: int) -> None:
    heavy_turns.fill(stage, turns)


@when("a phone opens the conversation")
def phone_opens(stage: Stage) -> None:
    heavy_turns.open_on_a_phone(stage)


@when("the phone watches a heavier turn")
def phone_watches(stage: Stage) -> None:
    heavy_turns.watch_on_a_phone(stage)


@when('the phone asks "{prompt:Text}"')
def phone_asks(stage: Stage, prompt: str) -> None:
    heavy_turns.ask_on_a_phone(stage, prompt)


@then("these stay within budget:")
def within_budget(stage: Stage, rows: list[dict[str, str]] | None = None) -> None:
    budgets = [(name, size_in(most)) for name, most in columns(rows, "measure", "at most")]
    transfer.expect_within(stage, budgets)


@then("the phone has every answer in full, and a preview of every tool result")
def phone_has_everything(stage: Stage) -> None:
    transfer.expect_words_and_previews(stage)


@then("every tool result can be fetched whole, byte for byte")
def results_are_whole(stage: Stage) -> None:
    transfer.expect_every_result_whole(stage)


@then('the client gets a preview of "{name:Text}", and the whole of it on demand')
def client_fetches(stage: Stage, name: str) -> None:
    transfer.expect_client_fetches(stage, name)


@then("the stream was compressed")
def was_compressed(stage: Stage) -> None:
    transfer.expect_compressed(stage)
