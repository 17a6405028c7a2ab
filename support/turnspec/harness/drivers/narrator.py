"""Tells a turn in turnspec's events, for drivers of protocols that have events of their own."""

import time
from collections.abc import Iterable, Iterator
from itertools import chain, count
from typing import Literal, cast

from turnspec.harness.drivers.driver import Run
from turnspec.protocol import (
    ApprovalRequest,
    ErrorDetail,
    FunctionCall,
    FunctionCallOutput,
    ItemDelta,
    ItemDone,
    ItemStart,
    Message,
    Payload,
    Reasoning,
    Reducer,
    Response,
    ResponseDone,
    ResponseError,
    ResponseStart,
    StreamEvent,
    TurnAborted,
    Usage,
)
from turnspec.protocol.reducer import OpenItem

Events = Iterator[Payload]


class Narrator:
    """One for each stream. Each method gives the events for one thing that the backend did.

    It starts the turn and its items as they are needed. Text with one `key` is one item, until it is ended.
    """

    def __init__(self, run: Run) -> None:
        self._run = run
        self._started = self.ended = False
        self._ids = map(str, count(1))
        self._open: dict[tuple[str, str], OpenItem] = {}
        self._halves: dict[tuple[str, str], str] = {}  # of a character whose other half is in the next delta

    def start(self) -> Events:
        if not self._started:
            self._started, run = True, self._run
            yield ResponseStart(
                response_id=run.run_id,
                turn_id=run.run_id,
                thread_id=run.thread_id,
                model_id=run.request.model or "",
                provider_id="",
                created_at=int(time.time() * 1000),
                input=run.request.prompt,
            )

    def say(self, text: str, key: str = "") -> Events:
        return self._text("message", text, key)

    def think(self, text: str, key: str = "") -> Events:
        return self._text("reasoning", text, key)

    def end_text(self, key: str | None = None) -> Events:
        """Without a key, it ends all the text that is open."""
        for place in [place for place in self._open if key in {None, place[1]}]:
            item = self._open.pop(place)
            shape = Message if item.type == "message" else Reasoning
            yield ItemDone(item_id=item.id, final_item=shape(id=item.id, content="".join(item.pieces)))

    def call(self, call_id: str, name: str, arguments: str) -> Events:
        return self._whole(FunctionCall(id=next(self._ids), call_id=call_id, name=name, arguments=arguments))

    def result(self, call_id: str, output: str, *, success: bool = True) -> Events:
        return self._whole(
            FunctionCallOutput(id=next(self._ids), call_id=call_id, output=output, success=success)
        )

    def ask_approval(self, call_id: str, name: str, arguments: str) -> Events:
        """A call that has already been shown now waits for the reader's approval."""
        return self._whole(
            ApprovalRequest(id=next(self._ids), call_id=call_id, name=name, arguments=arguments)
        )

    def finish(self, reason: str | None = None, usage: Usage | None = None) -> Events:
        if (
            usage
            and max(map(abs, (usage.prompt_tokens, usage.completion_tokens, usage.total_tokens))) > 2**63
        ):
            usage = None  # no count of tokens, and perhaps too long for Python to print
        return self._end(ResponseDone(response_id=self._run.run_id, finish_reason=reason, usage=usage))

    def fail(self, message: str) -> Events:
        error = ErrorDetail(code="backend_error", message=message)
        return self._end(ResponseError(response_id=self._run.run_id, error=error))

    def abort(self) -> Events:
        return self._end(TurnAborted(turn_id=self._run.run_id, reason="stopped"))

    def response(self, *told: Iterable[Payload]) -> Response:
        """The turn that these events make, as for `Driver.stored`. It is completed unless they end it."""
        reducer, numbers = Reducer(), count(1)
        for payload in chain(*told, self.finish()):
            if not reducer.ended:
                reducer.apply(event_of(payload, self._run.run_id, numbers))
        return cast("Response", reducer.snapshot())

    def _text(self, kind: Literal["message", "reasoning"], text: str, key: str) -> Events:
        yield from self.start()
        text = self._halves.pop((kind, key), "") + text
        if "\ud800" <= text[-1:] <= "\udbff":
            text, self._halves[kind, key] = text[:-1], text[-1]
        text = well_formed(text)
        if text == "":  # an item with no words is nothing that a reader sees
            return
        if (item := self._open.get((kind, key))) is None:
            item = self._open[kind, key] = OpenItem(next(self._ids), kind)
            yield ItemStart(item_id=item.id, item_type=kind)
        yield ItemDelta(item_id=item.id, delta_content=text)
        item.pieces.append(text)

    def _whole(self, item: FunctionCall | FunctionCallOutput | ApprovalRequest) -> Events:
        yield from self.start()
        yield from self.end_text("")  # text with no key of its own has no other way to end
        yield ItemStart(item_id=item.id, item_type=item.type)
        yield ItemDone(item_id=item.id, final_item=item)

    def _end(self, ending: Payload) -> Events:
        yield from self.start()
        yield from self.end_text()
        self.ended = True
        yield ending


def event_of(payload: Payload | StreamEvent, run_id: str, numbers: Iterator[int]) -> StreamEvent:
    if isinstance(payload, StreamEvent):
        return payload
    return StreamEvent(
        event_id=str(next(numbers)),
        timestamp=int(time.time() * 1000),
        trace_context={},
        run_id=run_id,
        type=payload.type,
        payload=payload,
    )


def well_formed(text: str) -> str:
    """As a browser shows it: the halves of a surrogate pair are joined, and a lone one is replaced."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
