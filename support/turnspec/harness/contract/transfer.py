"""Few bytes, and nothing lost for it."""

from turnspec.client import ApiError, Client
from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.actions import AnswerSomeoneElse
from turnspec.harness.checks.comparing import expect_same
from turnspec.harness.contract._heavy_conversation import conversation_of
from turnspec.harness.contract.api import api_of
from turnspec.harness.errors import BrokenPromise, CannotTell, NotChecked
from turnspec.harness.history.facts import Measured
from turnspec.protocol import FunctionCallOutput, Response

_PREVIEW_CHARACTERS = 80  # as the contract has it, whatever the pipeline does


def expect_within(scenario: Scenario, budgets: list[tuple[str, int]]) -> None:
    counted = conversation_of(scenario).bytes
    names = {name.lower(): name for name in counted}
    measures = []
    for name, budget in budgets:
        if (known := names.get(" ".join(name.lower().split()))) is None:
            raise CannotTell(
                f'Nothing called "{name}" was measured. There is: {"; ".join(counted) or "none"}.'
            )
        if (measured := counted[known]) is None:
            raise NotChecked(
                "What a backend reads is counted for the reference pipeline, on Linux and SQLite."
            )
        measures.append(Measured(name=known, value=measured, budget=budget))
    scenario.record(*measures)
    if over := [each for each in measures if each.value > (each.budget or 0)]:
        lines = (f"{it.name}: {it.value:,.0f} bytes, over the budget of {it.budget:,.0f}." for it in over)
        raise BrokenPromise("\n".join(lines))


def expect_words_and_previews(scenario: Scenario) -> None:
    conversation = conversation_of(scenario)
    for turn, run in conversation.played:
        if (shown := conversation.on_the_phone.get(run.run_id)) is None:
            raise BrokenPromise(f'The phone was not sent the turn "{turn.prompt}"')
        expect_same("The phone shows another answer than the model gave.", turn.answer, shown.text)
        results = _results(shown)
        expect_same("The phone was not sent every tool result.", sorted(turn.results), sorted(results))
        for call_id, whole in turn.results.items():
            _expect_preview(results[call_id], whole)


def expect_every_result_whole(scenario: Scenario) -> None:
    api, conversation = api_of(scenario), conversation_of(scenario)
    for turn, run in conversation.played:
        if (shown := conversation.on_the_phone.get(run.run_id)) is None:
            raise CannotTell(
                "This step fetches what the phone has previews of, so it must have seen each turn."
            )
        for call_id, preview in _results(shown).items():
            # Compressing ten megabytes would take longer than the rest of the scenario.
            reply = api.http.get(
                api.path("item", run, itemId=preview.id), headers={"accept-encoding": "identity"}
            )
            _expect_whole(api.body_of(reply, FunctionCallOutput), turn.results.get(call_id, ""))


def expect_client_fetches(scenario: Scenario, name: str) -> None:
    http, run_id, whole = api_of(scenario).http, scenario.turn.run.run_id, scenario.workspace.read(name)
    with Client(str(http.base_url), headers=http.headers, timeout=scenario.backend.patience) as client:
        try:
            if not (previews := [*_results(client.run(run_id, view="summary")).values()]):
                raise BrokenPromise("The summary of the turn has no tool result.")
            _expect_preview(previews[-1], whole)
            _expect_whole(client.item(run_id, previews[-1].id), whole)
        except ApiError as error:
            raise BrokenPromise(f"The client could not fetch the tool result: {error}") from error


def need_compression(scenario: Scenario) -> None:
    """The contract requires compression. For any other backend, one turn shows whether it compresses."""
    if not scenario.offers("contract"):
        scenario.do(AnswerSomeoneElse())
        if "content-encoding" not in scenario.turns[-1].reader.headers:
            raise NotChecked("The backend does not compress its streams.")


def expect_compressed(scenario: Scenario) -> None:
    encoding = scenario.turn.reader.headers.get("content-encoding", "none").lower()
    if scenario.offers("contract") or encoding == "none":
        expect_same("The stream was not compressed.", "gzip", encoding)


def _results(response: Response) -> dict[str, FunctionCallOutput]:
    return {item.call_id: item for item in response.output_items if isinstance(item, FunctionCallOutput)}


def _expect_preview(preview: FunctionCallOutput, whole: str) -> None:
    subject = f"The preview of {preview.call_id}"
    if len(whole) <= _PREVIEW_CHARACTERS:
        expect_same(f"{subject} is not its result.", whole, preview.output)
    elif not 0 < len(preview.output) <= _PREVIEW_CHARACTERS:
        raise BrokenPromise(
            f"{subject} has {len(preview.output):,} characters, not 1 to {_PREVIEW_CHARACTERS}."
        )
    else:
        expected = {"truncated": True, "output_bytes": len(whole.encode())}
        expect_same(
            f"{subject} does not say what it leaves out.", expected, preview.model_dump(include={*expected})
        )


def _expect_whole(item: object, whole: str) -> None:
    seen = item.output if isinstance(item, FunctionCallOutput) else ""
    if seen != whole:
        sizes = f"{len(seen.encode()):,} bytes came back for its {len(whole.encode()):,}"
        raise BrokenPromise(
            f"A tool result is not what the tool returned: {sizes}.", expected=whole, seen=seen
        )
