"""A model that says what it was told to, over real HTTP, and checks what it is sent."""

import asyncio
import secrets
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from http.client import responses
from typing import Self

from turnspec.replay._apis import APIS, api_at
from turnspec.replay._fixture import Fixture
from turnspec.replay._fixture_call import FixtureCall
from turnspec.replay._ledger import Refused, keys_in
from turnspec.replay._playback import Playback
from turnspec.replay._reception import Reception, body_of, refusing_other_shapes
from turnspec.replay._reply import Api, CallTool, Hold, ReceivedCall, Rejection, Reply
from turnspec.replay._routes import route_of
from turnspec.replay._scripts import Call, Entry
from turnspec.replay._server import Connection, Request, Server
from turnspec.replay._services import Asked, query_of, service_at
from turnspec.replay._side_calls import SideCalls
from turnspec.replay._size import TOO_LONG, characters_in, too_long_message
from turnspec.replay._wire import Json, Span, Wire, encode, joined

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
_MOST_UNSERVED = 100


class ScriptedProvider:
    """Serves the Responses, Messages and Chat Completions APIs, from a thread of its own.

    `on_moment(kind, label)` is called on that thread. With `lenient`, a call that has no script, such as a
    request for a title, gets a neutral answer where it would otherwise be refused. `fixtures` answer their
    own prompts any number of times. On a `host` other than loopback, every request must carry `key`.

    With `current_rules`, it also checks tool schemas and Claude's thinking, and shows thinking only to a
    request that asks for it.
    """

    def __init__(
        self,
        port: int = 0,
        *,
        on_moment: Callable[[str, str], None] | None = None,
        lenient: bool = False,
        fixtures: Iterable[Fixture] = (),
        host: str = "127.0.0.1",
        current_rules: bool = False,
    ) -> None:
        self.calls: list[ReceivedCall] = []
        self.keys: set[str] = set()  # the API keys that calls have carried, for readers never to see
        self.unserved: list[str] = []  # each kind of request once; `reset` keeps them
        self.key = f"sk-turnspec-{secrets.token_hex(16)}"
        self._host, self._port = host, port
        self._side_calls = SideCalls()
        self._on_moment = on_moment
        rules = {"lenient": lenient, "current_rules": current_rules}
        self._new_reception = partial(Reception, list(fixtures), self._side_calls, **rules)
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
        self._server = self._server or Server(self._handle, self._port, self._host, self._admits)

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

    def limit_context(self, characters: int | None) -> None:
        """Until `reset`, a request with more text than this is turned away as too long."""
        with self._changed:
            self._reception.context_limit = characters

    def refuse_image(self, data: str) -> None:
        """Until `reset()`, a request that holds this base64 image gets a 400, and uses no script."""
        with self._changed:
            self._reception.unreadable_images.add(data)

    def mark_calls(self, question: str, *, choice: int = 0) -> None:
        """Call it before asking each question of an opening conversation.

        Until `learn_side_calls`, every model call is answered with the question and a marker of its own.
        Where a reply's schema offers options, such as a route or true and false, `choice` picks among them.
        """
        with self._changed:
            self._side_calls.mark(question, choice)

    def learn_side_calls(self, shown: str | Iterable[str]) -> list[ReceivedCall]:
        """Ends the opening conversation, given the answers that the reader saw, or the markers in them.

        Returns the side calls: those whose markers were not shown. Calls of their shapes use no script from
        now on, and `reset` does not forget them. A question that showed no marker teaches nothing.
        """
        with self._changed:
            return self._side_calls.learn([shown] if isinstance(shown, str) else shown)

    def answer_side_calls(self, containing: str, reply: str) -> None:
        """From now on, a call that holds these words is a side call, and gets this reply.

        The words are looked for in its instructions, its prompts, its model, and the name of its schema or
        forced tool. `{prompt}` in the reply is the reader's question. A forced tool takes it as arguments.
        """
        if not containing.strip():
            raise ValueError("Give some words that only this side call holds")
        with self._changed:
            self._side_calls.overrides[containing] = reply

    def release(self, hold: Hold) -> None:
        with self._changed:
            hold.released.set()
            if self._server and (waiting := self._waiting.get(hold)):
                self._server.loop.call_soon_threadsafe(waiting.set)
            self._changed.notify_all()

    def reset(self) -> None:
        """Close the calls that are open, and forget every script, limit and recorded call."""
        with self._changed:
            self._reception = self._new_reception()
        if self._server:
            self._server.drop_open_calls()
        self.calls = []

    def wait_for(self, predicate: Callable[[], object], timeout: float) -> bool:
        """Whether `predicate()` came true in time. It is tried again whenever a call or a hold changes."""
        with self._changed:
            return bool(self._changed.wait_for(predicate, timeout))

    def _admits(self, headers: Mapping[str, str]) -> bool:
        if self._server and self._server.on_loopback:
            return True
        return any(secrets.compare_digest(key.encode(), self.key.encode()) for key in keys_in(headers))

    async def _handle(self, request: Request, connection: Connection) -> None:
        api = api_at(request.target) if request.method == "POST" else None
        if api is None or not self._admits(request.headers):
            connection.send_json(*self._serve_other(request))
            return
        call = ReceivedCall(api=api, at=time.monotonic(), path=request.target.partition("?")[0])
        try:
            await self._answer(call, self._receive(call, request), connection)
        except Refused as refused:
            self._conclude(call, "fault", f"refused the request: {refused}")
            connection.send_json(*_error(api, refused))
        except asyncio.CancelledError:
            call.hung_up = not connection.dropped_by_us
            self._conclude(
                call, "drop" if call.hung_up else None, "the backend hung up" if call.hung_up else "closed"
            )
            raise

    def _serve_other(self, request: Request) -> tuple[int, Json]:
        """The status and body for anything but a call to the model."""
        api: Api = "anthropic" if "anthropic-version" in request.headers else "openai"
        named = f"{request.method} {request.target.partition('?')[0]:.200}"
        if not self._admits(request.headers):
            self._not_served(f"{named}, without this run's key")
            return _error(api, Refused("The request does not carry this run's key.", status=401))
        if (service := service_at(request.method, route_of(request.target).path)) is None:
            self._not_served(named)
            served = ", ".join(speech.path for speech in APIS.values())
            return _error(api, Refused(f"{named} is not served. The model is at: POST {served}", status=404))
        self._moment("note", f"{named} is called")
        try:
            with self._changed, refusing_other_shapes():
                body = body_of(request.body or b"{}", request.target)
                return 200, service(Asked(api, body, query_of(request.target), self._reception.ledger))
        except Refused as refused:
            if refused.status != 404:  # that a conversation does not exist is an answer
                self._not_served(f"{named} ({refused})")
            return _error(api, refused)

    def _not_served(self, request: str) -> None:
        if request not in self.unserved and len(self.unserved) < _MOST_UNSERVED:
            self.unserved.append(request)
        self._moment("note", f"Not served: {request}")

    def _receive(self, call: ReceivedCall, request: Request) -> Entry:
        self.keys.update(keys_in(request.headers))
        try:
            with self._changed:
                return self._reception.choose(call, request.body, request.headers)
        except Refused as refused:
            call.refusal, call.refused_at = str(refused), refused.at
            raise
        finally:
            self.calls.append(call)
            purpose = ", for a side call" if call.side_call else ""
            self._moment("note", f"{call.model or 'The model'} is called at {call.path}{purpose}")

    async def _answer(self, call: ReceivedCall, entry: Entry, connection: Connection) -> None:
        scripted, speech = entry.call, APIS[call.api]
        call.answer = reply = scripted.reply if isinstance(scripted, FixtureCall) else scripted
        if isinstance(reply, Rejection):
            self._reject(call, reply, connection)
            return
        whole: Json
        if (
            isinstance(scripted, FixtureCall)
            and scripted.api == speech.provider_id
            and call.body.get("stream")
        ):
            wire, whole = scripted.wire, {}
        else:
            wire, whole = speech.render(self._reception.as_asked(call, reply), call.body)
        self._reception.note(call, wire)
        if not call.body.get("stream"):
            await self._send_whole(call, reply, entry.holds, whole, connection)
            return
        connection.start(
            200, {"content-type": "text/event-stream; charset=utf-8", "cache-control": "no-cache"}
        )
        rest = await self._playback(
            connection, wire, scripted if isinstance(scripted, FixtureCall) else reply
        ).play(entry.holds)
        await self._end(call, reply, connection, rest)

    def _reject(self, call: ReceivedCall, rejection: Rejection, connection: Connection) -> None:
        status, wait, message = rejection.status, rejection.retry_after, rejection.message
        call.too_long = rejection.code == TOO_LONG
        if call.too_long and not message:
            size = characters_in(call.conversation, call.instructions)
            message = too_long_message(call.api, size, limit=size - 1)
        self._conclude(call, "fault", f"answered {status}{': context too long' if call.too_long else ''}")
        param = ("input" if call.api == "openai" else "messages") if call.too_long else None
        message = message or responses.get(status, "Overloaded")
        body = APIS[call.api].error_body(status, message, param=param, code=rejection.code)
        connection.send_json(status, body, {} if wait is None else {"retry-after": f"{wait:g}"})

    async def _send_whole(
        self, call: ReceivedCall, reply: Reply, holds: Sequence[Hold], whole: Json, connection: Connection
    ) -> None:
        """Holds and faults are played only for a backend that is known to take its answers whole."""
        fault = reply.fault if self._side_calls.learned else None
        for hold in holds if self._side_calls.learned else ():
            await self._hold(hold)
        if fault == "error":
            self._reject(call, Rejection(500), connection)
        elif fault:
            body = encode(whole)
            connection.start(200, {"content-type": "application/json"})
            await self._end(call, reply, connection, body[: len(body) // 2])
        else:
            self._conclude(call, "ending", _ending(reply))
            connection.send_json(200, whole)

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
        self._moment("hold", f"pauses after “{hold.after}”" if hold.after else "pauses before it begins")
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


def _error(api: Api, refused: Refused) -> tuple[int, Json]:
    status = refused.status
    return status, APIS[api].error_body(status, str(refused), param=refused.param, code=refused.code)


def _ending(reply: Reply) -> str:
    if reply.fault:
        return _FAULTS[reply.fault]
    tools = [part.name for part in reply.parts if isinstance(part, CallTool)]
    return f"called {', '.join(tools)}" if tools and reply.stop == "stop" else _STOPS[reply.stop]
