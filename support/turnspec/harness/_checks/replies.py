"""The backend's replies to requests that it may refuse."""

import httpx

from turnspec.harness._acts.requests import REPLY
from turnspec.harness._checks.comparing import as_json, expect_mention, expect_same
from turnspec.harness._errors import BrokenPromise
from turnspec.harness._stage import Stage
from turnspec.harness._waiting import until


def expect_status(reply: httpx.Response, status: int) -> None:
    if reply.status_code != status:
        request = f"{reply.request.method} {reply.request.url.path}"
        raise BrokenPromise(
            f"The backend answered {request} with status {reply.status_code}, not {status}.",
            event=_body(reply) or None,
        )


def expect_refused(stage: Stage, status: int, words: str = "") -> None:
    reply: httpx.Response = stage.kept(REPLY)
    expect_status(reply, status)
    expect_mention("The refusal", words, _reason(reply))


def expect_nothing_more(stage: Stage) -> None:
    expect_status(stage.kept(REPLY), 204)


def expect_same_turn(stage: Stage) -> None:
    reply: httpx.Response = stage.kept(REPLY)
    expect_status(reply, 202)
    run, accepted = stage.turn.run, as_json(reply.text)
    seen = [accepted.get("runId"), accepted.get("threadId")] if isinstance(accepted, dict) else accepted
    expect_same("The repeated question became another turn.", [run.run_id, run.thread_id], seen)


def expect_readable_by_page(stage: Stage) -> None:
    reply: httpx.Response = stage.kept(REPLY)
    expect_status(reply, 200)
    allowed = reply.headers.get("access-control-allow-origin")
    expect_same("A browser would keep the reply from the page.", reply.request.headers.get("origin"), allowed)


def expect_healthy(stage: Stage) -> None:
    expect_status(_health(stage, 200), 200)


def expect_unhealthy(stage: Stage, words: str) -> None:
    reply = _health(stage, 503)
    expect_status(reply, 503)
    expect_mention("The health check", words, _reason(reply))


def _health(stage: Stage, awaited: int) -> httpx.Response:
    """Asked without a key, as a load balancer asks."""
    api = stage.api
    request = api.http.build_request("GET", api.path("health"))
    request.headers.pop("authorization", None)
    replies: list[httpx.Response] = []

    def look() -> bool:
        replies[:] = [api.http.send(request)]
        return replies[0].status_code == awaited

    until(look, stage.backend.patience)
    stage.timeline.note("backend", "note", f"the health check gives {replies[0].status_code}")
    return replies[0]


def _body(reply: httpx.Response) -> str:
    try:
        return reply.text
    except httpx.ResponseNotRead:  # a stream that opened
        return ""


def _reason(reply: httpx.Response) -> str:
    match as_json(_body(reply)):
        case {"error": {"code": str(), "message": str(message)}} if message:
            return message
    shape = '{"error": {"code": ..., "message": ...}}'
    raise BrokenPromise(
        "The refusal does not give its cause in the usual form.", expected=shape, seen=_body(reply)
    )
