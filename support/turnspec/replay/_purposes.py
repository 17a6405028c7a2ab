"""What a call is for, given the calls that have been answered before it in a scenario."""

import json
from contextlib import suppress

from turnspec.providers import PromptPart, TextPart
from turnspec.replay._reply import CallTool, ReceivedCall, Reply, Role, Say
from turnspec.replay._scripts import latest_prompts
from turnspec.replay._side_calls import SideCalls
from turnspec.replay.fixture import calls_made

_SHORTEST_QUOTE, _LONGEST_QUOTE = 8, 60


class Purposes:
    def __init__(self, side_calls: SideCalls) -> None:
        self._side_calls = side_calls
        self._latest: dict[str | None, ReceivedCall] = {}  # the last call for each question's answer
        self._handed_to: set[str | None] = set()  # the names, or instructions, of agents that took over

    def note_answer(self, call: ReceivedCall) -> None:
        before = self._latest.get(call.prompt)
        if before and call.instructions not in {None, before.instructions} and calls_made(call.conversation):
            self._handed_to.add(call.name or call.instructions)
        self._latest[call.prompt] = call

    def is_a_side_call(self, call: ReceivedCall) -> bool:
        side_calls, before = self._side_calls, self._latest.get(call.prompt)
        has_results, asked = calls_made(call.conversation), _asked(call)
        is_another_agent = before and not has_results and before.instructions != call.instructions
        if before and is_another_agent and asked in _handed_down(before):
            return True
        goes_on = has_results or (call.name or call.instructions) in self._handed_to
        if goes_on or (before and _tries_again(call, before)):
            return side_calls.is_known(call) and side_calls.recognises(call)
        if call.name and call.name not in side_calls.answering and asked != call.prompt:
            return True
        return side_calls.recognises(call)

    def role_of(self, call: ReceivedCall) -> Role:
        """Of a side call. The opening conversation is too short to have shown a summary or a sub-agent."""
        if call.rule is not None or self._side_calls.is_known(call):
            return "helper"
        sent = "\n".join(part.text for part in call.conversation if isinstance(part, PromptPart | TextPart))
        said = (part.text for each in self._latest.values() for part in _parts(each) if isinstance(part, Say))
        quotes = (text[:_LONGEST_QUOTE] in sent for text in said if len(text) >= _SHORTEST_QUOTE)
        if call.structure is None and any(quotes):
            return "summary"
        before = self._latest.get(call.question)
        return "sub-agent" if before and _handed_down(before) else "helper"


def _tries_again(call: ReceivedCall, before: ReceivedCall) -> bool:
    """After a failure, a backend may ask again with no instructions or tools, or of another model."""
    failed = not isinstance(before.answer, Reply) or before.answer.fault
    alike = call.name in {None, before.name} and call.structure in (None, before.structure)
    return bool(failed) and alike and _asked(call) in {_asked(before), call.prompt}


def _handed_down(call: ReceivedCall) -> list[object]:
    """What the tools that the call's answer began were given, which a sub-agent would be asked."""
    given: list[object] = [part.arguments for part in _parts(call) if isinstance(part, CallTool)]
    for arguments in [*given]:
        with suppress(ValueError, AttributeError, RecursionError):
            given += json.loads(str(arguments)).values()
    return given


def _parts(call: ReceivedCall) -> tuple[object, ...]:
    return call.answer.parts if isinstance(call.answer, Reply) and call.role != "via" else ()


def _asked(call: ReceivedCall) -> str:
    return next(iter(latest_prompts(call.conversation)), "")
