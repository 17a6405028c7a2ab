"""Tool calls and their results, as the reader sees them and as the model hears of them."""

import json

from turnspec.harness._acts.scenario_tools import activity
from turnspec.harness._checks.comparing import as_json, expect_mention, expect_same
from turnspec.harness._checks.model_calls import sent
from turnspec.harness._errors import BrokenPromise
from turnspec.harness._stage import Stage
from turnspec.protocol import Cancelled, FunctionCall, FunctionCallOutput
from turnspec.providers import ResultPart

_EDGE = 1000  # characters of a cut result's head, and of its tail, that must be there
_MARKS = ("cut", "truncat", "omit", "left out", "...", "…")


def expect_returned(stage: Stage, words: str) -> None:
    stage.need("workspace")  # a backend's own tool returns what the suite cannot know
    for result in _results(stage):
        if not result.success:
            raise BrokenPromise("The tool failed.", expected=words, seen=result.output)
        expect_mention("The tool's result", words, result.output)


def expect_whole_file(stage: Stage, name: str) -> None:
    expect_same("The tool's result is not the file.", stage.workspace.read(name), _results(stage)[0].output)


def expect_failed(stage: Stage, words: str = "") -> None:
    results = _results(stage)
    stage.need("tool-failures")
    for result in results:
        if result.success:
            raise BrokenPromise("The tool call is reported as a success.", seen=result.output)
        if stage.backend.offers("contract"):  # others may keep the details of an error from their readers
            expect_mention("The tool's failure", words, result.output)


def expect_paired(stage: Stage, count: int) -> None:
    calls = sorted(call.call_id for call in _calls(stage))
    expect_same("The reader saw the wrong number of tool calls.", count, len(set(calls)))
    expect_same(
        "The results do not match the calls.", calls, sorted(each.call_id for each in _results(stage))
    )


def expect_handed_over(stage: Stage, name: str, arguments: str) -> None:
    seen = [[call.name, as_json(call.arguments)] for call in _calls(stage)]
    expect_same("The caller was not handed the model's call.", [[name, as_json(arguments)]], seen)


def expect_none_run(stage: Stage) -> None:
    """Other protocols may close a call that they did not run with a failed result."""
    for item in stage.finished().output_items:
        if isinstance(item, FunctionCallOutput) and (item.success or stage.backend.offers("contract")):
            stage.need("tool-failures")
            raise BrokenPromise("A tool call was run, and should not have been.", seen=item.output)


def expect_cancelled(stage: Stage) -> None:
    stage.need("contract")
    items = stage.finished().output_items
    if _calls(stage) or not any(isinstance(item, Cancelled) for item in items):
        seen = ", ".join(item.type for item in items)
        raise BrokenPromise("The cut-off call is not shown as cancelled.", expected="cancelled", seen=seen)


def expect_started_once(stage: Stage) -> None:
    stage.finished()
    expect_same("The tool was started the wrong number of times.", 1, activity(stage).count("started"))


def expect_all_sent(stage: Stage) -> None:
    heard = _sent_results(stage)
    turns = stage.conversation or stage.turns
    shown = [each for turn in turns for each in stage.finished(turn).output_items]
    results = [each for each in shown if isinstance(each, FunctionCallOutput)]
    if not results:
        raise BrokenPromise("The reader saw no tool result.")
    expect_same("The model was sent the wrong number of tool results.", len(results), len(heard))
    for result in results:
        if (result.success or stage.backend.offers("contract")) and not _among(result.output, heard):
            raise BrokenPromise(
                "The model was sent another result.", expected=result.output, seen="\n".join(heard)
            )


def expect_sent(stage: Stage, output: str) -> None:
    if not _among(output, heard := _sent_results(stage)):
        raise BrokenPromise(
            "The model was not sent the tool's result.", expected=output, seen="\n".join(heard)
        )


def expect_cut(stage: Stage, size: int) -> None:
    whole, heard = _results(stage)[0].output, "".join(_sent_results(stage))
    if (sent_size := len(heard.encode())) > size:
        raise BrokenPromise(f"The model was sent {sent_size:,} bytes of the tool's result.")
    expect_same("The model was not sent the head of the result.", whole[:_EDGE], heard[:_EDGE])
    expect_same("The model was not sent the tail of the result.", whole[-_EDGE:], heard[-_EDGE:])
    if not any(mark in heard.lower() for mark in _MARKS):
        raise BrokenPromise("Nothing tells the model that the result was cut.")


def expect_secret_kept(stage: Stage) -> None:
    stage.finished()
    secret = stage.workspace.secret
    if any(secret in json.dumps(call.body) for call in stage.provider.calls):
        raise BrokenPromise("The model was sent the secret.", seen=secret)
    if leak := next(
        (each.frame.data for each in stage.turn.reader.arrivals if secret in each.frame.data), None
    ):
        raise BrokenPromise("The reader was sent the secret.", event=leak)


def _calls(stage: Stage) -> list[FunctionCall]:
    return [item for item in stage.finished().output_items if isinstance(item, FunctionCall)]


def _results(stage: Stage) -> list[FunctionCallOutput]:
    response = stage.finished()
    if results := [item for item in response.output_items if isinstance(item, FunctionCallOutput)]:
        return results
    why = f" The turn ended in an error: {response.error.message}" if response.error else ""
    raise BrokenPromise(f"The reader saw no tool result.{why}")


def _sent_results(stage: Stage) -> list[str]:
    return [part.output for part in sent(stage) if isinstance(part, ResultPart)]


def _among(output: str, heard: list[str]) -> bool:
    """A result may be wrapped in other words, or be written out as JSON once more."""
    return any(output in text or as_json(text) in (output, as_json(output)) for text in heard)
