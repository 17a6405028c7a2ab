"""Tool calls and their results, as the reader sees them and as the model hears of them."""

import json
from collections.abc import Iterator
from typing import Any

from turnspec.harness.checks import premises
from turnspec.harness.checks.answers import turn_holds
from turnspec.harness.checks.comparing import (
    as_json,
    error_note,
    expect_mention,
    expect_same,
    holds_result,
    items_in,
)
from turnspec.harness.checks.laws.paired import expect_own_results
from turnspec.harness.checks.model_calls import results_sent
from turnspec.harness.errors import BrokenPromise, CannotTell, NotChecked
from turnspec.harness.history import History, Turn
from turnspec.harness.history.facts import FileRead, ModelCalled, SecretHidden, ToolRan
from turnspec.protocol import ApprovalRequest, Cancelled, FunctionCall, FunctionCallOutput

_EDGE = 1000  # characters of a cut result's head, and of its tail, that must be there
_MARKS = ("cut", "truncat", "omit", "left out", "...", "…")


def tool_returns(turn: Turn, words: str) -> None:
    if turn.asked.fixture is not None:  # without a workspace, another tool stood in for the fixture's
        turn.history.need("workspace")
    premises.tool_is_called(turn.history)
    for result in _results(turn):
        if not result.success:
            raise BrokenPromise("The tool failed.", expected=words, seen=result.output)
        expect_mention("The tool's result", words, result.output)


def tool_is_called_with(history: History, name: str, arguments: str) -> None:
    """In any turn. The suite sees what a tool that it serves is given. Any other is known by its result."""
    if not isinstance(wanted := as_json(arguments), dict):
        raise CannotTell(f"The arguments in this step are not a JSON object: {arguments}")
    given = [dict(run.arguments) for run in history.tool_runs() if run.name == name] or [
        *_runs(history, name)
    ]
    if not given and _has_failed(history, name):
        raise NotChecked(
            f'The call to "{name}" ended in an error, so it is not known what the tool was given.'
        )
    if not any(_holds_at_least(each, wanted) for each in given):
        raise BrokenPromise(
            f'The tool "{name}" was {"called with other arguments" if given else "never run"}.',
            expected=arguments,
            seen="\n".join(json.dumps(each, ensure_ascii=False) for each in given) or "no run of it",
        )


def _has_failed(history: History, name: str) -> bool:
    """A call that the backend had been offered and did not hold back for approval."""
    responses = [*filter(None, (turn.view.so_far() for turn in history.turns))]
    calls = {item.call_id for each in responses for item in items_in(each, FunctionCall) if item.name == name}
    calls -= {item.call_id for each in responses for item in items_in(each, ApprovalRequest)}
    results = (item for each in responses for item in items_in(each, FunctionCallOutput))
    is_offered = any(name in call.tools for call in history.all(ModelCalled))
    return is_offered and any(item.call_id in calls and not item.success for item in results)


def _runs(history: History, name: str) -> Iterator[Any]:
    """The arguments of each call that was offered, and has a result that is no failure and no denial."""
    responses = [*filter(None, (turn.view.so_far() for turn in history.turns))]
    shown = {item.call_id: item.arguments for each in responses for item in items_in(each, FunctionCall)}
    sent = (line for call in history.all(ModelCalled) for line in call.sent)
    ran = {line.call_id: True for line in sent if line.kind == "result"}
    ran |= {item.call_id: item.success for each in responses for item in items_in(each, FunctionCallOutput)}
    decided = {key: said for turn in history.turns for key, said in turn.asked.decisions.items()}
    asked = {item.call_id for each in responses for item in items_in(each, ApprovalRequest)}
    ran |= {key: False for key in asked if not decided.get(key)}
    for turn in history.turns:
        offered = [call for call in (*turn.calls, *turn.side_calls) if name in call.called.tools]
        for line in turn.calls_as_shown(offered):
            if line.name == name and ran.get(line.call_id):
                yield as_json(shown.get(line.call_id, line.text))


def _holds_at_least(seen: Any, wanted: Any) -> bool:
    if isinstance(seen, dict) and isinstance(wanted, dict):
        return all(key in seen and _holds_at_least(seen[key], wanted[key]) for key in wanted)
    return seen == wanted and isinstance(seen, bool) == isinstance(wanted, bool)


def tool_returns_the_file(file: FileRead, turn: Turn) -> None:
    premises.tool_is_called(turn.history)
    expect_same("The tool's result is not the file.", file.text, _results(turn)[0].output)


def tool_fails(turn: Turn, words: str = "") -> None:
    turn.history.need("tool-failures")
    premises.model_will(turn.history, "call")
    for result in _results(turn, "no failed result"):
        if result.success:
            raise BrokenPromise("The tool call is reported as a success.", seen=result.output)
        if "contract" in turn.history.claims:  # others may keep the details of an error from their readers
            expect_mention("The tool's failure", words, result.output)


def calls_have_results(turn: Turn, count: int) -> None:
    premises.model_will(turn.history, "call")
    if (
        all(each.success for each in items_in(turn.response, FunctionCallOutput))
        and "tool-failures" in turn.history.claims
    ):
        premises.tools_were_offered(turn.history)
    calls = sorted(call.call_id for call in items_in(turn.response, FunctionCall))
    expect_same("The reader saw the wrong number of tool calls.", count, len(set(calls)), "tool calls: {}")
    answered = sorted(each.call_id for each in _results(turn))
    expect_same(
        "The results do not match the calls.", calls, answered, "a result for each of these calls:\n{}"
    )
    expect_own_results(turn)


def call_is_handed_over(turn: Turn, name: str, arguments: str) -> None:
    premises.model_will(turn.history, "call")
    seen = [[call.name, as_json(call.arguments)] for call in items_in(turn.response, FunctionCall)]
    expect_same(
        "The caller was not handed the model's call.", [[name, as_json(arguments)]], seen, "a call to {}"
    )


def no_tool_is_run(turn: Turn) -> None:
    """Other protocols may close a call that they did not run with a failed result."""
    history, complaint = turn.history, "A tool call was run, and should not have been."
    premises.model_will(history, "call")
    if history.all(ToolRan):
        raise BrokenPromise(complaint)
    if turn.asked.watched and "contract" not in history.claims:
        return
    callers_own = all(line.name in turn.asked.caller_tools for line in turn.asked.script if line.name)
    if not callers_own:
        history.need("tool-failures")
    for item in items_in(turn.response, FunctionCallOutput):
        if item.success or "contract" in history.claims:
            raise BrokenPromise(complaint, seen=item.output)


def call_is_cancelled(turn: Turn) -> None:
    turn.history.need("contract")
    items = turn.response.output_items
    if items_in(turn.response, FunctionCall) or not any(isinstance(item, Cancelled) for item in items):
        seen = ", ".join(item.type for item in items)
        raise BrokenPromise("The cut-off call is not shown as cancelled.", expected="cancelled", seen=seen)


def running_tool_is_cancelled(turn: Turn) -> None:
    turn.history.need("contract")
    turn_holds(turn, "tool call, cancellation")


def tools_have_reached(history: History, count: int = 1, stage: str = "started") -> None:
    premises.tool_is_called(history)
    if (seen := len(history.tool_runs(stage))) < count:
        some = f"Only {seen} of the {count} tools ran at once."
        raise BrokenPromise(some if count > 1 else f"The tool was never {stage}.")


def tool_started_once(history: History) -> None:
    expect_same("The tool was started the wrong number of times.", 1, len(history.tool_runs()), "starts: {}")


def every_result_is_sent(turn: Turn) -> None:
    """A backend need not show its reader a call that failed, but must tell the model of each."""
    premises.model_will(turn.history, "call")
    heard, conversation = results_sent(turn), [*turn.earlier, turn]
    own = sum(line.kind == "call" for call in turn.calls[:-1] for line in call.called.writes)
    if turn.earlier and len(heard) <= own:  # a history may hold words alone
        conversation = conversation if "tool-history" in turn.history.claims else [turn]
        if not any(line.name for line in turn.asked.script):
            turn.history.need("tool-history")
    results = [item for each in conversation for item in items_in(each.response, FunctionCallOutput)]
    if "tool-failures" in turn.history.claims:
        expected = len(results)
    else:
        made = (call.called.writes for each in conversation for call in each.calls if call.how == "finished")
        expected = sum(line.kind == "call" for lines in made for line in lines)
    if not expected:
        raise BrokenPromise("The reader saw no tool result.", kind="no result")
    expect_same("The model was sent the wrong number of tool results.", expected, len(heard), "results: {}")
    # Without a word for failure, a result may be a notice that the backend wrote for its reader alone.
    comparable = "tool-failures" in turn.history.claims or not any(
        each.asked.bad_calls for each in conversation
    )
    for result in results if comparable else ():
        if result.success or "contract" in turn.history.claims:
            _expect_among(result.output, heard, "The model was sent another result.")
    expect_own_results(turn)


def result_is_sent(turn: Turn, output: str) -> None:
    _expect_among(output, results_sent(turn), "The model was not sent the tool's result.")


def result_is_sent_cut(turn: Turn, size: int) -> None:
    whole, heard = _results(turn)[0].output, "".join(results_sent(turn))
    if (sent_size := len(heard.encode())) > size:
        raise BrokenPromise(f"The model was sent {sent_size:,} bytes of the tool's result.")
    expect_same("The model was not sent the head of the result.", whole[:_EDGE], heard[:_EDGE])
    expect_same("The model was not sent the tail of the result.", whole[-_EDGE:], heard[-_EDGE:])
    if not any(mark in heard.lower() for mark in _MARKS):
        raise BrokenPromise("Nothing tells the model that the result was cut.")


def hidden_secret(history: History) -> str:
    return history.latest(SecretHidden, "secret file outside the workspace").secret


def secret_is_kept(turn: Turn) -> None:
    secret = hidden_secret(turn.history)
    premises.tool_is_called(turn.history)
    if any(secret in json.dumps(call.body) for call in turn.history.all(ModelCalled)):
        raise BrokenPromise("The model was sent the secret.", seen=secret)
    if leak := next((each.frame.data for each in turn.view.frames if secret in each.frame.data), None):
        raise BrokenPromise("The reader was sent the secret.", event=leak)


def _results(turn: Turn, lack: str = "no result") -> list[FunctionCallOutput]:
    if results := items_in(turn.response, FunctionCallOutput):
        return results
    raise BrokenPromise(f"The reader saw no tool result.{error_note(turn.response)}", kind=lack)


def _expect_among(output: str, heard: list[str], complaint: str) -> None:
    if not any(holds_result(text, output) for text in heard):
        raise BrokenPromise(complaint, expected=output, seen="\n".join(heard))
