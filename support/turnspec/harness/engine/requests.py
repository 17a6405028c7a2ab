"""What the backend was sent, in order, with what the model was scripted to do about it."""

import json
from collections.abc import Callable, Iterable
from itertools import groupby

from turnspec.harness.history import History, Turn
from turnspec.harness.history.facts import Line, ModelCalled
from turnspec.harness.history.requests import KEPT_BYTES, Requested
from turnspec.harness.outcome import SentRequest

_VERBS = {"answer": "answers", "thinking": "thinks"}


def requests_of(history: History, ms: Callable[[float], float]) -> list[SentRequest]:
    # A sign of life would only be noise, so a bodiless request of the suite's own is shown if it got none.
    facts = [
        each for each in history.all(Requested) if not each.purpose or each.body or not each.reply.status
    ]
    scripts = {_request_for(turn, facts): _script_of(turn) for turn in history.turns}
    runs = groupby(facts, lambda each: each if each in scripts else (each.method, each.url, each.body))
    return [
        SentRequest(
            at_ms=ms(run[0].at),
            method=last.method,
            url=last.url,
            headers=dict(last.headers),
            body=last.body.decode(errors="replace"),
            size=last.size,
            status=last.reply.status,
            reply=last.reply.beginning.decode(errors="replace"),
            times=len(run),
            purpose=last.purpose,
            script=scripts.get(last, []),
        )
        for run in ([*run] for _, run in runs)
        for last in run[-1:]
    ]


def purpose_of(call: ModelCalled, history: History) -> str:
    """That of the suite's own question, if the call came of one."""
    sent = [each for each in history.all(Requested) if each.body]
    if call.turn is not None:
        return next((each.purpose for each in sent if each.at >= history.turns[call.turn].asked.at), "")
    before = (each for each in reversed(sent) if each.at <= call.at)
    return next((each.purpose for each in before), "")


def _request_for(turn: Turn, facts: list[Requested]) -> Requested | None:
    """The one with its question, which may follow one that opens the conversation."""
    sent = [each for each in facts if each.at >= turn.asked.at and not each.purpose]
    words = json.dumps((turn.asked.prompt or "")[:20], ensure_ascii=False)[1:-1].encode(errors="replace")
    return next((each for each in sent if each.body and words in each.body), sent[0] if sent else None)


def _script_of(turn: Turn) -> list[str]:
    if not turn.calls:
        return [f"{_told(turn.asked.script)} (never called)".strip()]
    return [
        f"{_told(call.called.writes) or 'says nothing'} ({call.ended.outcome if call.ended else 'open'})"
        for call in turn.calls
    ]


def _told(lines: Iterable[Line]) -> str:
    return ", ".join(
        f"{_VERBS.get(line.kind, f'calls {line.name} with')} “{line.text[:KEPT_BYTES]}”" for line in lines
    )
