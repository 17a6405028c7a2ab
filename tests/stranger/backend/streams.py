"""Sending a turn to a reader as server-sent events, in either protocol."""

import asyncio
import json
from contextlib import suppress

from aiohttp import web

from . import parts
from .switches import choice, defect
from .wire import Wire

_HEADERS_WAIT_SECONDS = 1


async def send(request, turn, encoder, *, rejoining=False):
    """`encoder.opening()` and `encoder.encode(event)` give the protocol's own events."""
    wire = Wire(request, {"content-type": "text/event-stream", **encoder.headers}, rejoining=rejoining)
    try:
        if choice("late-headers") or choice("error-status"):
            with suppress(TimeoutError):  # no longer than a proxy would wait
                await asyncio.wait_for(_first_token(turn), _HEADERS_WAIT_SECONDS)
        if choice("error-status") and _failed_at_once(turn) and not rejoining:
            return web.json_response({"error": {"message": turn.ending["error"]}}, status=502)
        await wire.response.prepare(request)
        await wire.write(_frames(encoder.opening()))
        wire.keep_alive(turn)
        if defect("buffers-the-answer"):
            await turn.over.wait()
        view = View()
        async for batch in _batches(turn, rejoining):
            await wire.write(_frames(each for event in view.of(batch) for each in encoder.encode(event)))
        if rejoining and defect("replay-never-closes"):
            await asyncio.Event().wait()
        await wire.end()
    except (asyncio.CancelledError, ConnectionError):  # the reader has left
        if defect("leaving-stops-the-turn") or choice("stops-when-the-reader-leaves"):
            turn.stop()
        raise
    finally:
        wire.stop_keeping_alive()
    return wire.response


class View:
    """What one reader is shown of a turn's events."""

    def __init__(self, *, live=True):
        self._live = live
        self._calls = {}
        self._sent = 0
        self._json = []

    def of(self, events):
        for event in parts.as_cards(events, self._json):
            if event["kind"] == "think" and choice("hides-thinking"):
                continue
            if event["kind"] in {"call", "result"}:
                yield from self._tool(event)
            elif event["kind"] == "say" and self._live:
                yield event | {"text": self._delta(event["text"])}
            else:
                yield from self._calls.values()  # these were left for the caller
                self._calls.clear()
                yield event

    def _tool(self, event):
        if event["kind"] == "result" and defect("never-shows-results"):
            return
        if not choice("hides-failed-calls"):
            yield event | ({"output": event["shown"]} if "shown" in event else {})
        elif event["kind"] == "call":
            self._calls[event["id"]] = event
        elif event["id"] not in self._calls:  # it was held, and so has been shown
            yield event
        elif (call := self._calls.pop(event["id"])) and event["ok"]:
            yield from (call, event)

    def _delta(self, text):
        self._sent += len(text.encode(errors="replace"))
        if defect("encodes-each-delta-alone"):
            return text.encode(errors="replace").decode()
        if defect("deltas-stop-at-2000-bytes") and self._sent > 2000:
            return ""
        if defect("deltas-lose-their-spaces"):
            return text.strip()
        return text.encode("ascii", "replace").decode() if defect("deltas-in-ascii") else text


async def _batches(turn, rejoining):
    missed = len(turn.events) if rejoining else 0
    if missed and defect("rejoining-repeats-words"):
        yield [event for event in turn.events if event["kind"] == "say"]
    if missed and defect("replays-the-last-thousand-events"):
        start = max(0, missed - 1000)
        start = next(place for place in range(start, missed) if turn.events[place]["kind"] != "result")
    else:
        start = missed if defect("rejoining-skips-what-was-missed") else 0
    async for batch in turn.follow(start):
        if batch[-1].get("how") == "failed" and defect("errors-just-close-the-stream"):
            batch.pop()
        elif batch[-1]["kind"] == "end" and defect("answer-is-sent-again"):
            batch[-1:-1] = [event for event in turn.events if event["kind"] == "say"]
        yield batch


async def _first_token(turn):
    async for batch in turn.follow():
        if any(event["kind"] != "step" for event in batch):
            return


def _failed_at_once(turn):
    return turn.ending and turn.ending["how"] == "failed" and len(turn.events) <= 2


def _frames(events):
    field = "data:" if choice("terse-frames") else "data: "
    frames = [f"{field}{each if isinstance(each, str) else json.dumps(each)}\n\n" for each in events]
    return "".join([": still here\n\n", *frames] if choice("comments") else frames).encode()
