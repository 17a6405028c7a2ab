"""Few bytes, and nothing lost for it."""

from turnspec.client import ApiError, Client
from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.actions.action import given
from turnspec.harness.actions.asking import AnswerSomeoneElse
from turnspec.harness.blanks import size_in
from turnspec.harness.checks.comparing import expect_same, items_in
from turnspec.harness.contract.api import api_of
from turnspec.harness.contract.heavy_turns import PhoneGot, bytes_in, played_in
from turnspec.harness.errors import BrokenPromise, CannotTell, NotChecked
from turnspec.harness.history import History
from turnspec.harness.history.facts import Fact, Measured
from turnspec.protocol import FunctionCallOutput, Response

_PREVIEW_CHARACTERS = 80  # as the contract has it, whatever the pipeline does


class ResultFetched(Fact):
    """What a tool returned, its preview, and what came back when it was asked for whole."""

    returned: str
    preview: FunctionCallOutput
    fetched: object


@given("the backend compresses its streams")
def need_compression(scenario: Scenario) -> None:
    """The contract requires compression. For any other backend, one turn shows whether it compresses."""
    if not scenario.offers("contract"):
        scenario.do(AnswerSomeoneElse())
        if "content-encoding" not in scenario.turns[-1].reader.headers:
            raise NotChecked("The backend does not compress its streams.")


def measure(scenario: Scenario, rows: list[tuple[str, ...]]) -> History:
    """`rows` are the names of measures, with their budgets."""
    counted = bytes_in(scenario.history)
    names = {name.lower(): name for name in counted}
    for name, budget in [(name, size_in(most)) for name, most in rows]:
        if (known := names.get(" ".join(name.lower().split()))) is None:
            raise CannotTell(
                f'Nothing called "{name}" was measured. There is: {"; ".join(counted) or "none"}.'
            )
        if (size := counted[known]) is None:
            raise NotChecked(
                "What a backend reads is counted for the reference pipeline, on Linux and SQLite."
            )
        scenario.record(Measured(name=known, value=size, budget=budget))
    return scenario.history


def is_within_budget(history: History) -> None:
    if over := [it for it in history.all(Measured) if it.budget is not None and it.value > it.budget]:
        lines = (f"{it.name}: {it.value:,.0f} bytes, over the budget of {it.budget:,.0f}." for it in over)
        raise BrokenPromise("\n".join(lines))


def phone_has_words_and_previews(history: History) -> None:
    for played in played_in(history):
        turn = played.workload
        if (shown := _on_the_phone(history).get(played.run.run_id)) is None:
            raise BrokenPromise(f'The phone was not sent the turn "{turn.prompt}"')
        expect_same("The phone shows another answer than the model gave.", turn.answer, shown.text)
        results = _results(shown)
        expect_same("The phone was not sent every tool result.", sorted(turn.results), sorted(results))
        for call_id, whole in turn.results.items():
            _expect_preview(results[call_id], whole)


def fetch_every_result(scenario: Scenario) -> History:
    api = api_of(scenario)
    for played in played_in(scenario.history):
        if (shown := _on_the_phone(scenario.history).get(played.run.run_id)) is None:
            raise CannotTell(
                "This step fetches what the phone has previews of, so it must have seen each turn."
            )
        for call_id, preview in _results(shown).items():
            # Compressing ten megabytes would take longer than the rest of the scenario.
            path, headers = api.path("item", played.run, itemId=preview.id), {"accept-encoding": "identity"}
            item = api.body_of(api.http.get(path, headers=headers), FunctionCallOutput)
            returned = played.workload.results.get(call_id, "")
            scenario.record(ResultFetched(returned=returned, preview=preview, fetched=item))
    return scenario.history


def every_result_is_whole(history: History) -> None:
    for result in history.all(ResultFetched):
        _expect_whole(result.fetched, result.returned)


def fetch_with_client(scenario: Scenario, name: str) -> ResultFetched:
    http, run_id, whole = api_of(scenario).http, scenario.turn.run.run_id, scenario.workspace.read(name)
    with Client(str(http.base_url), headers=http.headers, timeout=scenario.backend.patience) as client:
        try:
            if not (previews := [*_results(client.run(run_id, view="summary")).values()]):
                raise BrokenPromise("The summary of the turn has no tool result.")
            return ResultFetched(
                returned=whole, preview=previews[-1], fetched=client.item(run_id, previews[-1].id)
            )
        except ApiError as error:
            raise BrokenPromise(f"The client could not fetch the tool result: {error}") from error


def is_previewed_and_whole(result: ResultFetched) -> None:
    _expect_preview(result.preview, result.returned)
    _expect_whole(result.fetched, result.returned)


def _on_the_phone(history: History) -> dict[str, Response]:
    return {each.response.id: each.response for each in history.all(PhoneGot)}


def _results(response: Response) -> dict[str, FunctionCallOutput]:
    return {item.call_id: item for item in items_in(response, FunctionCallOutput)}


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
