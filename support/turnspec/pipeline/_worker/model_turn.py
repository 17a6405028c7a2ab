"""A turn with a model: call it, run the tools that it asks for, and call it again."""

import asyncio
import logging
import random
from contextlib import aclosing
from dataclasses import dataclass, field

from turnspec.pipeline._opening import Decided
from turnspec.pipeline._transcriber import KeptTurn, Transcriber
from turnspec.pipeline._worker.call_ids import CallIds
from turnspec.pipeline._worker.lease import Lease
from turnspec.pipeline._worker.output import RunFailure, RunOutput, well_formed
from turnspec.pipeline._worker.tools import Toolbox
from turnspec.pipeline.settings import Settings
from turnspec.protocol import ApprovalRequest, FunctionCall, SubmitRequest, Usage
from turnspec.providers.rejections import TOO_LONG
from turnspec.providers.stream import (
    CallStart,
    Finish,
    ModelEvent,
    ProviderError,
    StreamAdapter,
    TextDelta,
    TextEnd,
    TextStart,
)
from turnspec.providers.transcript import CallPart, ModelRequest, OpaquePart

_TOOLS_AT_ONCE = 16
_FIRST_BACKOFF_SECONDS, _LONGEST_BACKOFF_SECONDS, _LONGEST_RETRY_AFTER_SECONDS = 0.5, 8, 120
logger = logging.getLogger("turnspec")


@dataclass(frozen=True, slots=True)
class TurnContext:
    """What playing a turn takes, whether a model or an agent plays it."""

    request: SubmitRequest
    history: list[KeptTurn]  # cut down if the provider refuses it
    transcriber: Transcriber
    output: RunOutput
    lease: Lease
    toolbox: Toolbox
    settings: Settings
    call_ids: CallIds


class _Refused(Exception):
    """The provider refused what the request holds, before anything was shown."""

    def __init__(self, error: ProviderError) -> None:
        super().__init__(error.message)
        self.error = error


@dataclass(slots=True)
class _ModelCall:
    turn: TurnContext
    earlier_usage: Usage | None
    items: dict[int, str] = field(default_factory=dict)  # by the provider's block number
    begun: dict[str, list[str]] = field(default_factory=dict)  # items by call id, which may repeat
    opaque: list[OpaquePart] = field(default_factory=list)
    calls: list[FunctionCall] = field(default_factory=list)
    shown: bool = False
    reason: str | None = None

    async def play(self, adapter: StreamAdapter, request: ModelRequest) -> str:
        output = self.turn.output
        async with aclosing(adapter.stream(request)) as events:
            async for event in events:
                if type(event) is TextDelta:
                    output.add_text(self.items[event.block], event.text)
                else:
                    self._take(event)
        if self.reason is None:
            raise ProviderError(
                "provider_cut", "The model's stream ended before its answer did.", retryable=True
            )
        output.close_open_items()
        return self.reason

    def _take(self, event: ModelEvent) -> None:
        output = self.turn.output
        if isinstance(event, Usage):
            output.usage = self.earlier_usage + event if self.earlier_usage else event
            return
        if isinstance(event, OpaquePart):
            self.opaque.append(event)  # kept back, so that a call that is retried leaves nothing behind
            return
        for part in self.opaque:
            output.add_opaque(part.native)
        self.opaque, self.shown = [], True
        if isinstance(event, TextStart):
            self.items[event.block] = output.start(event.kind)
        elif isinstance(event, TextEnd):
            output.end_text(self.items[event.block], event.native)
        elif isinstance(event, CallStart):
            self.begun.setdefault(event.call_id, []).append(output.start("function_call", event.name))
        elif isinstance(event, CallPart):
            self._take_call(event)
        elif isinstance(event, Finish):
            self.reason = well_formed(event.reason)

    def _take_call(self, part: CallPart) -> None:
        output, begun = self.turn.output, self.begun.get(part.call_id)
        needs_approval = self.turn.toolbox.needs_approval(part.name)
        call = FunctionCall(
            id=begun.pop(0) if begun else output.start("function_call", part.name),
            name=well_formed(part.name),
            arguments=well_formed(part.arguments),
            call_id=self.turn.call_ids.assign(well_formed(part.call_id), needs_approval=needs_approval),
        )
        output.check_size(len(call.arguments.encode()))
        output.finish(call, part.native)
        self.calls.append(call)


async def play_model_turn(turn: TurnContext, adapter: StreamAdapter) -> str:
    """Gives the finish reason."""
    callers_tools = {tool.name for tool in turn.request.tools}
    slots = asyncio.Semaphore(_TOOLS_AT_ONCE)
    for _ in range(turn.settings.max_model_calls):
        reason, calls = await _call_with_what_fits(turn, adapter, callers_tools)
        if reason == "pause_turn":
            continue
        if reason != "tool_calls" or not calls:
            return reason
        held = [call for call in calls if call.name not in callers_tools and turn.toolbox.holds(call)]
        own = [call for call in calls if call.name not in callers_tools and call not in held]
        async with asyncio.TaskGroup() as tools:
            for call in own:
                tools.create_task(turn.toolbox.run(call, turn.output, slots))
        for call in held:
            asked = call.model_dump(include={"call_id", "name", "arguments"})
            turn.output.finish(ApprovalRequest(id=turn.output.start("approval_request", call.name), **asked))
        if held:
            return "approval_required"
        if len(own) < len(calls):
            return reason
    limit = f"{turn.settings.max_model_calls} model calls (TURNSPEC_MAX_MODEL_CALLS)"
    raise RunFailure("too_many_model_calls", f"The turn reached the limit of {limit}.")


async def run_allowed_calls(turn: TurnContext, decided: Decided) -> None:
    """Two decisions can be accepted at once. A thread's turns run in order, so only the first counts."""
    if not turn.history or turn.history[-1].run_id != decided.held_by:
        raise RunFailure("already_decided", "Another turn came first, so this one ran no held call.")
    slots = asyncio.Semaphore(_TOOLS_AT_ONCE)
    async with asyncio.TaskGroup() as tools:
        for held in decided.allowed:
            call = FunctionCall(id=held.id, name=held.name, arguments=held.arguments, call_id=held.call_id)
            tools.create_task(turn.toolbox.run(call, turn.output, slots, allowed=True))


async def _call_with_what_fits(
    turn: TurnContext, adapter: StreamAdapter, callers_tools: set[str]
) -> tuple[str, list[FunctionCall]]:
    """Nothing in an earlier turn may fail the thread for good, so a refusal is met with less history."""
    while True:
        request = _next_request(turn, callers_tools)
        try:
            return await _call_with_retries(turn, adapter, request)
        except _Refused as refused:
            if (less := _less_history(request, turn.history, refused.error.code)) is None:
                raise refused.error from None
            turn.history[:] = less
            logger.info("Trying again with less history after: %.700r", refused.error.message)


def _less_history(request: ModelRequest, history: list[KeptTurn], code: str) -> list[KeptTurn] | None:
    if code == TOO_LONG:
        # Only the provider can count tokens, so half the turns go each time.
        answers_calls = any(part.kind == "result" for part in request.turns[-1].parts[:1])
        spare = len(history) - answers_calls
        return history[(spare + 1) // 2 :] if spare > 0 else None
    # This model may read no images, or one may be damaged and its turn stopped before that was known.
    without_images = [earlier.without_images() for earlier in history]
    return without_images if without_images != history else None


def _next_request(turn: TurnContext, callers_tools: set[str]) -> ModelRequest:
    request = turn.request
    return ModelRequest(
        turns=[*turn.history, turn.transcriber.turn()],
        instructions=request.instructions or turn.settings.instructions,
        tools=[*(tool for tool in turn.toolbox.specs if tool.name not in callers_tools), *request.tools],
        max_output_tokens=request.max_output_tokens,
        reasoning_effort=request.reasoning_effort,
        thinking_budget=request.thinking_budget,
        temperature=request.temperature,
        max_call_bytes=turn.settings.max_item_bytes,
    )


async def _call_with_retries(
    turn: TurnContext, adapter: StreamAdapter, request: ModelRequest
) -> tuple[str, list[FunctionCall]]:
    retries = 0
    while True:
        await turn.lease.confirmed()
        call = _ModelCall(turn, turn.output.usage)
        try:
            return await call.play(adapter, request), call.calls
        except ProviderError as error:
            if error.code in {TOO_LONG, "provider_rejected"} and not (call.shown or error.retryable):
                raise _Refused(error) from error
            backoff = min(_FIRST_BACKOFF_SECONDS * 2**retries, _LONGEST_BACKOFF_SECONDS) * random.uniform(
                0.75, 1
            )
            wait = backoff if error.retry_after is None else error.retry_after
            hopeless = not error.retryable or wait > _LONGEST_RETRY_AFTER_SECONDS
            if call.shown or hopeless or retries == turn.settings.max_retries:
                raise
        retries += 1
        await asyncio.sleep(wait)
