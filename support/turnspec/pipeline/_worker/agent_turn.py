"""A turn with an agent: start its program, turn its messages into items, and see it gone."""

import asyncio
import base64
import json
import signal
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from turnspec.bridge import BridgeClosed, BridgeState, BridgeTransport, NDJSONProtocolError
from turnspec.bridge.errors import LineTooLong
from turnspec.bridge.pipes import BacklogFull
from turnspec.bridge.process import AgentProcess
from turnspec.bridge.states import MAX_IN_FLIGHT
from turnspec.pipeline._log.entries import RunRecord
from turnspec.pipeline._worker.agent_log import AgentLog, agent_environment
from turnspec.pipeline._worker.model_turn import TurnContext
from turnspec.pipeline._worker.output import RunFailure, well_formed
from turnspec.pipeline.settings import Settings
from turnspec.protocol import Attachment, FunctionCall
from turnspec.providers.transcript import CallPart, PromptPart, ResultPart, TextPart, Turn

_LONGEST_ERROR = 4096


async def play_agent_turn(turn: TurnContext, record: RunRecord) -> str:
    """Gives the finish reason."""
    settings, name = turn.settings, record.model
    log = AgentLog(record, settings)
    agent = _start(name, settings)
    bridge = BridgeTransport(
        agent.reader, agent.writer, max_line_bytes=settings.max_line_bytes, on_stray=log.stray
    )
    reason = "stopped"
    try:
        try:
            async with asyncio.timeout(settings.agent_seconds):
                await _Conversation(turn, bridge, log).hold(name)
        except Exception as error:
            reason = "deadline" if isinstance(error, TimeoutError) else "failed"
            raise
        finally:
            with suppress(NDJSONProtocolError, BacklogFull):  # it is over already, or not listening
                await bridge.send_cancel(reason)
            await agent.stop()
    except (RunFailure, TimeoutError, NDJSONProtocolError, BacklogFull) as error:
        log.stderr(agent.stderr_tail)
        code, message = _explain(error, agent, name, settings)
        raise RunFailure(code, log.without_secrets(message)[:_LONGEST_ERROR]) from error
    return "stop"


class _Conversation:
    def __init__(self, turn: TurnContext, bridge: BridgeTransport, log: AgentLog) -> None:
        self._turn, self._output, self._bridge, self._log = turn, turn.output, bridge, log
        self._slots = asyncio.Semaphore(MAX_IN_FLIGHT)
        self._deltas: list[str] = []
        self._message: str | None = None  # the item that deltas are going to

    async def hold(self, name: str) -> None:
        turn, bridge = self._turn, self._bridge
        await bridge.send_start(
            turn.request.prompt or "",
            turn.request.instructions or turn.settings.instructions,
            round(turn.settings.agent_seconds * 1000),
            {"id": name, "context_window_tokens": None, "max_output_tokens": turn.request.max_output_tokens},
            history=list(_history(turn.history)),
            tools=[tool.model_dump() for tool in turn.toolbox.specs_without_approval],
        )
        try:
            async with asyncio.TaskGroup() as tools:
                while bridge.state is not BridgeState.COMPLETE:
                    await self._take(await bridge.read_message_bounded(), tools)
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None

    async def _take(self, message: dict[str, Any], tools: asyncio.TaskGroup) -> None:
        kind, payload = message["type"], message["payload"]
        if kind == "delta":
            self._deltas.append(payload["text"])
            self._say(payload["text"])
        elif kind == "tool_request":
            tools.create_task(self._answer(message["id"], self._call(message["id"], payload)))
        elif kind == "collection_start":
            self._conclude(payload["markdown"], payload.get("warnings") or [])
            await self._bridge.send_collection_ready(message["id"])
        elif kind == "transfer":
            await self._attach(message["id"], payload)
        elif kind == "error":
            raise RunFailure(well_formed(payload["code"]), payload["message"])

    def _say(self, text: str) -> None:
        if text:
            self._message = self._message or self._output.start("message")
            self._output.add_text(self._message, text)

    def _end_message(self, warnings: Sequence[str] = ()) -> None:
        if self._message or warnings:
            self._output.end_text(self._message or self._output.start("message"), warnings=warnings)
            self._message = None

    def _conclude(self, markdown: str, warnings: list[str]) -> None:
        if markdown and well_formed(markdown) != well_formed("".join(self._deltas)):
            self._end_message()
            self._say(markdown)
        self._end_message(warnings)

    def _call(self, request_id: str, payload: dict[str, Any]) -> FunctionCall:
        self._end_message()
        arguments = well_formed(json.dumps(payload.get("parameters") or {}, ensure_ascii=False))
        self._output.check_size(len(arguments.encode()))
        call = FunctionCall(
            id=self._output.start("function_call", payload["tool"]),
            name=well_formed(payload["tool"]),
            arguments=arguments,
            call_id=well_formed(request_id),
        )
        self._output.finish(call)
        return call

    async def _answer(self, request_id: str, call: FunctionCall) -> None:
        ran = await self._turn.toolbox.run(call, self._output, self._slots)
        result, error = (ran.output, None) if ran.success else (None, ran.output)
        try:
            await self._bridge.send_tool_response(request_id, result, error)
        except LineTooLong:
            error = f"The output does not fit in a line of {_line_limit(self._turn.settings)}."
            await self._bridge.send_tool_response(request_id, None, error)

    async def _attach(self, transfer_id: str, payload: dict[str, Any]) -> None:
        refusal, body = None, b""
        try:
            body = base64.b64decode("".join(payload["data"].split()), validate=True)
            self._output.check_size(len(body))
        except ValueError:
            message = f'The agent\'s "transfer" of {payload["name"]!r} is refused in state COLLECTING.'
            raise NDJSONProtocolError(f"{message} Its payload.data must be base64.") from None
        except RunFailure as too_large:
            refusal = too_large.message
        if refusal := await self._bridge.send_transfer_ack(transfer_id, refusal):
            self._log.declined(payload["name"], refusal)
            return
        attachment = Attachment(
            id=self._output.start("attachment", payload["name"]),
            name=well_formed(payload["name"]),
            media_type=well_formed(payload["media_type"]),
            size_bytes=len(body),
            data=base64.b64encode(body).decode(),
        )
        self._output.finish(attachment)


def _history(turns: Sequence[Turn]) -> Iterator[dict[str, Any]]:
    """In the shape of the API's items. Reasoning is only for the model that wrote it."""
    for part in (part for turn in turns for part in turn.parts):
        if isinstance(part, PromptPart):
            yield {"type": "message", "role": "user", "content": part.text}
        elif isinstance(part, TextPart) and part.kind == "message" and part.text:
            yield {"type": "message", "role": "assistant", "content": part.text}
        elif isinstance(part, CallPart):
            yield {"type": "function_call", **part.model_dump(include={"call_id", "name", "arguments"})}
        elif isinstance(part, ResultPart):
            yield {"type": "function_call_output", **part.model_dump(exclude={"kind"})}


def _start(name: str, settings: Settings) -> AgentProcess:
    if (command := settings.agents.get(name)) is None:
        raise RunFailure("unknown_agent", f"The worker's TURNSPEC_AGENTS has no agent named {name}.")
    try:
        return AgentProcess(
            command,
            agent_environment(settings),
            max_line_bytes=settings.max_line_bytes,
            grace=settings.agent_grace_seconds,
        )
    except OSError as error:
        raise RunFailure(*_not_started(name, error.strerror)) from error


def _explain(error: Exception, agent: AgentProcess, name: str, settings: Settings) -> tuple[str, str]:
    if isinstance(error, RunFailure):
        return error.code, error.message
    if agent.start_failure:
        return _not_started(name, agent.start_failure)
    if isinstance(error, TimeoutError):
        limit = f"{settings.agent_seconds:g} s (TURNSPEC_AGENT_SECONDS)"
        return "agent_timeout", f"The agent {name} outlived its deadline of {limit}."
    if isinstance(error, BridgeClosed):
        return "agent_exited", f"The agent {name} {_departure(agent.exit_status)} before it sent complete."
    detail = str(error)
    if isinstance(error, BacklogFull):
        detail = f"It left {error} unread on its stdin."
    elif isinstance(error, LineTooLong):
        detail = f"{error.subject} It is longer than the limit of {_line_limit(settings)}."
    return "agent_protocol_error", f"The exchange with the agent {name} broke the protocol. {detail}"


def _not_started(name: str, cause: str | None) -> tuple[str, str]:
    return "agent_not_started", f"The command of the agent {name} (TURNSPEC_AGENTS) cannot be run: {cause}."


def _departure(status: int | None) -> str:
    if status is None:
        return "closed its stdout"
    if status < 0:
        return f"was killed by signal {-status} ({signal.strsignal(-status)})"
    return f"exited with status {status}"


def _line_limit(settings: Settings) -> str:
    return f"{settings.max_line_bytes:,} bytes (TURNSPEC_MAX_LINE_BYTES)"
