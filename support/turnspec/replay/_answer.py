"""Plays one scripted answer to one call: as a stream, as a single reply, or as an HTTP error."""

import asyncio
from collections.abc import Sequence
from http.client import responses

from turnspec.replay._apis import APIS
from turnspec.replay._dispatcher import Dispatcher
from turnspec.replay._fixture_call import FixtureCall
from turnspec.replay._playback import Playback
from turnspec.replay._progress import Progress
from turnspec.replay._reply import CallTool, ReceivedCall, Rejection, Reply
from turnspec.replay._scripts import Entry
from turnspec.replay._size import TOO_LONG, characters_in, too_long_message
from turnspec.replay._wire import Json, Wire, encode
from turnspec.replay.server import Connection

_STOPS = {
    "stop": "answered",
    "length": "stopped at the token limit",
    "refusal": "declined to answer",
    "content_filter": "stopped by the content filter",
}
_FAULTS = {
    "error": "sent an error event",
    "cut": "cut the connection",
    "closed": "ended the stream early",
    "silence": "fell silent",
    "malformed": "sent a malformed frame",
}


class Answer:
    def __init__(self, call: ReceivedCall, entry: Entry, connection: Connection, progress: Progress) -> None:
        self._call, self._entry, self._connection, self._progress = call, entry, connection, progress
        self._api = APIS[call.api]

    async def send(self, dispatcher: Dispatcher, *, side_calls_are_known: bool) -> None:
        """A call that is not streamed gets holds and faults only once it is known to be no side call."""
        call, scripted = self._call, self._entry.call
        call.answer = reply = scripted.reply if isinstance(scripted, FixtureCall) else scripted
        if isinstance(reply, Rejection):
            self._reject(reply)
            return
        streamed = call.body.get("stream")
        whole: Json = {}
        if streamed and isinstance(scripted, FixtureCall) and scripted.api == self._api.provider_id:
            wire = scripted.wire
        else:
            wire, whole = self._api.render(dispatcher.as_asked(call, reply), call.body)
        dispatcher.note(call, wire)
        if not streamed:
            for hold in self._entry.holds if side_calls_are_known else ():
                await self._progress.pause_at(hold)
            await self._send_whole(reply, reply.fault if side_calls_are_known else None, whole)
            return
        self._connection.start(
            200, {"content-type": "text/event-stream; charset=utf-8", "cache-control": "no-cache"}
        )
        playback = self._playback(wire, scripted if isinstance(scripted, FixtureCall) else reply)
        await self._end(reply, await playback.play(self._entry.holds))

    def _reject(self, rejection: Rejection) -> None:
        call, status, wait, message = self._call, rejection.status, rejection.retry_after, rejection.message
        call.too_long = rejection.code == TOO_LONG
        if call.too_long and not message:
            size = characters_in(call.conversation, call.instructions)
            message = too_long_message(call.api, size, limit=size - 1)
        self._progress.conclude(call, "fault", f"answered {status}{': context too long' * call.too_long}")
        param = ("input" if call.api == "openai" else "messages") if call.too_long else None
        message = message or responses.get(status, "Overloaded")
        body = self._api.error_body(status, message, param=param, code=rejection.code)
        self._connection.send_json(status, body, {} if wait is None else {"retry-after": f"{wait:g}"})

    async def _send_whole(self, reply: Reply, fault: str | None, whole: Json) -> None:
        if fault == "error":
            self._reject(Rejection(500))
        elif fault:
            body = encode(whole)
            self._connection.start(200, {"content-type": "application/json"})
            await self._end(reply, body[: len(body) // 2])
        else:
            self._progress.conclude(self._call, "ending", _ending(reply))
            self._connection.send_json(200, whole)

    def _playback(self, wire: Wire, scripted: Reply | FixtureCall) -> Playback:
        paced: Sequence[int] = ()
        interval, bytes_per_write = 0.0, None
        if isinstance(scripted, FixtureCall):
            interval = scripted.event_delay_ms / 1000
            paced = range(len(wire.frames) if interval else 0)
        else:
            bytes_per_write = scripted.bytes_per_write
            if scripted.deltas_per_second:
                interval = 1 / scripted.deltas_per_second
                paced = [index for span in wire.spans for index in span.frames]
        return Playback(
            connection=self._connection,
            wire=wire,
            bytes_per_write=bytes_per_write,
            paced_frames=paced,
            interval=interval,
            on_text=self._progress.report_text,
            on_hold=self._progress.pause_at,
        )

    async def _end(self, reply: Reply, rest: bytes) -> None:
        call, connection = self._call, self._connection
        if reply.fault == "silence":
            connection.write(rest)
            call.outcome = _FAULTS["silence"]
            self._progress.report("fault", call.outcome)
            await asyncio.Event().wait()
        self._progress.conclude(call, "fault" if reply.fault else "ending", _ending(reply))
        if reply.fault == "malformed":
            rest += self._api.delta_opening + b'{"type": "this frame is not JSON\n\n'
        connection.write(rest, last=reply.fault != "cut")
        if reply.fault == "cut":
            connection.cut()


def _ending(reply: Reply) -> str:
    if reply.fault:
        return _FAULTS[reply.fault]
    tools = [part.name for part in reply.parts if isinstance(part, CallTool)]
    return f"called {', '.join(tools)}" if tools and reply.stop == "stop" else _STOPS[reply.stop]
