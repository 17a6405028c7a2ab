"""Looks in a scenario's History for what explains its failure better than the failed step does."""

import json
from typing import Any

from turnspec.harness.backends.logs import around_errors
from turnspec.harness.history import History
from turnspec.harness.history.facts import ModelCalled, ModelEnded, Noted, ProcessExited
from turnspec.harness.outcome import Failure, RequestPart

_NEIGHBOURS = 2


def diagnosed(failure: Failure, history: History) -> Failure:
    message = failure.message
    for exited in history.all(ProcessExited):
        if exited.report in message:
            return _crash(message, exited, history)
    for call in history.all(ModelCalled):
        if call.refusal and call.refusal in message and not call.unscripted:
            return failure.model_copy(update={"cause": "refused call", "request": _refused_part(call)})
    objections = (each for turn in history.turns for view in turn.views for each in view.objections)
    for objection in objections:
        if objection.kind in {"unreadable", "grammar"} and objection.message in message:
            return failure.model_copy(update={"cause": "unreadable stream", "event": objection.frame})
    if "The backend refused " in message.partition("\n")[0]:
        update = {"cause": "refused request", "event": None, "message": message + _route_of(message, history)}
        return failure.model_copy(update=update)
    return failure


def _route_of(message: str, history: History) -> str:
    """A line that names the refused request, for protocols whose clients report only its status."""
    answers = [each.label for each in history.all(Noted) if (each.actor, each.kind) == ("backend", "fault")]
    return f"\nThe backend {answers[-1]}." if answers and "to stream the turn: " in message else ""


def _crash(message: str, exited: ProcessExited, history: History) -> Failure:
    """A failure that tells of the crash alone, since all that the reader saw before it was right."""
    fate, _, log = exited.report.partition(". ")
    troubles = [each for each in history.all(ModelEnded) if each.failed]
    after = f", after the model {troubles[-1].outcome}" if troubles else ""
    symptom = message.replace(exited.report, "").strip()
    # The evidence shows the log's errors. Where it has none, its end is all there is to go by.
    lines = [f"{fate.removesuffix('.')}{after}.", symptom, "" if around_errors(log) else log]
    return Failure(message="\n".join(filter(None, lines)), cause="crash")


def _refused_part(call: ModelCalled) -> list[RequestPart]:
    """The entry of the request that holds the fault, among the entries next to it."""
    place = call.refused_at
    depth = next((depth for depth, key in enumerate(place) if isinstance(key, int)), None)
    found: Any = call.body
    try:
        for key in place[:depth]:
            found = found[key]
    except (LookupError, TypeError):  # the fault is that it is missing
        found = None
    name = ".".join(map(str, place[:depth]))
    if depth is None:
        return [RequestPart(path=name, text=_shown(found), at_fault=True)] if place else []
    index = int(place[depth])
    return [
        RequestPart(path=f"{name}[{near}]", text=_shown(entry), at_fault=near == index)
        for near, entry in enumerate(found or ())
        if abs(near - index) <= _NEIGHBOURS
    ]


def _shown(value: Any) -> str:
    return "(missing)" if value is None else json.dumps(value, ensure_ascii=False)
