"""Judges a recorded conversation, link by link. No I/O.

what the model said = the live stream = the resumed stream = the stored response = the history sent next turn
"""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any

from benchmarks.soak._plan import FILES, Turn
from turnspec.harness import BrokenPromise
from turnspec.harness._checks.comparing import expect_same
from turnspec.harness._reading import Reading
from turnspec.protocol import (
    FunctionCall,
    FunctionCallOutput,
    Message,
    Reasoning,
    Response,
    SSEFrame,
    parse_event,
)
from turnspec.providers import CallPart, PromptPart, ResultPart, TextPart
from turnspec.replay import CallTool, ReceivedCall, Say

Line = tuple[str, str]  # a kind of thing said, and its text
_UNANSWERED = "This call was never answered."


def violations(
    thread: Sequence[Turn],
    calls: Mapping[str | None, list[ReceivedCall]],
    reopened: Sequence[Response],
    exposed: Collection[str],
) -> Iterator[str]:
    """The first broken link of each turn. `calls` are by prompt. `exposed` runs may have lost a worker."""
    history: list[Line] = []
    for turn, again in zip_longest(thread, reopened):
        if turn is None:
            yield f"{again.thread_id}: It holds a turn too many, {again.id}."
            continue
        history.append(("prompt", turn.prompt))
        try:
            _check_calls(calls.get(turn.prompt, []), history)
            live = _hydrated(turn, turn.live, "live")
            _check_ending(turn, live, may_be_lost=turn.run_id in exposed)
            _check_words(turn, live)
            _check_resumed(turn, live)
            _expect_same_turn("The stored response", live, turn.stored)
            _expect_same_turn("The turn in the reopened thread", live, again)
        except BrokenPromise as broken:
            yield f"{turn.run_id}: {broken}"
        if turn.stored:
            history += [line for line in _lines(turn.stored) if line[0] != "reasoning" and line[1]]


def _hydrated(turn: Turn, frames: list[SSEFrame], which: str) -> Response:
    reading = Reading(turn.run_id, lambda frame: [event] if (event := parse_event(frame.data)) else [])
    for frame in frames:
        reading.take(frame, 0)
    response = reading.reducer.snapshot()
    if response is None or not reading.reducer.ended:
        raise BrokenPromise(f"The {which} stream has no ending.")
    logged = _logged(frames)
    for ids, mark in ((logged, ""), (frames[len(logged) :], "s")):
        numbers = [f"{mark}{number}" for number in range(1, len(ids) + 1)]
        expect_same(f"The {which} stream skips an event.", numbers, [frame.id for frame in ids])
    for item in response.output_items if logged == frames else ():
        if isinstance(item, Message | Reasoning):
            streamed = "".join(reading.streamed.get(item.id, ()))
            expect_same(f"The {which} stream's deltas do not add up to its text.", item.content, streamed)
    return response


def _logged(frames: list[SSEFrame]) -> list[SSEFrame]:
    """The rest were rebuilt from the store, for a reader who came back after the log had expired."""
    return [frame for frame in frames if not frame.id.startswith("s")]


def _check_ending(turn: Turn, live: Response, *, may_be_lost: bool) -> None:
    allowed = [] if turn.holds else ["completed"]
    allowed += ["aborted"] * (turn.cancel_after is not None) + ["worker_lost"] * may_be_lost
    if (ending := live.error.code if live.error else live.status) not in allowed:
        raise BrokenPromise("Nothing explains how it ended.", expected=" or ".join(allowed), seen=ending)


def _check_words(turn: Turn, live: Response) -> None:
    said: list[Line] = []
    for reply in turn.replies:
        paths = [json.loads(part.arguments)["filePath"] for part in reply.parts if isinstance(part, CallTool)]
        said += [
            ("call", part.arguments)
            if isinstance(part, CallTool)
            else ("message" if isinstance(part, Say) else "reasoning", part.text)
            for part in reply.parts
        ]
        said += [("result", FILES[path]) for path in paths]
    seen = _lines(live)
    if live.status != "completed":
        said = said[: len(seen)]
        if said and said[-1][0] in {"message", "reasoning"}:
            said[-1] = (said[-1][0], said[-1][1][: len(seen[-1][1])])
    _expect_same_lines("The live stream is not what the model said.", said, seen)


def _check_resumed(turn: Turn, live: Response) -> None:
    _expect_same_turn("The resumed stream", live, _hydrated(turn, turn.resumed, "resumed"))
    for first, second in zip(_logged(turn.live), _logged(turn.resumed), strict=False):
        expect_same(f"Two readers were sent different events as number {first.id}.", first.data, second.data)


def _check_calls(calls: list[ReceivedCall], history: list[Line]) -> None:
    for call in calls:
        if call.refusal:
            raise BrokenPromise(f"The provider refused a call: {call.refusal}")
        if not call.done.is_set():
            raise BrokenPromise("A call to the model was left open.")
    if calls:
        _expect_same_lines("The history is not the earlier turns.", history, list(_sent(calls[0])))


def _lines(response: Response) -> list[Line]:
    lines: list[Line] = []
    for item in response.output_items:
        if isinstance(item, Message | Reasoning):
            lines.append((item.type, item.content))
        elif isinstance(item, FunctionCall):
            lines.append(("call", item.arguments))
        elif isinstance(item, FunctionCallOutput):
            lines.append(("result", item.output))
    return lines


def _sent(call: ReceivedCall) -> Iterator[Line]:
    """Leaves out thinking, which only its own model is sent, and the failure given to an unanswered call."""
    for part in call.conversation:
        if isinstance(part, PromptPart) or (isinstance(part, TextPart) and part.kind == "message"):
            yield part.kind, part.text
        elif isinstance(part, CallPart):
            yield "call", json.dumps(json.loads(part.arguments))
        elif isinstance(part, ResultPart) and part.output != _UNANSWERED:
            yield "result", part.output


def _expect_same_lines(message: str, expected: list[Line], seen: list[Line]) -> None:
    for one, other in zip_longest(expected, seen, fillvalue=("nothing",)):
        expect_same(message, ": ".join(one), ": ".join(other))


def _expect_same_turn(subject: str, live: Response, other: Response | None) -> None:
    if other is None:
        raise BrokenPromise(f"{subject} is missing.")
    seen: dict[str, Any] = other.model_dump()
    for name, value in live.model_dump().items():
        expect_same(f"{subject} differs from the live stream in its {name}.", value, seen[name])
