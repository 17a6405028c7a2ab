"""A model that says what it was told to, over real HTTP, and checks what it is sent."""

import asyncio
import secrets
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from functools import partial
from typing import Self

from turnspec.providers import PromptPart
from turnspec.replay._answer import Answer, send_error
from turnspec.replay._apis import Route, keys_in, route_of
from turnspec.replay._apis.spec import EmbeddingApi, ModelApi, ServiceRequest
from turnspec.replay._dispatcher import Dispatcher
from turnspec.replay._embeddings import vectors_for
from turnspec.replay._progress import Progress
from turnspec.replay._refusal import Refused, refusing_other_shapes
from turnspec.replay._reply import Hold, ReceivedCall, Rejection, Reply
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
    `models`, `side_calls` and `via` are as in turnspec.toml, the last by the name of its tool.
    """

    def __init__(
        self,
        port: int = 0,
        *,
        on_moment: Callable[[str, str], None] | None = None,
        lenient: bool = False,
        fixtures: Iterable[Fixture] = (),
        host: str = "127.0.0.1",
        models: Mapping[str, str] | None = None,
        side_calls: Mapping[str, str] | None = None,
        via: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        self.calls: list[ReceivedCall] = []
        self.embeddings: list[ReceivedCall] = []
        self.keys: set[str] = set()  # the API keys that calls have carried, for readers never to see
        self.unserved: list[str] = []  # each kind of request once; `reset` keeps them
        self.key = f"sk-turnspec-{secrets.token_hex(16)}"
        self._host, self._port = host, port
        self._side_calls = SideCalls(models or {})
        self.models = self._side_calls.names  # with those that an opening conversation has named
        self.helpers, self.via = self._side_calls.helpers, via or {}
        self._new_dispatcher = partial(
            Dispatcher, list(fixtures), self._side_calls, side_calls or {}, self.via, lenient=lenient
        )
        self._dispatcher = self._new_dispatcher()
        self._progress = Progress(on_moment)
        self._changed = self._progress.changed
        self._server: Server | None = None
        self._views: dict[bytes, tuple[Self, bytes]] = {}  # by mark, with what takes the mark's place
        self._connections: set[Connection] | None = None  # a view's, on which it is being called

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

    def script(
        self, prompt: str, calls: Sequence[Call], holds: Sequence[Hold] = (), *, model: str | None = None
    ) -> None:
        """Each request whose latest prompt is, or else contains, `prompt` takes the next of these calls.

        With `model`, they are for the calls of that name alone, whether those are side calls or answer.
        """
        with self._changed:
            self._dispatcher.scripts.add(prompt, calls, holds, model)

    def delay(self, prompt: str, hold: Hold, *, model: str | None = None) -> None:
        """The model's calls about this prompt get nothing at all until the hold is released."""
        with self._changed:
            self._dispatcher.scripts.delays[prompt, model] = hold

    def forget(self, prompt: str) -> None:
        """Drops the calls that are left in this prompt's scripts."""
        with self._changed:
            self._dispatcher.scripts.forget(prompt)

    def limit_context(self, characters: int | None, *, model: str | None = None) -> None:
        """Until `reset`, a request with more text than this is turned away as too long."""
        with self._changed:
            self._dispatcher.context_limits[model] = characters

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
        """Until `reset`, a call that holds these words is a side call, and gets this reply.

        The words are looked for in its instructions, its prompts, its model, and the name of its schema or
        forced tool. `{prompt}` in the reply is the reader's question. A forced tool takes it as arguments.
        """
        if not containing.strip():
            raise ValueError("Give some words that only this side call holds")
        with self._changed:
            self._dispatcher.rules[containing] = reply

    def release(self, hold: Hold) -> None:
        self._progress.release(hold, self._server.loop if self._server else None)

    def reset(self) -> None:
        """Close the calls that are open, and forget every script, limit and recorded call."""
        with self._changed:
            self._dispatcher = self._new_dispatcher()
        if self._server:
            self._server.drop_open_calls(self._connections)
        self.calls, self.embeddings = [], []

    @contextmanager
    def view(
        self, mark: str, on_moment: Callable[[str, str], None] | None = None, *, hides_mark: bool = True
    ) -> Iterator[Self]:
        """A provider at this address, with scripts, limits and calls of its own.

        It takes each request whose body has this mark, and no other view's after it.
        """
        view, key = copy(self), mark.encode()
        progress, view.calls, view.embeddings = Progress(on_moment), [], []
        vars(view).update(_dispatcher=self._new_dispatcher(), _views={}, _connections=set())
        vars(view).update(_progress=progress, _changed=progress.changed)
        self._views[key] = view, b"" if hides_mark else key
        try:
            yield view
        finally:
            del self._views[key]

    def wait_for(self, predicate: Callable[[], object], timeout: float) -> bool:
        """Whether `predicate()` came true in time. It is tried again whenever a call or a hold changes."""
        with self._changed:
            return bool(self._changed.wait_for(predicate, timeout))

    def _admits(self, headers: Mapping[str, str]) -> bool:
        if self._server and self._server.on_loopback:
            return True
        return any(secrets.compare_digest(key.encode(), self.key.encode()) for key in keys_in(headers))

    async def _handle(self, request: Request, connection: Connection) -> None:
        views = {**self._views}
        if (mark := max(views, key=request.body.rfind, default=None)) and mark in request.body:
            view, stand_in = views[mark]
            unmarked = request._replace(body=request.body.replace(mark, stand_in))
            await view._handle(unmarked, connection)  # noqa: SLF001 - of this class
            return
        route, own = route_of(request), set() if self._connections is None else self._connections
        own.add(connection)
        try:
            if isinstance(route.endpoint, ModelApi) and self._admits(request.headers):
                call = ReceivedCall(api=route.endpoint.name, at=time.monotonic(), path=route.path)
                await self._call_model(route, call, request, connection)
            elif (reply := await self._serve_other(route, request, connection)) is not None:
                connection.send_json(200, reply)
        except Refused as refused:
            error = Rejection(refused.status, message=str(refused), code=refused.code)
            send_error(connection, route.provider, error, refused.param)
        finally:
            own.discard(connection)

    async def _call_model(
        self, route: Route, call: ReceivedCall, request: Request, connection: Connection
    ) -> None:
        with self._concluding(call, connection):
            entry, ledger = self._receive(route, call, request), self._dispatcher.ledger
            await self._wait_out_delay(call, entry)
            await Answer(route.provider, call, entry, connection, self._progress).send(ledger)

    async def _wait_out_delay(self, call: ReceivedCall, entry: Entry) -> None:
        if entry.delay:
            call.answer = entry.answer
            await self._progress.pause_at(entry.delay)

    @contextmanager
    def _concluding(self, call: ReceivedCall, connection: Connection) -> Iterator[None]:
        try:
            yield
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
            purpose = f', as the "{call.name}" model' if call.name else ", for a side call" * call.side_call
            self._progress.report("note", f"{call.model or 'The model'} is called at {call.path}{purpose}")

    async def _serve_other(self, route: Route, request: Request, connection: Connection) -> Json | None:
        """The reply to anything but a call for an answer, unless it has been sent."""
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
                    return await self._embed(route, endpoint, body, connection)
                with self._changed:
                    return endpoint(ServiceRequest(body, route.params, self._dispatcher.ledger))
        except Refused as refused:
            if refused.status != 404:  # that a conversation does not exist is an answer
                self._not_served(f"{named} ({refused})")
            raise

    async def _embed(
        self, route: Route, api: EmbeddingApi, body: Json, connection: Connection
    ) -> Json | None:
        """Every provider's calls for embeddings pass here. Refused is sent as that provider's error."""
        texts, size = api.read(body)
        vectors = await asyncio.to_thread(vectors_for, texts, size)  # a large batch would stall open streams
        call = ReceivedCall(api="embeddings", at=time.monotonic(), path=route.path, body=body)
        call.model, call.conversation = str(body.get("model", "")), [PromptPart(text=text) for text in texts]
        with self._changed:
            entry = self._dispatcher.choose_for_embedding(call)
            call.answer = answer = entry.answer
            self.embeddings.append(call)
        with self._concluding(call, connection):
            await self._wait_out_delay(call, entry)
            if isinstance(answer, Reply) and answer.fault == "silence":
                await asyncio.Event().wait()
        if isinstance(answer, Reply) and not answer.fault:
            self._progress.conclude(call, None, "answered")
            return api.render(vectors, body, tokens_for(sum(map(len, texts))))
        error = answer if isinstance(answer, Rejection) else Rejection(500)
        self._progress.conclude(call, "fault", f"answered {error.status}")
        send_error(connection, route.provider, error)
        return None

    def _not_served(self, request: str) -> None:
        if request not in self.unserved and len(self.unserved) < _MOST_UNSERVED:
            self.unserved.append(request)
        self._progress.report("note", f"Not served: {request}")
