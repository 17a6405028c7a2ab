"""How a run begins: what is handed to a worker, and the events that are logged with the submit itself."""

from collections.abc import Iterator

from pydantic import BaseModel

from turnspec.pipeline._log.entries import RunRecord, milliseconds
from turnspec.protocol import (
    ApprovalRequest,
    ApprovalResponse,
    Attachment,
    FunctionCallOutput,
    ItemDone,
    ItemStart,
    OutputItem,
    ResponseStart,
    SubmitRequest,
)
from turnspec.protocol.events import Payload


class Decided(BaseModel):
    held_by: str  # the run whose held calls the request's approvals answer
    allowed: list[ApprovalRequest]


class Job(BaseModel):
    request: SubmitRequest
    logged: int = 0  # events already in the log
    decided: Decided | None = None
    repeated: list[OutputItem] = []  # what this run keeps of the opening of the run that it replaces
    retired_call_ids: list[str] = []  # of that run's calls, which a tab that is out of date may still answer

    def opening(self) -> list[OutputItem]:
        """The run's first items, which come from the caller and not from the model."""
        items = [*self.repeated, *_given(self.request)]
        return [item.model_copy(update={"id": str(number)}) for number, item in enumerate(items, 1)]


def _given(request: SubmitRequest) -> Iterator[OutputItem]:
    for given in request.tool_outputs:
        yield FunctionCallOutput(id="", call_id=given.call_id, output=given.output, success=True)
    for decision in request.approvals:
        call_id, reason = decision.call_id, decision.reason
        yield ApprovalResponse(id="", call_id=call_id, approved=decision.approved, reason=reason)
        if not decision.approved:
            denial = "The user denied this call, so it was not run." + (
                f" Their reason: {reason}" if reason else ""
            )
            yield FunctionCallOutput(id="", call_id=call_id, output=denial, success=False)
    for image in request.attachments:
        yield Attachment(
            id="",
            origin="user",
            name=image.name,
            media_type=image.media_type or "",
            size_bytes=image.size_bytes,
            data=image.data,
        )


def opening_events(record: RunRecord, job: Job) -> list[Payload]:
    start = ResponseStart(
        response_id=record.run_id,
        turn_id=record.turn_id,
        thread_id=record.thread_id,
        agent_id=job.request.agent_id,
        model_id=record.model,
        provider_id=record.provider_id,
        created_at=milliseconds(),
        input=job.request.prompt,
    )
    events: list[Payload] = [start]
    for item in job.opening():
        events += [
            ItemStart(item_id=item.id, item_type=item.type),
            ItemDone(item_id=item.id, final_item=item),
        ]
    return events
