"""Paired: every tool call has its own result, and the tool ran at most once."""

from collections import Counter
from collections.abc import Iterable, Iterator

from turnspec.harness.checks.comparing import as_json, holds_result
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.history import History, Turn
from turnspec.harness.history._turn import lines_of
from turnspec.harness.history.facts import Line


def paired(history: History) -> None:
    for turn in history.turns:
        if turn.view.ended:
            _expect_one_result_each(turn)
            expect_own_results(turn)
    # An agent makes calls of its own, which only the reader's account shows.
    made = Counter(line.name for turn in history.turns for line in _calls_made(turn))
    started = Counter(fact.name for fact in history.tool_runs())
    for name, times in started.items():
        if times > made[name]:
            raise BrokenPromise(
                f'The tool "{name}" ran {times} times, though it was called {made[name]}.', kind="ran again"
            )
    if not ({"tools", "caller-tools"} & {*history.claims}):
        history.need("tools")


def expect_own_results(turn: Turn) -> None:
    """Fails only where a result is plainly another call's, since one may be cut or reworded."""
    shown = list(_pairs(lines_of(turn.response)))
    heard = list(_pairs(turn.calls[-1].called.sent)) if turn.calls else []
    known = {repr(as_json(arguments)): words for arguments, words in turn.asked.known_results.items()}
    for who, pairs in {"reader": shown, "model": heard}.items():
        for call, result in pairs:
            own = known.get(repr(as_json(call.text)))
            if own and own not in result.text and any(words in result.text for words in known.values()):
                raise _swapped(who, call, own, result)
    outputs = {call.call_id: result.text for call, result in shown}
    for call, result in heard:
        own = outputs.get(call.call_id)
        differs = own is not None and not holds_result(result.text, own)
        if differs and as_json(result.text) in map(as_json, outputs.values()):
            raise _swapped("model", call, own, result)


def _swapped(who: str, call: Line, own: str | None, result: Line) -> BrokenPromise:
    message = f"The {who} was given another call's result for the tool call {call.call_id}."
    return BrokenPromise(message, expected=own, seen=result.text, kind="swapped")


def _expect_one_result_each(turn: Turn) -> None:
    lines = lines_of(turn.response)
    calls = Counter(line.call_id for line in lines if line.kind == "call")
    results = Counter(line.call_id for line in lines if line.kind == "result")
    earlier = {line.call_id for each in turn.earlier for line in _calls_made(each)}
    for call_id, count in (calls | results).items():
        if count > 1:
            raise BrokenPromise(
                f"The tool call {call_id}, or its result, was shown {count} times.", kind="repeated"
            )
        if call_id not in calls and call_id not in earlier:
            raise BrokenPromise(
                f"The reader was shown a result for {call_id}, and never that call.", kind="no call"
            )
    # Once the model has been called again, each call before has been dealt with. A failed one may go unshown.
    finished = (call for call in turn.calls[:-1] if call.how == "finished")
    dealt_with = {line.call_id for line in turn.calls_as_shown(finished)}
    if turn.completed and ("tool-failures" in turn.history.claims or not turn.asked.bad_calls):
        for call_id in (calls.keys() & dealt_with) - results.keys():
            raise BrokenPromise(
                f"The tool call {call_id} is left without a result, as if it were still running.",
                kind="no result",
            )


def _calls_made(turn: Turn) -> list[Line]:
    if any(call.called.writes for call in turn.calls):
        return turn.calls_as_shown(turn.calls)
    return [line for line in lines_of(shown) if line.kind == "call"] if (shown := turn.view.so_far()) else []


def _pairs(lines: Iterable[Line]) -> Iterator[tuple[Line, Line]]:
    calls: dict[str, Line] = {}
    for line in lines:
        if line.kind == "call":
            calls[line.call_id] = line
        elif line.kind == "result" and line.call_id in calls:
            yield calls[line.call_id], line
