"""The backend's replies to requests that it may refuse."""

from turnspec.harness.checks.comparing import as_json, expect_mention, expect_same
from turnspec.harness.errors import BrokenPromise
from turnspec.harness.history import History
from turnspec.harness.history.facts import Replied


def reply_has_status(history: History, status: int) -> None:
    expect_status(_reply(history), status)


def expect_status(reply: Replied, status: int) -> None:
    if reply.status != status:
        message = f"The backend answered {reply.request} with status {reply.status}, not {status}."
        raise BrokenPromise(message, event=reply.body or None)


def reply_is_no_server_error(history: History) -> None:
    if (reply := _reply(history)).status >= 500:
        raise BrokenPromise(
            f"The backend answered {reply.request} with status {reply.status}.", event=reply.body or None
        )


def request_is_refused(history: History, status: int, words: str = "") -> None:
    reply_has_status(history, status)
    match as_json(body := _reply(history).body):
        case {"error": {"code": str(), "message": str(message)}} if message:
            expect_mention("The refusal", words, message)
        case _:
            shape = '{"error": {"code": ..., "message": ...}}'
            raise BrokenPromise(
                "The refusal does not give its cause in the usual form.", expected=shape, seen=body
            )


def reply_names_the_same_turn(history: History) -> None:
    reply_has_status(history, 202)
    asked, accepted = history.turn.asked, as_json(_reply(history).body)
    seen = [accepted.get("runId"), accepted.get("threadId")] if isinstance(accepted, dict) else accepted
    expect_same(
        "The repeated question became another turn.",
        [asked.run_id, asked.thread_id],
        seen,
        "the ids of the turn and its conversation:\n{}",
    )


def page_may_read_reply(history: History) -> None:
    reply_has_status(history, 200)
    reply = _reply(history)
    allowed = reply.headers.get("access-control-allow-origin")
    expect_same(
        "A browser would keep the reply from the page.",
        reply.origin,
        allowed,
        "Access-Control-Allow-Origin: {}",
    )


def _reply(history: History) -> Replied:
    return history.latest(Replied, "reply to a request")
