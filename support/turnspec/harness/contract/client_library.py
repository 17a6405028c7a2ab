"""The client library reads a finished turn through a network that tampers with its frames."""

import json
import threading
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

from turnspec.client import HydrationError, StreamHydrator
from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.actions.action import when
from turnspec.harness.checks.comparing import expect_same
from turnspec.harness.contract.api import api_of
from turnspec.harness.contract.relay import Relayed, relay
from turnspec.harness.errors import BrokenPromise, CannotTell
from turnspec.harness.history import History
from turnspec.harness.history.facts import Fact
from turnspec.protocol import ItemDelta, Response, StreamEvent
from turnspec.protocol.sse import SSEParser

Event = dict[str, Any]
Sent = list[Event | bytes | None]  # None goes quiet
# What to send on the nth connection, given the events that the backend sent.
Tamper = Callable[[list[Event], int], Sent]
_QUIET_SECONDS = 1


class _LibraryRead(Fact):
    result: Response | HydrationError
    events: list[StreamEvent]  # as it passed them on


def _doubled(events: list[Event], _: int) -> Sent:
    return [copy for event in events for copy in (event, event)]


def _with_new_fields(events: list[Event], _: int) -> Sent:
    return [event | {"region": "west", "payload": event["payload"] | {"mood": "calm"}} for event in events]


def _with_unknown_kind(events: list[Event], _: int) -> Sent:
    at = _word(events, 3)
    return [*events[:at], b'data: {"type": "weather_report", "payload": {}}\n\n', *events[at:]]


def _dropped(events: list[Event], connection: int) -> Sent:
    return [*events[: _word(events, 3) if connection == 1 else None]]


def _dropped_inside(events: list[Event], connection: int) -> Sent:
    cut = [_frame(events[_word(events, 3)])[:-20]] if connection == 1 else []
    return [*_dropped(events, connection), *cut]


def _dropped_twice(events: list[Event], connection: int) -> Sent:
    return [*events[:1]] if connection == 2 else _dropped(events, connection)


def _instead_of_third_word(other: Callable[[Event], Event | bytes]) -> Tamper:
    def tamper(events: list[Event], _: int) -> Sent:
        at = _word(events, 3)
        return [*events[:at], other(events[at]), *events[at + 1 :]]

    return tamper


def _quiet(events: list[Event], _: int) -> Sent:
    return [*events[: _word(events, 3)], None]


def _swapped(events: list[Event], _: int) -> Sent:
    at = _word(events, 3)
    return [*events[:at], events[at + 1], events[at], *events[at + 2 :]]


_NETWORK_FAULTS: dict[str, Tamper] = {
    "every event arrives twice": _doubled,
    "an event of an unknown kind arrives": _with_unknown_kind,
    "the events have fields it has never seen": _with_new_fields,
    "the connection drops": _dropped,
    "the connection drops inside an event": _dropped_inside,
    "the connection drops again during the resume": _dropped_twice,
    "an event is not JSON": _instead_of_third_word(lambda _: b'data: {"event_id": \n\n'),
    "an event lacks a required field": _instead_of_third_word(
        lambda word: word | {"payload": {"type": "item_delta"}}
    ),
    "a word arrives before its answer began": _instead_of_third_word(
        lambda word: word | {"payload": word["payload"] | {"item_id": "later"}}
    ),
    "the stream goes quiet for good": _quiet,
    "two words change places": _swapped,
}


@when("the client library reads the turn, and {fault}", fault=tuple(_NETWORK_FAULTS))
def read_with_library(scenario: Scenario, fault: str) -> None:
    tamper = _NETWORK_FAULTS[fault]
    scenario.settled_turn()
    api, run, connections, over = api_of(scenario), scenario.turn.run, count(1), threading.Event()
    first = tamper(_events(api.http.send(api.resume(run, "")).content), 1)

    def answer(_path: str, cursor: str) -> Relayed:
        number = next(connections)
        scenario.note("reader", "resume" if cursor else "note", f"the library opens connection {number}")
        later = number > 1 and tamper(_events(api.http.send(api.resume(run, cursor)).content), number)
        return Relayed(200, "text/event-stream", _frames(later or first, over))

    passed_on: list[StreamEvent] = []
    result: Response | HydrationError
    with relay(answer) as url:
        seconds = _QUIET_SECONDS if None in first else scenario.backend.patience
        try:
            result = StreamHydrator(timeout=seconds, on_event=passed_on.append).hydrate_from_sse(url)
        except HydrationError as error:
            scenario.note("reader", "fault", f"the library raises {type(error).__name__}: {error}")
            result = error
        finally:
            over.set()
    scenario.record(_LibraryRead(result=result, events=passed_on))


def library_answers(history: History, text: str) -> None:
    read = history.latest(_LibraryRead, "reading by the client library")
    if isinstance(read.result, HydrationError):
        raise BrokenPromise(f"The library raised {type(read.result).__name__}: {read.result}")
    expect_same("The library gives another answer than the model did.", text, read.result.text)
    shown = "".join(each.payload.delta_content for each in read.events if isinstance(each.payload, ItemDelta))
    expect_same("The library showed other words while the answer was arriving.", text, shown)


def library_reports(history: History, error: str, text: str) -> None:
    result = history.latest(_LibraryRead, "reading by the client library").result
    expect_same("The library did not report the fault.", error, type(result).__name__)
    partial = result.partial if isinstance(result, HydrationError) else None
    expect_same("The library's answer so far is wrong.", text, partial.text.rstrip() if partial else "")


def _word(events: list[Event], number: int) -> int:
    words = [at for at, event in enumerate(events) if event.get("type") == "item_delta"]
    if len(words) <= number:
        raise CannotTell(f"The fault needs more than {number} separate words: read the turn word by word.")
    return words[number - 1]


def _events(stream: bytes) -> list[Event]:
    frames = SSEParser(len(stream) + 1).feed(stream)
    return [json.loads(frame.data) | {"cursor": frame.id} for frame in frames]


def _frame(event: Event) -> bytes:
    data = {name: value for name, value in event.items() if name != "cursor"}
    return f"id: {event['cursor']}\ndata: {json.dumps(data)}\n\n".encode()


def _frames(sent: Sent, over: threading.Event) -> Iterator[bytes]:
    for piece in sent:
        if piece is None:
            over.wait()
        else:
            yield piece if isinstance(piece, bytes) else _frame(piece)
