"""Ids for tool calls and results, in the APIs whose clients may send them back without any."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from turnspec.providers import CallPart, Part, ResultPart
from turnspec.replay._apis.content import as_object
from turnspec.replay._ledger import Ledger


class NamedResult(NamedTuple):
    part: ResultPart
    tool: str | None


def with_call_ids(entries: Iterable[Part | NamedResult], ledger: Ledger) -> list[Part]:
    """A call gets the id of the latest like it that the model made. A result pairs by name, then by order."""
    made = defaultdict(list)
    for issued in ledger.issued.values():
        if isinstance(issued.part, CallPart):
            made[_likeness(issued.part)].append(issued.part.call_id)
    given = list(entries)
    for place, call in reversed(list(enumerate(given))):
        if isinstance(call, CallPart) and not call.call_id:
            alike = made[_likeness(call)]
            given[place] = call.model_copy(update={"call_id": alike.pop() if alike else f"call_{place}"})
    parts: list[Part] = []
    unanswered: dict[str, str] = {}
    for entry in given:
        if isinstance(entry, NamedResult):
            by_name = (call_id for call_id, tool in unanswered.items() if entry.tool in {tool, None})
            call_id = entry.part.call_id if entry.part.call_id in unanswered else next(by_name, "")
            unanswered.pop(call_id, None)
            parts.append(entry.part.model_copy(update={"call_id": call_id}))
            continue
        if isinstance(entry, CallPart):
            unanswered[entry.call_id] = entry.name
        elif entry.kind == "prompt":
            unanswered.clear()
        parts.append(entry)
    return parts


def _likeness(call: CallPart) -> tuple[str, str]:
    return call.name, json.dumps(as_object(call.arguments), sort_keys=True)
