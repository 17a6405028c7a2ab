"""One run, from its claim to its ending."""

import asyncio
import logging
from dataclasses import dataclass

from turnspec.pipeline._log.entries import RunRecord
from turnspec.pipeline._log.writer import Writer
from turnspec.pipeline._opening import Job
from turnspec.pipeline._transcriber import Transcriber
from turnspec.pipeline._worker.agent_turn import play_agent_turn
from turnspec.pipeline._worker.call_ids import CallIds
from turnspec.pipeline._worker.failures import for_readers
from turnspec.pipeline._worker.history import HistoryLoader
from turnspec.pipeline._worker.lease import Lease
from turnspec.pipeline._worker.model_turn import TurnContext, play_model_turn, run_allowed_calls
from turnspec.pipeline._worker.output import RunFailure, RunOutput, well_formed
from turnspec.pipeline._worker.tools import Toolbox
from turnspec.pipeline.settings import Settings
from turnspec.protocol import ErrorDetail, ResponseDone, ResponseError
from turnspec.protocol.events import Ending
from turnspec.providers.stream import ModelFactory, ProviderError

logger = logging.getLogger("turnspec")


@dataclass(frozen=True, slots=True)
class Runner:
    writer: Writer
    lease: Lease
    history: HistoryLoader
    models: ModelFactory
    toolbox: Toolbox
    settings: Settings

    async def run(self, record: RunRecord, position: int, job: Job, cut_off: asyncio.Timeout) -> None:
        """Always writes an ending, unless it is cancelled, which means that the run has another owner."""
        settings, request = self.settings, job.request
        transcriber = Transcriber(record, request.prompt, settings.max_tool_output_bytes)
        opening = job.opening()
        for item in opening:
            transcriber.add(item)
        writer = self.writer.open(record, job.logged)
        output = RunOutput(writer, transcriber, items=len(opening), max_item_bytes=settings.max_item_bytes)
        ending: Ending
        try:
            async with cut_off:
                history = []
                if request.thread_id:
                    history = await self.history.before(record.thread_id, position, opening)
                call_ids = CallIds(record.provider_id, history, job.retired_call_ids)
                turn = TurnContext(
                    request, history, transcriber, output, self.lease, self.toolbox, settings, call_ids
                )
                if job.decided:
                    await run_allowed_calls(turn, job.decided)
                reason = await self._play(record, turn)
            ending = ResponseDone(response_id=record.run_id, usage=output.usage, finish_reason=reason)
        except Exception as error:  # noqa: BLE001 - whatever went wrong, the run must end
            detail = _explain(record.run_id, error, stopped=cut_off.expired())
            ending = ResponseError(response_id=record.run_id, error=detail, usage=output.usage)
        output.close_open_items()
        output.write(ending)
        await output.flushed()

    async def _play(self, record: RunRecord, turn: TurnContext) -> str:
        if record.provider_id == "agent":
            await self.lease.confirmed()
            return await play_agent_turn(turn, record)
        return await play_model_turn(turn, self.models.create_adapter(record.provider_id, record.model))


def _explain(run_id: str, error: Exception, *, stopped: bool) -> ErrorDetail:
    if stopped:
        return ErrorDetail(
            code="worker_stopped", message="The worker was shut down before the turn was over."
        )
    if isinstance(error, RunFailure | ProviderError):
        logger.warning("Run %s failed with %s: %.700r", run_id, error.code, error.message)
        message = for_readers(error) if isinstance(error, ProviderError) else error.message
        return ErrorDetail(code=error.code, message=well_formed(message))
    logger.error("Run %s failed", run_id, exc_info=error)
    return ErrorDetail(
        code="internal_error", message="The turn failed in the worker, whose log has the cause."
    )
