"""Accepting a turn. Once the reply is 202, the run is in the log and will have an ending."""

import hashlib
import re
import secrets
from typing import Any
from uuid import uuid4

from fastapi import Request
from pydantic import ValidationError

from turnspec.pipeline._api.access import STREAM_PATH, new_salt, stream_token
from turnspec.pipeline._api.follow_ups import follow_up, stop_replaced_runs
from turnspec.pipeline._api.replies import ApiError, invalid
from turnspec.pipeline._api.runs import locate_run
from turnspec.pipeline._api.users import refuse_anothers_thread, unknown_thread
from turnspec.pipeline._backend import Backend
from turnspec.pipeline._log.entries import Envelope, RunRecord
from turnspec.pipeline._model_choice import Choice, complete
from turnspec.pipeline._opening import opening_events
from turnspec.pipeline.settings import Settings, reveal
from turnspec.protocol import Submission, SubmitRequest
from turnspec.providers.models import provider_of

_TRACEPARENT = re.compile(r"00-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}")
_DEEPEST_SCHEMA = 128  # pydantic reads 200 levels, and the worker's copy of a request is a few deeper


async def read_submit(request: Request, limit: int) -> SubmitRequest:
    too_large = f"The body is larger than the limit of {limit:,} bytes (TURNSPEC_MAX_BODY_BYTES)."
    if int(request.headers.get("content-length", 0)) > limit:
        raise ApiError(413, "body_too_large", too_large)
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise ApiError(413, "body_too_large", too_large)
    try:
        return SubmitRequest.model_validate_json(body.decode("utf-8-sig"), by_name=False)
    except UnicodeDecodeError as error:
        raise ApiError(400, "invalid_request", "The body is not UTF-8 text.") from error
    except ValidationError as error:
        raise invalid(error.errors(include_url=False)) from error


async def accept(backend: Backend, request: SubmitRequest, user: str, traceparent: str) -> Submission:
    _check_sizes(request, backend.settings.max_attachment_bytes)
    _check_depths(request)
    digest = hashlib.sha256(request.model_dump_json(exclude_defaults=True).encode()).hexdigest()[:32]
    while (accepted := await _try_to_accept(backend, request, digest, user, traceparent)) is None:
        pass
    return accepted


async def _try_to_accept(
    backend: Backend, request: SubmitRequest, digest: str, user: str, traceparent: str
) -> Submission | None:
    """None if the request was checked against a thread that has changed since."""
    settings = backend.settings
    is_follow_up = request.replaces or request.approvals or request.tool_outputs
    checked_at = await backend.log.position() if is_follow_up else None
    if request.thread_id:
        await refuse_anothers_thread(backend, request.thread_id, user)
    if request.run_id and (repeated := await _repeat(backend, request.run_id, digest, user)):
        return repeated
    try:
        job, replaces_from = await follow_up(backend, request, user)
    except ApiError:
        # This very submit, sent twice at once, may have just answered the calls or replaced the run.
        if request.run_id and (repeated := await _repeat(backend, request.run_id, digest, user)):
            return repeated
        raise
    request = job.request
    provider_id, model = await _choose_model(backend, request)
    if not _TRACEPARENT.fullmatch(traceparent):
        traceparent = f"00-{secrets.token_hex(16)}-{secrets.token_hex(8)}-01"
    record = RunRecord(
        run_id=request.run_id or str(uuid4()),
        thread_id=request.thread_id or str(uuid4()),
        turn_id=request.turn_id or str(uuid4()),
        provider_id=provider_id,
        model=model,
        fingerprint=digest + new_salt(),
        traceparent=traceparent,
        user=user,
        replaces_from=replaces_from,
    )
    envelope = Envelope(record.run_id, traceparent)
    entries = [envelope.entry(number, event) for number, event in enumerate(opening_events(record, job), 1)]
    job.logged = len(entries)
    outcome = await backend.log.submit(record, job.model_dump_json(), entries, checked_at)
    if outcome == "changed":
        return None
    if outcome == "foreign":
        raise unknown_thread(record.thread_id)
    if outcome == "full":
        message = f"The limit of {settings.max_waiting:,} waiting runs (TURNSPEC_MAX_WAITING) is reached."
        raise ApiError(429, "too_many_runs", message, {"retry-after": "1"})
    if outcome == "known" and (repeated := await _repeat(backend, record.run_id, digest, user)):
        return repeated
    await stop_replaced_runs(backend, record)
    return _submission(settings, record)


def _check_depths(request: SubmitRequest) -> None:
    for tool in request.tools:
        level: list[Any] = [tool.parameters]
        for _ in range(_DEEPEST_SCHEMA):
            inside = (it for each in level for it in (each.values() if isinstance(each, dict) else each))
            if not (level := [it for it in inside if isinstance(it, dict | list)]):
                break
        else:
            message = f"The parameters of {tool.name} are nested deeper than the limit of {_DEEPEST_SCHEMA}."
            raise ApiError(400, "invalid_request", message)


async def _repeat(backend: Backend, run_id: str, digest: str, user: str) -> Submission | None:
    if (run := await locate_run(backend, run_id)) is None:
        return None
    if run.record.user != user or not run.record.fingerprint.startswith(digest):
        raise ApiError(409, "run_id_taken", f"Run {run_id} was submitted with another body.")
    return _submission(backend.settings, run.record)


def _check_sizes(request: SubmitRequest, limit: int) -> None:
    for image in request.attachments:
        if image.size_bytes > limit:
            message = (
                f"{image.name} is larger than the limit of {limit:,} bytes (TURNSPEC_MAX_ATTACHMENT_BYTES)."
            )
            raise ApiError(413, "attachment_too_large", message)


async def _choose_model(backend: Backend, request: SubmitRequest) -> tuple[str, str]:
    settings, asked = backend.settings, Choice(request.provider_id, request.model)
    is_open = asked.model is None or not (asked.provider_id or provider_of(asked.model))
    threads = await _threads_model(backend, request.thread_id) if is_open and request.thread_id else None
    provider_id, model = complete(asked, threads, settings)
    if provider_id == "agent" and model not in settings.agents:
        names = ", ".join(settings.agents) or "none"
        raise ApiError(
            400, "unknown_agent", f"model must name an agent in TURNSPEC_AGENTS, which has: {names}."
        )
    if provider_id == "agent" and (request.tools or request.tool_outputs):
        message = "An agent can use only the pipeline's own tools: leave out tools and toolOutputs."
        raise ApiError(400, "invalid_request", message)
    if provider_id == "agent" and (request.attachments or request.approvals):
        raise ApiError(400, "invalid_request", "An agent takes neither attachments nor approvals.")
    if provider_id is None or model is None:
        raise ApiError(400, "unknown_provider", f"The provider of {model} is not known: give providerId.")
    return provider_id, model


async def _threads_model(backend: Backend, thread_id: str) -> Choice | None:
    unstored = await backend.log.unstored_runs(thread_id, before=None, limit=1)
    if unstored and (logged := await backend.log.run(unstored[0][0])):
        return Choice(logged.record.provider_id, logged.record.model)
    stored = await backend.store.thread(thread_id)
    return (
        Choice(stored.thread.provider_id, stored.thread.model_id)
        if stored and stored.thread.model_id
        else None
    )


def _submission(settings: Settings, record: RunRecord) -> Submission:
    key, run_id = reveal(settings.api_key), record.run_id
    url = STREAM_PATH + run_id + (f"?token={stream_token(key, run_id, record.fingerprint)}" if key else "")
    return Submission(run_id=run_id, thread_id=record.thread_id, turn_id=record.turn_id, stream_url=url)
