"""Plays one scripted answer to one call: as a stream, as a single reply, or as an HTTP error."""

import asyncio
from dataclasses import replace
from http.client import responses

from turnspec.replay._apis import APIS
from turnspec.replay._apis.spec import Provider, Thinking
from turnspec.replay._fixture_call import FixtureCall
from turnspec.replay._ledger import Ledger
from turnspec.replay._playback import Playback
from turnspec.replay._progress import Progress
from turnspec.replay._refusal import refusing_other_shapes
from turnspec.replay._reply import CallTool, ReceivedCall, Rejection, Reply, Think
from turnspec.replay._scripts import Entry
from turnspec.replay._size import TOO_LONG, characters_in, overflow
from turnspec.replay._wire import Json, encode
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


def send_error(
    connection: Connection, provider: Provider, error: Rejection, param: str | None = None
) -> None:
    status = provider.statuses.get(error.status, error.status)
    error = replace(error, status=status, message=error.message or responses.get(status, "Overloaded"))
    connection.send_json(status, provider.error_body(error, param), provider.error_headers(error))


class Answer:
    def __init__(
        self, provider: Provider, call: ReceivedCall, entry: Entry, connection: Connection, progress: Progress
    ) -> None:
        self._call, self._entry, self._connection, self._progress = call, entry, connection, progress
        self._provider, self._api = provider, APIS[call.api]

    async def send(self, ledger: Ledger) -> None:
        call, api, scripted = self._call, self._api, self._entry.call
        call.answer = reply = self._entry.answer
        call.unplayable = (lack := api.lacks(reply)) and f"{self._provider.name}'s API {lack}."
        if isinstance(reply, Rejection):
            self._reject(reply)
            return
        streamed = call.body.get("stream")
        whole: Json = {}
        with refusing_other_shapes():
            if streamed and isinstance(scripted, FixtureCall) and scripted.api == api.provider_id:
                wire = scripted.wire
            else:
                shown = _with_thinking(reply, api.thinking(call.body))
                call.thinking_hidden = shown.parts != tuple(reply.parts)
                wire, whole = api.render(shown, call.body)
            ledger.note(wire, call.model)
            api.remember(call.body, wire, ledger)
        if streamed:
            self._start_stream()
            pace = scripted if isinstance(scripted, FixtureCall) else reply
            playback = Playback(self._connection, wire, pace, self._progress)
            await self._end(reply, await playback.play(self._entry.holds))
        else:
            for hold in self._entry.holds:
                await self._progress.pause_at(hold)
            await self._send_whole(reply, whole)
        if not reply.fault:
            ledger.undelivered.discard(wire.response_id)

    def _start_stream(self) -> None:
        self._connection.start(200, {"content-type": self._api.content_type, "cache-control": "no-cache"})

    def _reject(self, error: Rejection) -> None:
        call, api = self._call, self._api
        call.too_long = error.code == TOO_LONG
        if call.too_long and not error.message:
            size = characters_in(call.conversation, call.instructions)
            error = replace(error, message=overflow(api.too_long, size, size - 1).message)
        if call.too_long and api.overflow_stream and call.body.get("stream"):
            self._progress.conclude(call, "fault", f"{_FAULTS['error']}: context too long")
            self._start_stream()
            self._connection.write(b"".join(api.overflow_stream(error, call.body).frames), last=True)
            return
        reason = ": context too long" if call.too_long else ""
        self._progress.conclude(call, "fault", f"answered {error.status}{reason}")
        send_error(self._connection, self._provider, error, api.history_field if call.too_long else None)

    async def _send_whole(self, reply: Reply, whole: Json) -> None:
        if reply.fault == "error":
            self._reject(Rejection(500))
        elif reply.fault:
            body = encode(whole)
            self._connection.start(200, {"content-type": "application/json"})
            await self._end(reply, body[: len(body) // 2])
        else:
            self._progress.conclude(self._call, "ending", _ending(reply))
            self._connection.send_json(200, whole)

    async def _end(self, reply: Reply, rest: bytes) -> None:
        call, connection = self._call, self._connection
        if reply.fault == "silence":
            connection.write(rest)
            call.outcome = _FAULTS["silence"]
            self._progress.report("fault", call.outcome)
            await asyncio.Event().wait()
        self._progress.conclude(call, "fault" if reply.fault else "ending", _ending(reply))
        if reply.fault == "malformed":
            rest += self._api.malformed_frame
        connection.write(rest, last=reply.fault != "cut")
        if reply.fault == "cut":
            connection.cut()


def _with_thinking(reply: Reply, thinking: Thinking) -> Reply:
    if thinking == "shown":
        return reply
    parts = (part for part in reply.parts if thinking == "hidden" or not isinstance(part, Think))
    return replace(reply, parts=tuple(Think("") if isinstance(part, Think) else part for part in parts))


def _ending(reply: Reply) -> str:
    if reply.fault:
        return _FAULTS[reply.fault]
    tools = [part.name for part in reply.parts if isinstance(part, CallTool)]
    return f"called {', '.join(tools)}" if tools and reply.stop == "stop" else _STOPS[reply.stop]
