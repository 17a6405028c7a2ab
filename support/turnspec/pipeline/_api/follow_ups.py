"""What a submit means in its thread: the runs that it replaces, and the calls that it answers."""

from collections import Counter
from contextlib import suppress
from itertools import takewhile

from redis.exceptions import RedisError

from turnspec.pipeline._api.replies import ApiError
from turnspec.pipeline._api.runs import latest_runs, locate_run, unknown_run
from turnspec.pipeline._backend import Backend
from turnspec.pipeline._endings import take_over_and_end
from turnspec.pipeline._log.entries import RunRecord
from turnspec.pipeline._opening import Decided, Job
from turnspec.protocol import (
    ApprovalRequest,
    ApprovalResponse,
    Cancelled,
    FunctionCall,
    FunctionCallOutput,
    OutputItem,
    Response,
    SubmitRequest,
)


async def follow_up(backend: Backend, request: SubmitRequest, user: str) -> tuple[Job, int | None]:
    """Gives the job and its `replaces_from`. The caller has checked that the thread is not another user's."""
    if request.replaces is None:
        return Job(request=request, decided=await _check_answers(backend, request, None)), None
    place = await locate_run(backend, request.replaces)
    if place is None or place.record.user != user:
        raise unknown_run(request.replaces)
    if request.thread_id not in {None, place.record.thread_id}:
        raise ApiError(
            404, "unknown_run", f"There is no run {request.replaces} in thread {request.thread_id}."
        )
    found = await latest_runs(backend, place.record.thread_id, place.position + 1, 1, "full")
    if [run.id for run in found.runs] != [request.replaces]:
        message = f"Run {request.replaces} has been replaced already: read the thread again."
        raise ApiError(409, "already_replaced", message)
    job = Job(request=request.model_copy(update={"thread_id": place.record.thread_id}))
    await _check_answers(backend, job.request, place.position)
    replaced = found.runs[0]
    job.retired_call_ids = [item.call_id for item in replaced.output_items if isinstance(item, FunctionCall)]
    if request.prompt is None and not request.attachments and not request.tool_outputs:
        job.request.prompt = replaced.input if (replaced.input or "").strip() else None
        job.repeated = _opening_of(replaced)
    else:
        job.repeated = _answers_that_stand(replaced, request)
    # Taking in what that run replaced keeps the span whole, whichever of the two is stored first.
    return job, place.record.replaces_from or place.position


async def stop_replaced_runs(backend: Backend, record: RunRecord) -> None:
    """They have left the thread already. If this fails they run to their end, and the new run waits."""
    if record.replaces_from is None:
        return
    with suppress(RedisError):
        unended = await backend.log.unended_runs(record.thread_id)
        ahead = unended[: unended.index(record.run_id)] if record.run_id in unended else []
        for run_id in reversed(ahead):  # last first, so that ending one does not start the next
            if (logged := await backend.log.run(run_id)) and logged.position >= record.replaces_from:
                await take_over_and_end(backend.log, run_id, cancel=True)


def _opening_of(run: Response) -> list[OutputItem]:
    """What the model was given in this run, beside its prompt. An allowed call's output is among it."""
    given = takewhile(
        lambda item: item.origin == "user" or isinstance(item, FunctionCallOutput | Cancelled),
        run.output_items,
    )
    return [item for item in given if not isinstance(item, Cancelled)]


def _answers_that_stand(replaced: Response, edit: SubmitRequest) -> list[OutputItem]:
    """An edit takes back words and images. It cannot take back a decision, or what a tool has done."""
    changed = {given.call_id for given in edit.tool_outputs}
    return [
        item
        for item in _opening_of(replaced)
        if isinstance(item, ApprovalResponse | FunctionCallOutput) and item.call_id not in changed
    ]


async def _check_answers(backend: Backend, request: SubmitRequest, before: int | None) -> Decided | None:
    """Outputs and approvals must each answer an open call of the turn before, once."""
    if not request.tool_outputs and not request.approvals:
        return None
    latest = (
        (await latest_runs(backend, request.thread_id, before, 1, "summary")).runs
        if request.thread_id
        else []
    )
    items = latest[0].output_items if latest else []
    waiting, held = _open_calls(items)
    # Runs that were stored before ids were made unique may show one id on several calls.
    uses = Counter(item.call_id for item in items if isinstance(item, ApprovalRequest | ApprovalResponse))
    for given in request.tool_outputs:
        if given.call_id not in waiting:
            raise _unknown_call(given.call_id, "an unanswered")
        waiting.remove(given.call_id)
    allowed = []
    for decision in request.approvals:
        if (call := held.pop(decision.call_id, None)) is None:
            raise _unknown_call(decision.call_id, "a held")
        if decision.approved and uses[decision.call_id] > 1:
            message = f"callId {call.call_id[:128]} is on several calls, so none can be allowed: ask again."
            raise ApiError(400, "unknown_call_id", message)
        if decision.approved:
            allowed.append(call)
    return Decided(held_by=latest[0].id, allowed=allowed) if request.approvals else None


def _open_calls(items: list[OutputItem]) -> tuple[set[str], dict[str, ApprovalRequest]]:
    """By call id: the calls that wait for the caller's output, and those that wait for the reader."""
    waiting: set[str] = set()
    held: dict[str, ApprovalRequest] = {}
    for item in items:
        if isinstance(item, FunctionCall):
            waiting.add(item.call_id)
        elif isinstance(item, FunctionCallOutput | ApprovalRequest):
            waiting.discard(item.call_id)
        if isinstance(item, ApprovalRequest):
            held.setdefault(item.call_id, item)
    return waiting, held


def _unknown_call(call_id: str, kind: str) -> ApiError:
    message = f"callId {call_id[:128]} is not {kind} call of the thread's latest turn."
    return ApiError(400, "unknown_call_id", message)
