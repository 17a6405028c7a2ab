"""Reading a stream as `[frames]` describes it."""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from turnspec.harness.drivers.custom.description import Frames
from turnspec.harness.drivers.custom.requests import values_in
from turnspec.harness.drivers.driver import Run
from turnspec.harness.drivers.json_events import FINISH_REASONS, Json, JsonEvents, as_text, message_of
from turnspec.harness.drivers.narrator import Events, Narrator
from turnspec.harness.drivers.searching import search, searchable, words_at
from turnspec.protocol import ProtocolError, SSEFrame, Usage

_HALF_A_CHARACTER = re.compile("[\ud800-\udbff]\\Z")  # the next frame has it whole


class DescribedEvents(JsonEvents):
    def __init__(self, run: Run, frames: Frames, keep: Callable[[Json], None]) -> None:
        super().__init__(run)
        self._run, self._frames, self._keep = run, frames, keep
        self._places = frames.keep | ({"threadId": frames.conversation} if frames.conversation else {})
        self._said: defaultdict[tuple[bool, str], list[str]] = defaultdict(list)
        self._item, self._thinking = "", False
        self._calls: set[str] = set()
        self._facts: Json = {}

    @property
    def said(self) -> str:
        return "".join(
            "".join(pieces) for (is_thinking, _), pieces in [*self._said.items()] if not is_thinking
        )

    def read(self, frame: SSEFrame) -> Events:
        frames, document = self._frames, searchable(frame)
        if not self._is_ours(search(frames.belongs_to, document)):
            return
        self._keep(values_in(document, self._places))
        if error := search(frames.error, document):
            yield from self.tell.fail(frame.data if error is True else message_of(error))
            return
        for name in ("prompt_tokens", "completion_tokens", "finish_reason"):
            if (found := search(getattr(frames, name), document)) not in (None, ""):
                self._facts[name] = found
        is_ending = bool(search(frames.ending, document))
        yield from self._words(document, frame.data * (is_ending and frames.ending != frames.text))
        yield from self._tools(document)
        if search(frames.stopped, document):
            yield from self.tell.abort()
        elif is_ending:
            yield from self._finish()

    def closed(self) -> Events:
        if self._frames.ending is None:
            yield from self._finish()
        elif self._run.was_stopped:
            yield from self.tell.abort()

    def _is_ours(self, owner: Any) -> bool:
        run = self._run
        return owner in (None, "") or str(owner) in map(str, (run.run_id, run.thread_id, *run.kept.values()))

    def _words(self, document: Json, bare_ending: str) -> Events:
        frames = self._frames
        self._item = str(search(frames.item, document) or self._item)
        for is_thinking, place, place_of_all in (
            (True, frames.thinking, frames.thinking_so_far),
            (False, frames.text, frames.text_so_far),
        ):
            words, pieces = words_at(place, document), self._said[is_thinking, self._item]
            if so_far := _HALF_A_CHARACTER.sub("", words_at(place_of_all, document) or ""):
                if not so_far.startswith(shown := "".join(pieces)):
                    raise ProtocolError("The answer so far does not begin with the words already shown")
                words, pieces[:] = so_far.removeprefix(shown), [shown]
            # An ending such as [DONE] travels as bare text does, and is no part of the answer.
            if words and words != bare_ending:
                if is_thinking != self._thinking:
                    self._thinking = is_thinking
                    yield from self.tell.end_text()
                pieces.append(words)
                yield from (self.tell.think if is_thinking else self.tell.say)(words)

    def _tools(self, document: Json) -> Events:
        calls, held = (
            entries(search(place, document)) for place in (self._frames.tool_call, self._frames.approval)
        )
        self._calls.update(str(call["id"]) for call in calls)
        calls += [call for call in held if str(call["id"]) not in self._calls]
        yield from tell_tools(self.tell, calls, entries(search(self._frames.tool_result, document)))
        for call in held:
            yield from self.tell.ask_approval(*_call(call))

    def _finish(self) -> Events:
        if self._run.was_stopped and not self._frames.stopped:
            return self.tell.abort()
        facts, usage = self._facts, None
        if "prompt_tokens" in facts or "completion_tokens" in facts:
            usage = Usage.of(facts.get("prompt_tokens", 0), facts.get("completion_tokens", 0))
        reason = str(facts.get("finish_reason", "")).replace("-", "_")
        return self.tell.finish(FINISH_REASONS.get(reason, reason) or None, usage)


def entries(found: Any) -> list[Any]:
    """An expression may give one thing, or a list of them."""
    return [*found] if isinstance(found, list) else [found] if found else []


def tell_tools(tell: Narrator, calls: list[Json], results: list[Json]) -> Events:
    for call in calls:
        yield from tell.call(*_call(call))
    for result in results:
        yield from tell.result(str(result["id"]), as_text(result["output"]), success=not result.get("failed"))


def _call(call: Json) -> tuple[str, str, str]:
    return str(call["id"]), call["name"], as_text(call["arguments"])
