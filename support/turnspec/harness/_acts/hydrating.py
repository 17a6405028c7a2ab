"""The client library reads a finished turn through a network that tampers with its frames."""

import json
import threading
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

from turnspec.client import HydrationError, StreamHydrator
from turnspec.harness._checks.comparing import expect_same
from turnspec.harness._errors import BrokenPromise, CannotTell
from turnspec.harness._relay import Relayed, relay
from turnspec.harness._stage import Stage
from turnspec.protocol import ItemDelta, Response, StreamEvent
from turnspec.protocol._sse import SSEParser

Event = dict[str, Any]
Sent = list[Event | bytes | None]  # None goes quiet
# What to send on the nth connection, given the events that the backend sent.
Tamper = Callable[[list[Event], int], Sent]
_RESULT = "reading by the client library"
_EVENTS = "event from the client library"
_QUIET_SECONDS = 1


def read_through(stage: Stage, tamper: Tamper) -> None:
    stage.finished()
    api, run, connections, over = stage.api, stage.turn.run, count(1), threading.Event()
    first = tamper(_events(api.http.send(api.resume(run, "")).content), 1)

    def answer(_path: str, cursor: str) -> Relayed:
        number = next(connections)
        stage.timeline.note(
            "reader", "resume" if cursor else "note", f"the library opens connection {number}"
        )
        later = number > 1 and tamper(_events(api.http.send(api.resume(run, cursor)).content), number)
        return Relayed(200, "text/event-stream", _frames(later or first, over))

    passed_on: list[StreamEvent] = []
    stage.keep(_EVENTS, passed_on)
    with relay(answer) as url:
        seconds = _QUIET_SECONDS if None in first else stage.backend.patience
        try:
            stage.keep(
                _RESULT, StreamHydrator(timeout=seconds, on_event=passed_on.append).hydrate_from_sse(url)
            )
        except HydrationError as error:
            stage.timeline.note("reader", "fault", f"the library raises {type(error).__name__}: {error}")
            stage.keep(_RESULT, error)
        finally:
            over.set()


def expect_answer(stage: Stage, text: str) -> None:
    result: Response | HydrationError = stage.kept(_RESULT)
    if isinstance(result, HydrationError):
        raise BrokenPromise(f"The library raised {type(result).__name__}: {result}")
    expect_same("The library gives another answer than the model did.", text, result.text)
    payloads = (event.payload for event in stage.kept(_EVENTS))
    shown = "".join(payload.delta_content for payload in payloads if isinstance(payload, ItemDelta))
    expect_same("The library showed other words while the answer was arriving.", text, shown)


def expect_error(stage: Stage, kind: type[HydrationError], text: str) -> None:
    result: Response | HydrationError = stage.kept(_RESULT)
    expect_same("The library did not report the fault.", kind.__name__, type(result).__name__)
    partial = result.partial if isinstance(result, HydrationError) else None
    expect_same("The library's answer so far is wrong.", text, partial.text if partial else "")


def doubled(events: list[Event], _: int) -> Sent:
    return [copy for event in events for copy in (event, event)]


def with_new_fields(events: list[Event], _: int) -> Sent:
    return [event | {"region": "west", "payload": event["payload"] | {"mood": "calm"}} for event in events]


def with_unknown_kind(events: list[Event], _: int) -> Sent:
    at = _word(events, 3)
    return [*events[:at], b'data: {"type": "weather_report", "payload": {}}\n\n', *events[at:]]


def dropped(events: list[Event], connection: int) -> Sent:
    return [*events[: _word(events, 3) if connection == 1 else None]]


def dropped_inside(events: list[Event], connection: int) -> Sent:
    cut = [_frame(events[_word(events, 3)])[:-20]] if connection == 1 else []
    return [*dropped(events, connection), *cut]


def dropped_twice(events: list[Event], connection: int) -> Sent:
    return [*events[:1]] if connection == 2 else dropped(events, connection)


def not_json(events: list[Event], _: int) -> Sent:
    return _instead_of_third_word(events, lambda _: b'data: {"event_id": \n\n')


def incomplete(events: list[Event], _: int) -> Sent:
    return _instead_of_third_word(events, lambda word: word | {"payload": {"type": "item_delta"}})


def orphaned(events: list[Event], _: int) -> Sent:
    return _instead_of_third_word(
        events, lambda word: word | {"payload": word["payload"] | {"item_id": "later"}}
    )


def quiet(events: list[Event], _: int) -> Sent:
    return [*events[: _word(events, 3)], None]


def swapped(events: list[Event], _: int) -> Sent:
    at = _word(events, 3)
    return [*events[:at], events[at + 1], events[at], *events[at + 2 :]]


def _instead_of_third_word(events: list[Event], other: Callable[[Event], Event | bytes]) -> Sent:
    at = _word(events, 3)
    return [*events[:at], other(events[at]), *events[at + 1 :]]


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
