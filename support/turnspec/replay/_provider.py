"""A model that says what it was told to, over real HTTP, and checks what it is sent."""

import asyncio
import secrets
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Self

from turnspec.replay._answer import Answer, send_error
from turnspec.replay._apis import Route, keys_in, route_of
from turnspec.replay._apis.spec import EmbeddingApi, ModelApi, ServiceRequest
from turnspec.replay._dispatcher import Dispatcher
from turnspec.replay._embeddings import vectors_for
from turnspec.replay._progress import Progress
from turnspec.replay._refusal import Refused, refusing_other_shapes
from turnspec.replay._reply import Hold, ReceivedCall, Rejection
from turnspec.replay._scripts import Call, Entry
from turnspec.replay._side_calls import SideCalls
from turnspec.replay._size import tokens_for
from turnspec.replay._wire import Json
from turnspec.replay.fixture import Fixture
from turnspec.replay.server import Connection, Request, Server

_MOST_UNSERVED = 100


class ScriptedProvider:
    """Serves every provider's API at one address, from a thread of its own.

    `on_moment(kind, label)` is called on that thread. With `lenient`, a call that has no script, such as a
    request for a title, gets a neutral answer where it would otherwise be refused. `fixtures` answer their
    own prompts any number of times. On a `host` other than loopback, every request must carry `key`.
    """

    def __init__(
        self,
        port: int = 0,
        *,
        on_moment: Callable[[str, str], None] | None = None,
        lenient: bool = False,
        fixtures: Iterable[Fixture] = (),
        host: str = "127.0.0.1",
    ) -> None:
        self.calls: list[ReceivedCall] = []
        self.keys: set[str] = set()  # the API keys that calls have carried, for readers never to see
        self.unserved: list[str] = []  # each kind of request once; `reset` keeps them
        self.key = f"sk-turnspec-{secrets.token_hex(16)}"
        self._host, self._port = host, port
        self._side_calls = SideCalls()
        self._new_dispatcher = partial(Dispatcher, list(fixtures), self._side_calls, lenient=lenient)
        self._dispatcher = self._new_dispatcher()
        self._progress = Progress(on_moment)
        self._changed = self._progress.changed
        self._server: Server | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def url(self) -> str:
        """With no path, such as the `/v1` that some clients need."""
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
            self._dispatcher.scripts.add(prompt, calls, holds)

    def forget(self, prompt: str) -> None:
        """Drops the calls that are left in this prompt's script."""
        with self._changed:
            self._dispatcher.scripts.queues.pop(prompt, None)

    def limit_context(self, characters: int | None) -> None:
        """Until `reset`, a request with more text than this is turned away as too long."""
        with self._changed:
            self._dispatcher.context_limit = characters

    def refuse_image(self, data: str) -> None:
        """Until `reset()`, a request that holds this base64 image gets a 400, and uses no script."""
        with self._changed:
            self._dispatcher.unreadable_images.add(data)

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
        self._progress.release(hold, self._server.loop if self._server else None)

    def reset(self) -> None:
        """Close the calls that are open, and forget every script, limit and recorded call."""
        with self._changed:
            self._dispatcher = self._new_dispatcher()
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
        route = route_of(request)
        try:
            if isinstance(route.endpoint, ModelApi) and self._admits(request.headers):
                call = ReceivedCall(api=route.endpoint.name, at=time.monotonic(), path=route.path)
                await self._call_model(route, call, request, connection)
            else:
                connection.send_json(200, await self._serve_other(route, request))
        except Refused as refused:
            error = Rejection(refused.status, message=str(refused), code=refused.code)
            send_error(connection, route.provider, error, refused.param)

    async def _call_model(
        self, route: Route, call: ReceivedCall, request: Request, connection: Connection
    ) -> None:
        try:
            entry = self._receive(route, call, request)
            await Answer(route.provider, call, entry, connection, self._progress).send(
                self._dispatcher.ledger
            )
        except Refused as refused:
            call.refusal, call.refusal_kind, call.refused_at = str(refused), refused.kind, refused.at
            self._progress.conclude(call, "fault", f"refused the request: {refused}")
            raise
        except asyncio.CancelledError:
            call.hung_up = not connection.dropped_by_us
            self._progress.conclude(
                call, "drop" if call.hung_up else None, "the backend hung up" if call.hung_up else "closed"
            )
            raise

    def _receive(self, route: Route, call: ReceivedCall, request: Request) -> Entry:
        self.keys.update(keys_in(request.headers))
        try:
            with self._changed, refusing_other_shapes():
                call.body = route.body_of(request)
                return self._dispatcher.choose(call, request.headers)
        finally:
            self.calls.append(call)
            purpose = ", for a side call" if call.side_call else ""
            self._progress.report("note", f"{call.model or 'The model'} is called at {call.path}{purpose}")

    async def _serve_other(self, route: Route, request: Request) -> Json:
        """The reply to anything but a call for an answer."""
        named, endpoint = f"{request.method} {route.path:.200}", route.endpoint
        if not self._admits(request.headers):
            self._not_served(f"{named}, without this run's key")
            raise Refused("The request does not carry this run's key.", status=401)
        if endpoint is None or isinstance(endpoint, ModelApi):
            self._not_served(named)
            raise Refused(f"{named} is not served by turnspec's scripted model.", status=404)
        self._progress.report("note", f"{named} is called")
        try:
            with refusing_other_shapes():
                body = route.body_of(request)
                if isinstance(endpoint, EmbeddingApi):
                    return await self._embed(endpoint, body)
                with self._changed:
                    return endpoint(ServiceRequest(body, route.params, self._dispatcher.ledger))
        except Refused as refused:
            if refused.status != 404:  # that a conversation does not exist is an answer
                self._not_served(f"{named} ({refused})")
            raise

    async def _embed(self, api: EmbeddingApi, body: Json) -> Json:
        """Every provider's calls for embeddings pass here. Refused is sent as that provider's error."""
        texts, size = api.read(body)
        vectors = await asyncio.to_thread(vectors_for, texts, size)  # a large batch would stall open streams
        return api.render(vectors, body, tokens_for(sum(map(len, texts))))

    def _not_served(self, request: str) -> None:
        if request not in self.unserved and len(self.unserved) < _MOST_UNSERVED:
            self.unserved.append(request)
        self._progress.report("note", f"Not served: {request}")
