"""Requests that the backend may well refuse. The reply is kept for a later step to judge."""

import json
from typing import Any

import httpx

from turnspec.harness._drivers.contract import request_body
from turnspec.harness._stage import Stage

REPLY = "reply to a request"
_JSON = {"content-type": "application/json"}


def send(stage: Stage, request: httpx.Request) -> httpx.Response:
    """A stream that opens is not read, since it may never end."""
    reply = stage.api.http.send(request, stream=True)
    if not reply.headers.get("content-type", "").startswith("text/event-stream"):
        reply.read()
    reply.close()
    stage.timeline.note("reader", "note", f"{request.method} {request.url.path} gets {reply.status_code}")
    stage.keep(REPLY, reply)
    return reply


def submit_text(stage: Stage, body: str, **headers: str) -> None:
    api = stage.api
    send(stage, api.http.build_request("POST", api.path("submit"), content=body, headers=_JSON | headers))


def submit(stage: Stage, body: dict[str, Any], **headers: str) -> None:
    submit_text(stage, json.dumps(body), **headers)


def submit_again(stage: Stage, **changes: str) -> None:
    submit(stage, request_body(stage.turn.run) | changes)


def answer_call(stage: Stage, call_id: str) -> None:
    stage.finished()
    outputs = [{"callId": call_id, "output": "Done"}]
    submit(stage, {"threadId": stage.turn.run.thread_id, "toolOutputs": outputs})


def resume_after(stage: Stage, cursor: str) -> None:
    send(stage, stage.api.resume(stage.turn.run, cursor))


def resume_after_ending(stage: Stage) -> None:
    stage.finished()
    resume_after(stage, stage.turn.reader.reading.cursor)


def watch(stage: Stage, run_id: str) -> None:
    send(stage, stage.api.http.build_request("GET", stage.api.path("stream", runId=run_id)))


def list_conversations(stage: Stage, **headers: str) -> None:
    send(stage, stage.api.http.build_request("GET", stage.api.path("threads"), headers=headers))


def delete_conversation(stage: Stage) -> None:
    api = stage.api
    for turn in stage.conversation:
        if turn.reader.ended:  # otherwise the deletion might only be racing the store
            stage.stored(turn)
        turn.given_up = True
    api.succeeded(send(stage, api.http.build_request("DELETE", api.path("thread", stage.turn.run))))
