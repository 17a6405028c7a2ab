"""How a run begins: what is handed to a worker, and the events that are logged with the submit itself."""

from pydantic import BaseModel

from turnspec.pipeline._log.entries import RunRecord, milliseconds
from turnspec.protocol import FunctionCallOutput, ItemDone, ItemStart, ResponseStart, SubmitRequest
from turnspec.protocol._events import Payload


class Job(BaseModel):
    request: SubmitRequest
    logged: int  # events already in the log


def caller_outputs(request: SubmitRequest) -> list[FunctionCallOutput]:
    return [
        FunctionCallOutput(id=str(number), call_id=given.call_id, output=given.output, success=True)
        for number, given in enumerate(request.tool_outputs, 1)
    ]


def opening_events(record: RunRecord, request: SubmitRequest) -> list[Payload]:
    start = ResponseStart(
        response_id=record.run_id,
        turn_id=record.turn_id,
        thread_id=record.thread_id,
        agent_id=request.agent_id,
        model_id=record.model,
        provider_id=record.provider_id,
        created_at=milliseconds(),
        input=request.prompt,
    )
    events: list[Payload] = [start]
    for item in caller_outputs(request):
        events += [
            ItemStart(item_id=item.id, item_type=item.type),
            ItemDone(item_id=item.id, final_item=item),
        ]
    return events
