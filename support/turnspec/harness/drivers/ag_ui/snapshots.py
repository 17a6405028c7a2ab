"""What AG-UI's client makes of state events and message snapshots, which it sends back with the next run."""

from collections import defaultdict
from contextlib import suppress
from typing import Any

from turnspec.harness.drivers.json_events import Json


def state_after(state: Any, events: list[Json]) -> Any:
    for event in events:
        if event["type"] == "STATE_SNAPSHOT":
            state = event.get("snapshot")
            continue
        import jsonpatch  # noqa: PLC0415 - few backends send a patch

        with suppress(Exception):  # the client skips a patch that fails, in whatever way
            state = jsonpatch.JsonPatch(event["delta"]).apply(state)
    return state


def merged(held: list[Json], snapshot: list[Json]) -> list[Json]:
    """Messages keep their places. Thinking outlives a snapshot that has none, and activity is never sent."""
    new = {message["id"]: message for message in snapshot}
    has_thinking = any(message.get("role") == "reasoning" for message in snapshot)
    kept = {
        message["id"]: message
        for message in held
        if message["id"] in new or (message.get("role") == "reasoning" and not has_thinking)
    }
    return _results_after_calls([each for each in (kept | new).values() if each.get("role") != "activity"])


def _results_after_calls(messages: list[Json]) -> list[Json]:
    """Each result goes behind the latest call with its id, or else the first: a provider may reuse an id."""
    callers: defaultdict[str, list[int]] = defaultdict(list)
    for place, message in enumerate(messages):
        for call in message.get("toolCalls") or ():
            callers[call["id"]].append(place)

    def position(place: int) -> tuple[int, bool]:
        if not (places := callers.get(messages[place].get("toolCallId", ""))):
            return place, False
        return max((each for each in places if each < place), default=places[0]), True

    return [messages[place] for place in sorted(range(len(messages)), key=position)]
