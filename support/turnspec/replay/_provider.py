"""A model that says what it was told to, over real HTTP, and checks what it is sent."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from http.client import responses
from typing import Self

from turnspec.replay._apis import APIS, api_at
from turnspec.replay._fixture import Fixture
from turnspec.replay._fixture_call import FixtureCall
from turnspec.replay._ledger import Refused
from turnspec.replay._playback import Playback
from turnspec.replay._reception import Reception
from turnspec.replay._reply import CallTool, Hold, ReceivedCall, Rejection, Reply
from turnspec.replay._scripts import Call, Entry
from turnspec.replay._server import Connection, Request, Server
from turnspec.replay._wire import Json, Span, Wire, joined

_KEY_HEADERS = {"authorization", "x-api-key", "api-key"}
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


class ScriptedProvider:
    """Serves the Responses, Messages and Chat Completions APIs on loopback, from a thread of its own.

    `on_moment(kind, label)` is called on that thread. With `lenient`, a call that has no script, such as a
    request for a title, gets a neutral answer where it would otherwise be refused. `fixtures` answer their
    own prompts any number of times.
    """

    def __init__(
        self,
        port: int = 0,
        *,
        on_moment: Callable[[str, str], None] | None = None,
        lenient: bool = False,
        fixtures: Iterable[Fixture] = (),
    ) -> None:
        self.calls: list[ReceivedCall] = []
        self.keys: set[str] = set()  # the API keys that calls have carried, for readers never to see
        self._port = port
        self._on_moment = on_moment
        self._new_reception = partial(Reception, list(fixtures), lenient=lenient)
        self._reception = self._new_reception()
        self._changed = threading.Condition()
        self._waiting: dict[Hold, asyncio.Event] = {}
        self._server: Server | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def url(self) -> str:
        """Without `/v1`, which OPENAI_BASE_URL needs and ANTHROPIC_BASE_URL does not."""
        if self._server is None:
            raise RuntimeError("The scripted provider is not running")
        return self._server.url

    def start(self) -> None:
        self._server = self._server or Server(self._handle, self._port)

    def stop(self) -> None:
        if server := self._server:
            self._server = None
            server.stop()

    def script(self, prompt: str, calls: Sequence[Call], holds: Sequence[Hold] = ()) -> None:
        """Each request whose latest prompt is, or else contains, `prompt` takes the next of these calls."""
        with self._changed:
            self._reception.scripts.add(prompt, calls, holds)

    def forget(self, prompt: str) -> None:
        """Drops the calls that are left in this prompt's script."""
        with self._changed:
            self._reception.scripts.queues.pop(prompt, None)

    def release(self, hold: Hold) -> None:
        with self._changed:
            hold.released.set()
            if self._server and (waiting := self._waiting.get(hold)):
                self._server.loop.call_soon_threadsafe(waiting.set)
            self._changed.notify_all()

    def reset(self) -> None:
        """Close the calls that are open, and forget every script and record."""
        with self._changed:
            self._reception = self._new_reception()
        if self._server:
            self._server.drop_open_calls()
        self.calls = []

    def wait_for(self, predicate: Callable[[], object], timeout: float) -> bool:
        """Whether `predicate()` came true in time. It is tried again whenever a call or a hold changes."""
        with self._changed:
            return bool(self._changed.wait_for(predicate, timeout))

    async def _handle(self, request: Request, connection: Connection) -> None:
        api = api_at(request.target)
        if api is None or request.method != "POST":
            served = ", ".join(speech.path for speech in APIS.values())
            message = f"{request.method} {request.target.partition('?')[0]} is not one of: POST {served}"
            self._moment("note", message)
            connection.send_json(404, APIS["openai"].error_body(404, message))
            return
        call = ReceivedCall(api=api, at=time.monotonic())
        try:
            await self._answer(call, self._receive(call, request), connection)
        except Refused as refused:
            self._conclude(call, "fault", f"refused the request: {refused}")
            body = APIS[api].error_body(refused.status, str(refused), param=refused.param, code=refused.code)
            connection.send_json(refused.status, body)
        except asyncio.CancelledError:
            call.hung_up = not connection.dropped_by_us
            self._conclude(
                call, "drop" if call.hung_up else None, "the backend hung up" if call.hung_up else "closed"
            )
            raise

    def _receive(self, call: ReceivedCall, request: Request) -> Entry:
        self.keys |= {request.headers[name].split(" ")[-1] for name in _KEY_HEADERS & request.headers.keys()}
        try:
            with self._changed:
                return self._reception.choose(call, request.body, request.headers)
        except Refused as refused:
            call.refusal = str(refused)
            raise
        finally:
            self.calls.append(call)
            self._moment("note", f"{call.model or 'The model'} is called at {APIS[call.api].path}")

    async def _answer(self, call: ReceivedCall, entry: Entry, connection: Connection) -> None:
        scripted, speech = entry.call, APIS[call.api]
        call.answer = reply = scripted.reply if isinstance(scripted, FixtureCall) else scripted
        if isinstance(reply, Rejection):
            status, wait = reply.status, reply.retry_after
            self._conclude(call, "fault", f"answered {status}")
            body = speech.error_body(status, responses.get(status, "Overloaded"))
            connection.send_json(status, body, {} if wait is None else {"retry-after": f"{wait:g}"})
            return
        whole: Json
        if isinstance(scripted, FixtureCall) and scripted.api == call.api and call.body.get("stream"):
            wire, whole = scripted.wire, {}
        else:
            wire, whole = speech.render(reply, call.body)
        self._reception.note(call, wire)
        if not call.body.get("stream"):
            self._conclude(call, "ending", _ending(reply))
            connection.send_json(200, whole)
            return
        connection.start(
            200, {"content-type": "text/event-stream; charset=utf-8", "cache-control": "no-cache"}
        )
        rest = await self._playback(
            connection, wire, scripted if isinstance(scripted, FixtureCall) else reply
        ).play(entry.holds)
        await self._end(call, reply, connection, rest)

    def _playback(self, connection: Connection, wire: Wire, scripted: Reply | FixtureCall) -> Playback:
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
            connection=connection,
            wire=wire,
            bytes_per_write=bytes_per_write,
            paced_frames=paced,
            interval=interval,
            on_text=self._text,
            on_hold=self._hold,
        )

    async def _end(self, call: ReceivedCall, reply: Reply, connection: Connection, rest: bytes) -> None:
        if reply.fault == "silence":
            connection.write(rest)
            call.outcome = _FAULTS["silence"]
            self._moment("fault", call.outcome)
            await asyncio.Event().wait()
        self._conclude(call, "fault" if reply.fault else "ending", _ending(reply))
        if reply.fault == "malformed":
            rest += APIS[call.api].delta_opening + b'{"type": "this frame is not JSON\n\n'
        connection.write(rest, last=reply.fault != "cut")
        if reply.fault == "cut":
            connection.cut()

    async def _hold(self, hold: Hold) -> None:
        self._moment("hold", f"pauses after {hold.after!r}" if hold.after else "pauses before it begins")
        with self._changed:
            waiting = self._waiting[hold] = asyncio.Event()
            hold.reached.set()
            self._changed.notify_all()
        try:
            if not hold.released.is_set():
                await waiting.wait()
        finally:
            self._waiting.pop(hold, None)
        self._moment("release", "carries on")

    def _text(self, span: Span) -> None:
        if self._on_moment:
            text = joined(span.deltas[:200]).encode(errors="replace").decode()
            self._moment("text", text if len(text) < 200 else f"{text[:199]}…")

    def _conclude(self, call: ReceivedCall, kind: str | None, outcome: str) -> None:
        if kind:
            self._moment(kind, outcome)
        with self._changed:
            call.outcome, call.ended_at = outcome, time.monotonic()
            call.done.set()
            self._changed.notify_all()

    def _moment(self, kind: str, label: str) -> None:
        if self._on_moment:
            self._on_moment(kind, label)
        with self._changed:
            self._changed.notify_all()


def _ending(reply: Reply) -> str:
    if reply.fault:
        return _FAULTS[reply.fault]
    tools = [part.name for part in reply.parts if isinstance(part, CallTool)]
    return f"called {', '.join(tools)}" if tools and reply.stop == "stop" else _STOPS[reply.stop]
